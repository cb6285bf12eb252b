/* Moving data from one file to another: sendfile, splice and copy_file_range. */
#include "kernel/fs/share/share.h"

#include "kernel/ipc/pipe.h"
#include "kernel/signal/signal.h"
#include "kernel/task/syscall.h"

#define BATCH_PAGES 64
#define BATCH_SIZE (BATCH_PAGES * PAGE_SIZE)

/* One side of a transfer. */
struct end {
    struct file *file;
    i64 *user_offset; /* Or NULL, for the file's own position. */
    u64 offset;
};

static u64 *position_of(struct end *end)
{
    return end->user_offset ? &end->offset : NULL;
}

static int end_open(struct end *end, int fd, i64 *user_offset, bool writing)
{
    *end = (struct end){.file = fd_get(fd), .user_offset = user_offset};
    if (!end->file || !(writing ? end->file->writable : end->file->readable))
        return -EBADF;
    if (!user_offset)
        return 0;
    if (!file_has_position(end->file))
        return -ESPIPE;
    if (copy_from_user(&end->offset, user_offset, sizeof(end->offset)))
        return -EFAULT;
    return end->offset > OFFSET_MAX ? -EINVAL : 0;
}

/* Passes the transfer's result through. */
static long end_close(const struct end *end, long result)
{
    if (end->file)
        file_put(end->file);
    if (result > 0 && end->user_offset && put_user(end->user_offset, (i64)end->offset))
        return -EFAULT;
    return result;
}

/* Where the file's own position stands in for an offset, these two fetch it and put it back. */
static long fetch_position(struct end *end)
{
    long position =
        end->user_offset ? (long)end->offset : end->file->ops->seek(end->file, 0, SEEK_CUR);

    end->offset = position;
    return MIN(position, 0);
}

static void store_position(const struct end *end)
{
    if (!end->user_offset)
        end->file->ops->seek(end->file, (i64)end->offset, SEEK_SET);
}

/* Sleeps. Writes straight from a file's own pages. -ENODATA if it has none to lend there. */
static long send_pages(struct end *from, struct end *to, size_t length)
{
    struct file *file = from->file;
    struct vm_object *object = file->ops->lend ? file->ops->lend(file) : NULL;
    u64 at = from->offset, end = MIN(at + length, file->inode->size);
    struct iovec pieces[BATCH_PAGES];
    size_t count = 0;

    for (; object && at < end && count < BATCH_PAGES; at += pieces[count++].iov_len) {
        u64 index = at >> PAGE_SHIFT;

        /* A hole in a tmpfs file stays one. */
        if (!vm_object_find(object, index) && is_share(file->inode) && !memory_is_short())
            object->ops->fill(object, index);
        struct page *page = vm_object_find(object, index);

        if (!page)
            break;
        pieces[count] = (struct iovec){(char *)page_data(page_get(page)) + at % PAGE_SIZE,
                                       MIN(PAGE_SIZE - at % PAGE_SIZE, end - at)};
    }
    if (!count)
        return object && at >= end ? 0 : -ENODATA;
    struct iter iter = iter_kernel_vector(pieces, count);
    long written = file_write(to->file, &iter, position_of(to));

    while (count)
        page_put(page_of(pieces[--count].iov_base));
    notify(file->dentry, IN_ACCESS);
    return written;
}

/* Sleeps. With no `from_position`, what is read cannot be put back, so `to` must have room. */
static long send_copy(struct file *from, const u64 *from_position, struct end *to, size_t length)
{
    length = MIN(length, BATCH_SIZE);
    char *buffer = kmalloc(length);
    struct iter iter = iter_kernel(buffer, length);
    u64 position = from_position ? *from_position : 0;
    long count = buffer ? file_read(from, &iter, from_position ? &position : NULL) : -ENOMEM;

    if (count > 0) {
        iter = iter_kernel(buffer, count);
        count = file_write(to->file, &iter, position_of(to));
    }
    kfree(buffer);
    return count;
}

/* Has the host make the copy, as far as it can. -ENODATA if it cannot. */
static long send_on_host(struct end *from, struct end *to, size_t length)
{
    if (length < BATCH_SIZE || !S_ISREG(from->file->inode->mode) ||
        !S_ISREG(to->file->inode->mode) || !is_share(to->file->inode) ||
        to->file->shares_position || fetch_position(to))
        return -ENODATA;
    u64 from_offset = from->offset;
    long count = share_copy(from->file, &from_offset, to->file, &to->offset, length);

    store_position(to);
    return count > 0 ? count : -ENODATA;
}

/* Sleeps. From a file that can seek, moves up to `length` bytes. */
static long send_range(struct end *from, struct end *to, size_t length)
{
    long total = fetch_position(from);

    if (total)
        return total;
    while (total < length) {
        long step = send_on_host(from, to, length - total);

        if (step == -ENODATA)
            step = send_pages(from, to, length - total);
        if (step == -ENODATA)
            step = send_copy(from->file, &from->offset, to, length - total);
        if (!transfer_continues(&total, step))
            break;
        from->offset += step;
        /* A short step means that the source has ended or the destination is full. */
        if (total == length || step <= BATCH_SIZE - PAGE_SIZE * 2 || task_is_signalled(current))
            break;
        task_pause();
    }
    store_position(from);
    return total;
}

/* Sleeps. */
static long send_to_pipe(struct end *from, struct end *to, size_t length, bool nonblocking)
{
    long room = pipe_wait_for_room(to->file, nonblocking || (to->file->flags & O_NONBLOCK));

    if (room < 0)
        return room;
    length = MIN(length, (size_t)room);
    return file_has_position(from->file) ? send_range(from, to, length)
                                         : send_copy(from->file, NULL, to, length);
}

/* Sleeps. */
static long send_file(struct end *from, struct end *to, size_t length)
{
    if (S_ISDIR(from->file->inode->mode) || (to->file->flags & O_APPEND))
        return -EINVAL;
    if (!length)
        return 0;
    if (file_is_pipe(to->file) && !S_ISFIFO(from->file->inode->mode))
        return send_to_pipe(from, to, length, false);
    return file_has_position(from->file) ? send_range(from, to, length) : -EINVAL;
}

SYSCALL(sendfile, int, out_fd, int, in_fd, i64 *, offset, size_t, length)
{
    struct end from, to = {0};
    long result = end_open(&from, in_fd, offset, false);

    if (!result)
        result = end_open(&to, out_fd, NULL, true);
    if (!result)
        result = (long)length < 0 ? -EINVAL : send_file(&from, &to, MIN(length, ITER_MAX_BYTES));
    return end_close(&from, end_close(&to, result));
}

/* Sleeps. */
static long splice_ends(struct end *from, struct end *to, size_t length, unsigned flags)
{
    bool nonblocking = flags & SPLICE_F_NONBLOCK;

    if ((flags & ~SPLICE_F_ALL) || from->file->inode == to->file->inode ||
        S_ISDIR(from->file->inode->mode) || (to->file->ops->seek && (to->file->flags & O_APPEND)))
        return -EINVAL;
    if (file_is_pipe(from->file)) {
        nonblocking |= from->file->flags & O_NONBLOCK;
        long room =
            file_is_pipe(to->file)
                ? pipe_wait_for_room(to->file, nonblocking || (to->file->flags & O_NONBLOCK))
                : (long)length;

        if (room < 0)
            return room;
        return pipe_feed(from->file, to->file, position_of(to), MIN(length, (size_t)room),
                         nonblocking);
    }
    if (file_is_pipe(to->file))
        return send_to_pipe(from, to, length, nonblocking);
    /* What a host pipe gives up cannot be put back, so only a regular file is safe to take it. */
    if (S_ISFIFO(from->file->inode->mode) && S_ISREG(to->file->inode->mode))
        return send_copy(from->file, NULL, to, length);
    return S_ISFIFO(to->file->inode->mode) ? send_file(from, to, length) : -EINVAL;
}

SYSCALL_LIMIT(splice,
              "a standard stream that is a pipe cannot feed a socket or another such stream");
SYSCALL(splice, int, in_fd, i64 *, in_offset, int, out_fd, i64 *, out_offset, size_t, length,
        unsigned, flags)
{
    struct end from, to = {0};

    if (!length)
        return 0;
    long result = end_open(&from, in_fd, in_offset, false);

    if (!result)
        result = end_open(&to, out_fd, out_offset, true);
    if (!result)
        result = splice_ends(&from, &to, MIN(length, ITER_MAX_BYTES), flags);
    return end_close(&from, end_close(&to, result));
}

static int check_copy(const struct end *from, const struct end *to)
{
    u32 from_mode = from->file->inode->mode, to_mode = to->file->inode->mode;

    if (S_ISDIR(from_mode))
        return -EISDIR;
    if (!S_ISREG(from_mode) || !S_ISREG(to_mode) || !from->file->ops->seek || !to->file->ops->seek)
        return -EINVAL;
    return to->file->flags & O_APPEND ? -EBADF : 0;
}

/* Sleeps. */
static long copy_range(struct end *from, struct end *to, size_t length)
{
    long result = check_copy(from, to);

    if (!result)
        result = fetch_position(from);
    if (!result)
        result = fetch_position(to);
    if (result || !length)
        return result;
    const struct inode *source = from->file->inode;

    if (source == to->file->inode) {
        dentry_refresh(from->file->dentry);
        length = MIN(length, source->size - MIN(from->offset, source->size));
        if (from->offset < to->offset + length && to->offset < from->offset + length)
            return -EINVAL;
    }
    result = share_copy(from->file, &from->offset, to->file, &to->offset, length);
    if (result == -EXDEV || result == -EOPNOTSUPP)
        return send_range(from, to, length);
    store_position(from);
    store_position(to);
    return result;
}

SYSCALL(copy_file_range, int, in_fd, i64 *, in_offset, int, out_fd, i64 *, out_offset, size_t,
        length, unsigned, flags)
{
    struct end from, to = {0};
    long result = end_open(&from, in_fd, in_offset, false);

    if (!result)
        result = end_open(&to, out_fd, out_offset, true);
    if (!result)
        result = flags ? -EINVAL : copy_range(&from, &to, MIN(length, ITER_MAX_BYTES));
    return end_close(&from, end_close(&to, result == -ESPIPE ? -EINVAL : result));
}
