/* Reading and writing pipes. As on Linux, capacity is taken and given back in whole pages. */
#include "kernel/ipc/pipe.h"

#include "kernel/base/user.h"
#include "kernel/signal/signal.h"

#include <asm/ioctls.h>

#define LARGEST_SIZE (1UL << 31)

struct pipe_packet {
    u64 start, end;
    STAILQ_ENTRY(pipe_packet) link;
};

static size_t pipe_used(const struct pipe *pipe)
{
    return pipe->bytes.length + (pipe->packet_padding ? pipe->packet_padding : pipe->bytes.start);
}

static size_t pipe_room(const struct pipe *pipe)
{
    return pipe->capacity - MIN(pipe_used(pipe), pipe->capacity);
}

static bool pipe_is_full(const struct pipe *pipe)
{
    return pipe_room(pipe) < PIPE_BUF;
}

long pipe_wait_for_data(struct pipe *pipe, bool nonblocking)
{
    int error = 0;

    while (!pipe->bytes.length || pipe->feeding) {
        if (!pipe->bytes.length && !pipe->writing.files)
            return 0;
        if (nonblocking || error)
            return nonblocking ? -EAGAIN : error;
        error = wait_on(&pipe->reading.waiters, NO_DEADLINE);
    }
    return (long)pipe->bytes.length;
}

static void drop_consumed_packets(struct pipe *pipe)
{
    struct pipe_packet *packet;

    while ((packet = STAILQ_FIRST(&pipe->packets)) && packet->end <= pipe->consumed) {
        pipe->packet_padding -= PAGE_SIZE - (packet->end - packet->start);
        STAILQ_REMOVE_HEAD(&pipe->packets, link);
        kfree(packet);
    }
}

void pipe_consume(struct pipe *pipe, size_t length)
{
    bool was_full = pipe_is_full(pipe);

    byte_queue_discard(&pipe->bytes, length);
    pipe->consumed += length;
    drop_consumed_packets(pipe);
    if (was_full && !pipe_is_full(pipe))
        waitqueue_wake(&pipe->writing.waiters, POLL_WRITABLE);
}

/* A read stops at the end of a packet, and loses the rest of one that it has begun. */
long pipe_take(struct pipe *pipe, struct iter *to, bool nonblocking)
{
    long available = to->remaining ? pipe_wait_for_data(pipe, nonblocking) : 0;

    if (available <= 0)
        return available;
    const struct pipe_packet *packet = STAILQ_FIRST(&pipe->packets);
    size_t length = packet ? packet->end - pipe->consumed : (size_t)available;
    long count = byte_queue_peek(&pipe->bytes, 0, to, length);

    if (count > 0)
        pipe_consume(pipe, packet && pipe->consumed + count > packet->start ? length : count);
    return count;
}

static long pipe_read(struct file *file, struct iter *to, u64 *position)
{
    return pipe_take(file->inode->pipe, to, file->flags & O_NONBLOCK);
}

static long wait_for_room(struct pipe *pipe, size_t needed, bool nonblocking)
{
    int error = 0;

    while (pipe->reading.files && pipe_room(pipe) < needed) {
        if (nonblocking || error)
            return nonblocking ? -EAGAIN : error;
        error = wait_on(&pipe->writing.waiters, NO_DEADLINE);
    }
    if (pipe->reading.files)
        return (long)pipe_room(pipe);
    signal_raise(SIGPIPE);
    return -EPIPE;
}

long pipe_wait_for_room(struct file *pipe, bool nonblocking)
{
    return wait_for_room(pipe->inode->pipe, PIPE_BUF, nonblocking);
}

long pipe_put(struct pipe *pipe, struct iter *from, size_t length)
{
    long count = byte_queue_write(&pipe->bytes, from, length);

    if (count > 0)
        waitqueue_wake(&pipe->reading.waiters, POLL_READABLE);
    return count;
}

static long put_packet(struct pipe *pipe, struct iter *from)
{
    struct pipe_packet *packet = kmalloc(sizeof(*packet));

    if (!packet)
        return -ENOMEM;
    packet->start = pipe->consumed + pipe->bytes.length;
    long count = pipe_put(pipe, from, PAGE_SIZE);

    if (count <= 0) {
        kfree(packet);
        return count;
    }
    packet->end = packet->start + count;
    pipe->packet_padding += PAGE_SIZE - count;
    STAILQ_INSERT_TAIL(&pipe->packets, packet, link);
    return count;
}

static long pipe_write(struct file *file, struct iter *from, u64 *position)
{
    struct pipe *pipe = file->inode->pipe;
    bool in_packets = file->flags & O_DIRECT;
    long done = 0;

    while (from->remaining) {
        size_t needed = in_packets ? PIPE_BUF : MIN(from->remaining, PIPE_BUF);
        long count = wait_for_room(pipe, needed, file->flags & O_NONBLOCK);

        if (count > 0)
            count = in_packets ? put_packet(pipe, from) : pipe_put(pipe, from, count);
        if (count < 0)
            return done ? done : count;
        done += count;
    }
    return done;
}

static u32 pipe_poll(struct file *file, struct poller *poller)
{
    struct pipe *pipe = file->inode->pipe;
    u32 ready = 0;

    if (file->readable) {
        bool has_had_writer = pipe->writing.opens != (u64)file->data;

        poller_add(poller, &pipe->reading.waiters);
        ready |= pipe->bytes.length ? POLL_READABLE : 0;
        ready |= !pipe->writing.files && has_had_writer ? POLLHUP : 0;
    }
    if (file->writable) {
        poller_add(poller, &pipe->writing.waiters);
        ready |= pipe_is_full(pipe) ? 0 : POLL_WRITABLE;
        ready |= pipe->reading.files ? 0 : POLLERR;
    }
    return ready;
}

static long pipe_ioctl(struct file *file, unsigned request, void *argument)
{
    if (request != FIONREAD)
        return -ENOTTY;
    return put_user((int *)argument, (int)file->inode->pipe->bytes.length);
}

static long pipe_resize(struct pipe *pipe, unsigned wanted)
{
    size_t capacity = PAGE_SIZE;

    if (wanted > LARGEST_SIZE)
        return -EINVAL;
    while (capacity < wanted)
        capacity *= 2;
    if (capacity > MAX(pipe->capacity, PIPE_MAX_SIZE) && !capable(CAP_SYS_RESOURCE))
        return -EPERM;
    if (capacity < pipe_used(pipe))
        return -EBUSY;
    pipe->capacity = capacity;
    waitqueue_wake(&pipe->writing.waiters, POLL_WRITABLE);
    return (long)capacity;
}

static long pipe_fcntl(struct file *file, int command, unsigned long argument)
{
    if (command == F_GETPIPE_SZ)
        return (long)file->inode->pipe->capacity;
    return command == F_SETPIPE_SZ ? pipe_resize(file->inode->pipe, argument) : -EINVAL;
}

const struct file_ops pipe_ops = {
    .read = pipe_read,
    .write = pipe_write,
    .ioctl = pipe_ioctl,
    .fcntl = pipe_fcntl,
    .poll = pipe_poll,
    .release = pipe_close,
};

bool file_is_pipe(const struct file *file)
{
    return file->ops == &pipe_ops;
}
