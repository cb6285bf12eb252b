/* Open files and descriptors: the one interface to everything that a descriptor can name. */
#pragma once

#include "kernel/lib/iter.h"
#include "kernel/sched/wait.h"

#include <linux/fcntl.h>
#include <linux/poll.h>
#include <linux/stat.h>

#define POLL_READABLE (POLLIN | POLLRDNORM)
#define POLL_WRITABLE (POLLOUT | POLLWRNORM)

struct dentry;
struct file;
struct vm_object;

/* Given to `poll` by whoever wants to hear of changes. */
struct poller {
    void (*add)(struct poller *poller, struct waitqueue *queue); /* NULL just to ask. */
    u32 ignored; /* Poll bits that need not be exact. */
};

/* A file has at most two queues, and they live as long as it does. `poller` may be NULL. */
static inline void poller_add(struct poller *poller, struct waitqueue *queue)
{
    if (poller && poller->add)
        poller->add(poller, queue);
}

static inline u32 poller_wanted(const struct poller *poller)
{
    return poller ? ~poller->ignored : UINT32_MAX;
}

/* Any may be NULL. */
struct file_ops {
    /* These may sleep. `position` is to be used and advanced by files that have `seek`. */
    long (*read)(struct file *file, struct iter *to, u64 *position);
    long (*write)(struct file *file, struct iter *from, u64 *position);
    long (*ioctl)(struct file *file, unsigned request, void *argument);
    /* Commands that not every file has, such as F_GETPIPE_SZ. -EINVAL for an unknown one. */
    long (*fcntl)(struct file *file, int command, unsigned long argument);
    int (*sync)(struct file *file, bool data_only);
    int (*allocate)(struct file *file, int mode, u64 offset, u64 length);

    /* These may not. */
    long (*seek)(struct file *file, i64 offset, int whence);
    u32 (*poll)(struct file *file, struct poller *poller);
    /* Gives the pages to map, or an error pointer. NULL means fresh zero pages, as /dev/zero has.
     */
    struct vm_object *(*mmap)(struct file *file);
    /* For sendfile: the file's pages, if those present are its contents just now. Or NULL. */
    struct vm_object *(*lend)(struct file *file);
    /* The last reference is gone. */
    void (*release)(struct file *file);
};

/* For a file that is not yet set up, or is O_PATH. */
extern const struct file_ops no_file_ops;

struct file {
    struct counted count; /* First: see mapped_file_get. */
    const struct file_ops *ops;
    unsigned flags; /* O_ flags, as F_GETFL gives them. */
    bool readable, writable;
    u64 position;
    void *data; /* For `ops`. */
    struct dentry *dentry;
    struct inode *inode;
    LIST_HEAD(, epoll_item) epoll_items;
    void (*leave_epoll)(struct file *file); /* Set with those. Runs before `release`. */
    struct file_owner *owner;               /* Who gets SIGIO, once that has been asked for. */
    int writer_count;                       /* What it added to inode->writers. */
    int handle;                             /* A host handle that closes with it, or -1. */
    bool position_on_host;                  /* `position` is out of date: ask `seek`. */
    bool shares_position;                   /* With host processes: the same, and always so. */
    LIST_ENTRY(file) inode_link;            /* For the file system. */
};

static inline struct file *file_get(struct file *file)
{
    file->count.references++;
    return file;
}

/* Sleeps until the queue is woken, as wait_on; but -EAGAIN at once if the file is non-blocking. */
static inline int file_wait(const struct file *file, struct waitqueue *queue, u32 events)
{
    if (file->flags & O_NONBLOCK)
        return -EAGAIN;
    return waitqueue_sleep(queue, events, SLEEP_INTERRUPTIBLE, NO_DEADLINE);
}

/* When a transfer on the file is to give up. */
static inline u64 file_deadline(const struct file *file)
{
    return file->flags & O_NONBLOCK ? 0 : NO_DEADLINE;
}

/* Never sleeps. */
static inline void file_put(struct file *file)
{
    counted_put(&file->count);
}

/*
 * A file with no name in any directory. /proc shows it as "anon_inode:NAME", or with a `type` of
 * S_IFIFO or S_IFSOCK as "NAME:[inode]". One reference, or an error pointer.
 */
struct file *file_create_anonymous(const char *name, unsigned type, const struct file_ops *ops,
                                   void *data, unsigned flags);

/* As above, at any dentry, to which it takes its own reference. It checks no permission. */
struct file *file_create(struct dentry *dentry, const struct file_ops *ops, void *data,
                         unsigned flags);

/* Sleep. As read and write, or with a `position` as pread and pwrite, which then advance it. */
long file_read(struct file *file, struct iter *to, u64 *position);
long file_write(struct file *file, struct iter *from, u64 *position);
/* For `seek`: moves the position as lseek does in a file of `size` bytes with no holes. */
long file_seek_within(struct file *file, i64 offset, int whence, u64 size);
/* The `seek` of a file whose position is always 0. */
long file_seek_nowhere(struct file *file, i64 offset, int whence);
/* False on a mount that allows no execution. */
bool file_may_map_executable(const struct file *file);
/* Sends a signal, such as SIGURG, to whoever F_SETOWN named. */
void file_signal_owner(struct file *file, int number);

/* With a new reference, or NULL if `fd` is not open or is O_PATH. */
struct file *fd_get(int fd);
/* Gives the lowest free descriptor or an error, and takes over the reference either way. */
int fd_install(struct file *file, bool close_on_exec);
int fd_close(int fd);

/* Sets aside the lowest free descriptor, or gives an error. The caller owes fd_finish_open. */
int fd_reserve(void);
/* Installs the result of an open, which may be an error pointer, or gives `fd` back. */
int fd_finish_open(int fd, struct file *file, bool close_on_exec);
/* As fd_get, but takes O_PATH too. */
struct file *fd_get_any(int fd);
