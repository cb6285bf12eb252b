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

/* May sleep. As inode_ops.open, for a character device. */
int device_open(struct file *file);
/* Mounts HC_MOUNT_PROC, HC_MOUNT_SYS or HC_MOUNT_DEV. There may be no current fs_context yet. */
int pseudo_mount(unsigned kind, const char *path);
