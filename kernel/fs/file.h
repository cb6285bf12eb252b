/* Open files and descriptors: the one interface to everything that a descriptor can name. */
#pragma once

#include "kernel/lib/iter.h"
#include "kernel/sched/wait.h"

#include <linux/fcntl.h>
#include <linux/poll.h>
#include <linux/stat.h>

struct file;
struct vm_object;

/* Given to `poll` by whoever wants to hear of changes. */
struct poller {
    void (*add)(struct poller *poller, struct waitqueue *queue);
};

/* A file has at most two queues, and they live as long as it does. `poller` may be NULL. */
static inline void poller_add(struct poller *poller, struct waitqueue *queue)
{
    if (poller)
        poller->add(poller, queue);
}

/* Any may be NULL. */
struct file_ops {
    /* These may sleep. `position` is to be used and advanced by files that have `seek`. */
    long (*read)(struct file *file, struct iter *to, u64 *position);
    long (*write)(struct file *file, struct iter *from, u64 *position);
    long (*seek)(struct file *file, i64 offset, int whence);
    long (*ioctl)(struct file *file, unsigned request, void *argument);

    /* These may not. */
    u32 (*poll)(struct file *file, struct poller *poller);
    /* Gives the pages to map, or an error pointer. NULL means fresh zero pages, as /dev/zero has.
     */
    struct vm_object *(*mmap)(struct file *file);
    /* The last reference is gone. */
    void (*release)(struct file *file);
};

struct file {
    unsigned references;
    const struct file_ops *ops;
    unsigned flags; /* O_ flags, as F_GETFL gives them. */
    bool readable, writable;
    u64 position;
    void *data; /* For `ops`. */
    LIST_HEAD(, epoll_item) epoll_items;
};

static inline struct file *file_get(struct file *file)
{
    file->references++;
    return file;
}

/* Never sleeps. */
void file_put(struct file *file);

/*
 * A file with no name in any directory. /proc shows it as "anon_inode:NAME", or with a `type` of
 * S_IFIFO or S_IFSOCK as "NAME:[inode]". One reference, or an error pointer.
 */
struct file *file_create_anonymous(const char *name, unsigned type, const struct file_ops *ops,
                                   void *data, unsigned flags);

/* With a new reference, or NULL if `fd` is not open or is O_PATH. */
struct file *fd_get(int fd);
/* Gives the lowest free descriptor or an error, and takes over the reference either way. */
int fd_install(struct file *file, bool close_on_exec);
int fd_close(int fd);
