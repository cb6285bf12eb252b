/* POSIX message queues. Each is a file of the mqueue file system. */
#pragma once

#include "kernel/fs/vfs.h"

#include <asm/siginfo.h>
#include <linux/mqueue.h>

struct mqueue_message {
    TAILQ_ENTRY(mqueue_message) link;
    unsigned priority;
    size_t length;
    char text[];
};

/* What mq_notify asked for. */
struct mqueue_notice {
    struct pid *process; /* With a reference; NULL if nothing is asked for. */
    const struct file *registered_by;
    sigevent_t event;
    struct file *socket; /* For SIGEV_THREAD. */
    u8 cookie[NOTIFY_COOKIE_LEN];
};

TAILQ_HEAD(mqueue_sleepers, mqueue_sleeper);

struct mqueue {
    struct inode inode;
    char *name; /* NULL once it is unlinked. */
    TAILQ_ENTRY(mqueue) link;

    size_t capacity, message_size;
    size_t count, bytes;
    TAILQ_HEAD(mqueue_messages, mqueue_message) messages; /* The most urgent first. */
    struct mqueue_sleepers senders, receivers;
    struct waitqueue pollers;
    struct mqueue_notice notice;
};

extern const struct file_ops mqueue_ops;

int mqueue_mount(const char *path);
