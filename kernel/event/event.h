/* What the files of this folder share. */
#pragma once

#include "kernel/fs/file.h"

#define POLL_READABLE (POLLIN | POLLRDNORM)
#define POLL_WRITABLE (POLLOUT | POLLWRNORM)

/* Sleeps until the queue is woken, as wait_on; but -EAGAIN at once if the file is non-blocking. */
static inline int file_wait(const struct file *file, struct waitqueue *queue, u32 events)
{
    if (file->flags & O_NONBLOCK)
        return -EAGAIN;
    return waitqueue_sleep(queue, events, SLEEP_INTERRUPTIBLE, NO_DEADLINE);
}

/*
 * A descriptor for a new anonymous file, or an error. `flags` may hold O_CLOEXEC and O_NONBLOCK.
 * It takes over `data`, which is from kmalloc, either way.
 */
int event_file_install(const char *name, const struct file_ops *ops, void *data, int flags);
/* As fd_get, but an error pointer: -EBADF, or -EINVAL if the file does not have these `ops`. */
struct file *event_file_get(int fd, const struct file_ops *ops);
/* The position of such a file is always 0. */
long event_file_seek(struct file *file, i64 offset, int whence);
