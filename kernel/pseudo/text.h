/* Files whose text is made when they are read. */
#pragma once

#include "kernel/lib/byte_queue.h"

struct dentry;
struct task;

struct text {
    struct byte_queue bytes;
    int error; /* The first one. Whoever makes the text may set it. */

    struct task *task;  /* Whom the file is about, if anyone. */
    bool whole_process; /* And not that thread alone. */
    int number;         /* The last number in its path, such as a descriptor or a CPU. */
    /* A long text comes in parts: set `more` to be called again. `cursor` is 0 at first. */
    bool more;
    u64 cursor;
};

void text_append(struct text *text, const void *bytes, size_t length);
/* Adds at most TEXT_PRINT_MAX bytes, and gives their count. */
#define TEXT_PRINT_MAX 1023
int text_print(struct text *text, const char *format, ...) PRINTF_LIKE(2);
/* Adds the dentry's path, with each byte that is in `special` as an octal escape. */
void text_path(struct text *text, const struct dentry *dentry, const char *special);
/* Adds a set of CPUs, as "0-3,6" and as hexadecimal groups; each with a newline. */
void text_cpu_list(struct text *text, u64 set);
void text_cpu_mask(struct text *text, u64 set);
