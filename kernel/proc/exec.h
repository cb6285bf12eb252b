/* Replacing the current task's program. */
#pragma once

#include "kernel/fs/file.h"

/* A program on its way in. */
struct program {
    const char *path; /* As the caller gave it. */
    /* The arguments and then the environment, each ended by NUL, in memory from kmalloc. */
    char *strings;
    size_t strings_size;
    unsigned argument_count, environment_count;
    const char *complaint; /* Says more than the errno can, or is NULL. */

    struct file *file;
    struct space *space;
    u64 entry, stack_pointer;
};

/*
 * Runs `path` with the strings, as execveat does. Sleeps. 0 means that the task's registers are the
 * new program's. Either way the caller frees `strings`, which may have been replaced.
 */
int program_execute(struct program *program, int directory_fd, int at_flags);

/* Where the loader put things, for the auxiliary vector. */
struct image {
    u64 entry, headers, header_count, interpreter_base;
    bool executable_stack;
};

/* Maps the ELF file and its interpreter into `space`, and sets `entry`. */
int elf_load(struct program *program, struct image *image);
/* Maps the first stack below `top`, fills it and sets `stack_pointer`. */
int program_build_stack(struct program *program, const struct image *image, u64 top);
/* A random multiple of `unit` below `range`, or 0 if the task wants no randomness. */
u64 random_offset(u64 range, u64 unit);
