/* Pipes and FIFOs. */
#pragma once

#include "kernel/fs/vfs.h"
#include "kernel/lib/byte_queue.h"

#define PIPE_DEFAULT_SIZE (16 * PAGE_SIZE)
/* Without CAP_SYS_RESOURCE. */
#define PIPE_MAX_SIZE (1UL << 20)
#define SPLICE_F_NONBLOCK 2
#define SPLICE_F_ALL 0xf

struct pipe_side {
    unsigned files;
    u64 opens; /* Only counts up, so that one who waits sees even a brief visit. */
    struct waitqueue waiters;
};

/* It lives in its inode while any file has it open. */
struct pipe {
    struct byte_queue bytes;
    size_t capacity;
    struct pipe_side reading, writing;
    bool anonymous;
    bool feeding; /* pipe_feed is using the oldest bytes, across a sleep. */

    /* What was written with O_DIRECT, to be read one at a time. */
    STAILQ_HEAD(, pipe_packet) packets;
    size_t packet_padding; /* Each takes up a whole page of the capacity. */
    u64 consumed;          /* The place of the oldest byte in the stream. */
};

extern const struct file_ops pipe_ops;

/* Sleeps. How many bytes can be read now; 0 at the end; -EAGAIN or -ERESTARTSYS. */
long pipe_wait_for_data(struct pipe *pipe, bool nonblocking);
/* Sleeps. As read. */
long pipe_take(struct pipe *pipe, struct iter *to, bool nonblocking);
/* Adds up to `length` bytes, for which there must be room. Returns as byte_queue_write. */
long pipe_put(struct pipe *pipe, struct iter *from, size_t length);
/* Drops bytes that have been read. */
void pipe_consume(struct pipe *pipe, size_t length);
/* For `release`. */
void pipe_close(struct file *file);

/* May sleep. As inode_ops.open, by inode->pipe. */
int fifo_open(struct file *file);

/* Whether it is an end of one of the guest's own pipes or FIFOs. */
bool file_is_pipe(const struct file *file);
/* Sleeps. Waits as a write would, and gives how many bytes a write can now take at once. */
long pipe_wait_for_room(struct file *pipe, bool nonblocking);
/*
 * Sleeps. Waits as a read would, passes up to `length` bytes to file_write(out, ..., position), and
 * consumes only as many as that took.
 */
long pipe_feed(struct file *pipe, struct file *out, u64 *position, size_t length, bool nonblocking);
