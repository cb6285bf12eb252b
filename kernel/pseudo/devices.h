#pragma once

#include "kernel/fs/vfs.h"

/* The size of the random generator's key, which is seeded before any program runs. */
#define RANDOM_POOL_BITS 256

struct device {
    const char *name; /* In /dev. NULL ends the table. */
    u32 number;
    struct file_ops ops;
};

extern const struct device devices[];
