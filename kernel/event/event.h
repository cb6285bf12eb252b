/* What the files of this folder share. */
#pragma once

#include "kernel/fs/file.h"

/*
 * A descriptor for a new anonymous file, or an error. `flags` may hold O_CLOEXEC and O_NONBLOCK.
 * It takes over `data`, which is from kmalloc, either way.
 */
int event_file_install(const char *name, const struct file_ops *ops, void *data, int flags);
/* As fd_get, but an error pointer: -EBADF, or -EINVAL if the file does not have these `ops`. */
struct file *event_file_get(int fd, const struct file_ops *ops);
