/* The pipe's side of splice, and tee and vmsplice. All of them copy. */
#include "kernel/ipc/pipe.h"
#include "kernel/task/syscall.h"

#define PAGES_AT_ONCE 64

long pipe_feed(struct file *pipe, struct file *out, u64 *position, size_t length, bool nonblocking)
{
    struct pipe *source = pipe->inode->pipe;
    struct iovec buffers[PAGES_AT_ONCE];
    long count = pipe_wait_for_data(source, nonblocking);

    if (count <= 0)
        return count;
    struct iter bytes = byte_queue_view(&source->bytes, length, buffers, ARRAY_SIZE(buffers));

    source->feeding = true;
    count = file_write(out, &bytes, position);
    source->feeding = false;
    if (count > 0)
        pipe_consume(source, count);
    if (source->bytes.length || !source->writing.files)
        waitqueue_wake(&source->reading.waiters, POLL_READABLE);
    return count;
}

static long pipe_duplicate(struct file *in, struct file *out, size_t length, bool nonblocking)
{
    struct iovec buffers[PAGES_AT_ONCE];

    if (!in->readable || !out->writable)
        return -EBADF;
    if (!file_is_pipe(in) || !file_is_pipe(out) || in->inode == out->inode)
        return -EINVAL;
    struct pipe *source = in->inode->pipe;
    long count;

    nonblocking |= (in->flags | out->flags) & O_NONBLOCK;
    /* The data may be gone again by the time that there is room. */
    do {
        count = pipe_wait_for_data(source, nonblocking);
        if (count > 0)
            count = pipe_wait_for_room(out, nonblocking);
        if (count <= 0)
            return count;
    } while (!source->bytes.length);
    struct iter bytes = byte_queue_view(&source->bytes, length, buffers, ARRAY_SIZE(buffers));

    return pipe_put(out->inode->pipe, &bytes, count);
}

SYSCALL(tee, int, in_fd, int, out_fd, size_t, length, unsigned, flags)
{
    if (flags & ~SPLICE_F_ALL)
        return -EINVAL;
    if (!length)
        return 0;
    struct file *in = fd_get(in_fd);

    if (!in)
        return -EBADF;
    struct file *out = fd_get(out_fd);
    long result = out ? pipe_duplicate(in, out, length, flags & SPLICE_F_NONBLOCK) : -EBADF;

    if (out)
        file_put(out);
    file_put(in);
    return result;
}

static long pipe_exchange(struct file *file, struct iter *memory, bool nonblocking)
{
    if (!memory->remaining)
        return 0;
    if (!file_is_pipe(file))
        return -EBADF;
    if (!file->writable)
        return pipe_take(file->inode->pipe, memory, nonblocking);
    long room = pipe_wait_for_room(file, nonblocking);

    return room < 0 ? room : pipe_put(file->inode->pipe, memory, room);
}

SYSCALL_LIMIT(vmsplice, "copies the data: later stores to the pages do not show in the pipe");
SYSCALL(vmsplice, int, fd, const struct iovec *, buffers, size_t, count, unsigned, flags)
{
    struct iovec_copy copy;
    struct iter memory;

    if (flags & ~SPLICE_F_ALL)
        return -EINVAL;
    struct file *file = fd_get(fd);

    if (!file)
        return -EBADF;
    long result = iter_import(&memory, &copy, buffers, count);

    if (!result) {
        result = pipe_exchange(file, &memory, flags & SPLICE_F_NONBLOCK);
        iovec_copy_free(&copy);
    }
    file_put(file);
    return result;
}
