/* The kernel's command line, read in Linux's manner. It needs nothing of the kernel. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Holds the words of the longest line, and the default environment. */
#define WORD_LIST_SIZE 4224

/* Strings one after another, each ended by NUL. */
struct word_list {
    unsigned count;
    size_t size;
    char text[WORD_LIST_SIZE];
};

struct command_line {
    char program[WORD_LIST_SIZE]; /* Empty if the line names none. */
    struct word_list arguments;   /* Those after the program's name. */
    struct word_list environment;
};

#define COMMAND_LINE_MAX_LENGTH 4094

/* Gives NULL, or what is wrong with the text. */
const char *command_line_parse(struct command_line *line, const char *text);
