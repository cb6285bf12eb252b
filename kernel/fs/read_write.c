/* The read and write family, seeking and syncing. */
#include "kernel/fs/internal.h"

#include "kernel/task/syscall.h"

#include <linux/fadvise.h>

#define KNOWN_RWF (RWF_HIPRI | RWF_DSYNC | RWF_SYNC | RWF_APPEND)
#define AT_POSITION (-1L)

enum direction {
    READING,
    WRITING,
};

static inline long transfer(struct file *file, enum direction direction, struct iter *iter,
                            u64 *position)
{
    __auto_type move = direction == READING ? file->ops->read : file->ops->write;

    if (position && !file_has_position(file))
        return -ESPIPE;
    if (!(direction == READING ? file->readable : file->writable))
        return -EBADF;
    if (!position)
        position = &file->position;
    if (!move || *position + iter->remaining > OFFSET_MAX)
        return -EINVAL;
    long count = move(file, iter, position);

    if (count > 0)
        notify(file->dentry, direction == READING ? IN_ACCESS : IN_MODIFY);
    return count;
}

long file_read(struct file *file, struct iter *to, u64 *position)
{
    return transfer(file, READING, to, position);
}

long file_write(struct file *file, struct iter *from, u64 *position)
{
    return transfer(file, WRITING, from, position);
}

static inline long transfer_buffer(int fd, enum direction direction, void *buffer, size_t length,
                                   u64 *position)
{
    struct file *file = fd_get(fd);
    struct iter iter = iter_user(buffer, length);

    if (!file)
        return -EBADF;
    long count =
        user_range_ok(buffer, length) ? transfer(file, direction, &iter, position) : -EFAULT;

    file_put(file);
    return count;
}

SYSCALL(read, int, fd, void *, buffer, size_t, length)
{
    return transfer_buffer(fd, READING, buffer, length, NULL);
}

SYSCALL(write, int, fd, void *, buffer, size_t, length)
{
    return transfer_buffer(fd, WRITING, buffer, length, NULL);
}

SYSCALL(pread64, int, fd, void *, buffer, size_t, length, long, offset)
{
    return offset < 0 ? -EINVAL : transfer_buffer(fd, READING, buffer, length, &(u64){offset});
}

SYSCALL(pwrite64, int, fd, void *, buffer, size_t, length, long, offset)
{
    return offset < 0 ? -EINVAL : transfer_buffer(fd, WRITING, buffer, length, &(u64){offset});
}

static long write_with_flags(struct file *file, struct iter *from, u64 *position, int flags)
{
    /* A write to a regular file does not sleep, so nobody else sees the borrowed flag. */
    unsigned borrowed =
        (flags & RWF_APPEND) && S_ISREG(file->inode->mode) ? O_APPEND & ~file->flags : 0;

    file->flags |= borrowed;
    long count = file_write(file, from, position);

    file->flags &= ~borrowed;
    if (count <= 0 || !(flags & (RWF_SYNC | RWF_DSYNC)) || !file->ops->sync)
        return count;
    int error = file->ops->sync(file, !(flags & RWF_SYNC));

    return error ? error : count;
}

static long transfer_vector(int fd, enum direction direction, const struct iovec *user,
                            size_t count, long offset, int flags)
{
    u64 *position = offset == AT_POSITION ? NULL : &(u64){offset};
    struct iovec_copy copy;
    struct iter iter;

    if (offset < AT_POSITION)
        return -EINVAL;
    struct file *file = fd_get(fd);
    long result = file ? iter_import(&iter, &copy, user, count) : -EBADF;

    if (!result) {
        if (flags & ~KNOWN_RWF)
            result = -EOPNOTSUPP;
        else if (direction == READING)
            result = file_read(file, &iter, position);
        else
            result = write_with_flags(file, &iter, position, flags);
        iovec_copy_free(&copy);
    }
    if (file)
        file_put(file);
    return result;
}

SYSCALL(readv, int, fd, struct iovec *, vector, size_t, count)
{
    return transfer_vector(fd, READING, vector, count, AT_POSITION, 0);
}

SYSCALL(writev, int, fd, struct iovec *, vector, size_t, count)
{
    return transfer_vector(fd, WRITING, vector, count, AT_POSITION, 0);
}

SYSCALL(preadv, int, fd, struct iovec *, vector, size_t, count, long, offset)
{
    return offset < 0 ? -EINVAL : transfer_vector(fd, READING, vector, count, offset, 0);
}

SYSCALL(pwritev, int, fd, struct iovec *, vector, size_t, count, long, offset)
{
    return offset < 0 ? -EINVAL : transfer_vector(fd, WRITING, vector, count, offset, 0);
}

SYSCALL_LIMIT(preadv2, "RWF_NOWAIT gives EOPNOTSUPP");
SYSCALL(preadv2, int, fd, struct iovec *, vector, size_t, count, long, offset, long, unused, int,
        flags)
{
    return transfer_vector(fd, READING, vector, count, offset, flags);
}

SYSCALL_LIMIT(pwritev2, "RWF_NOWAIT gives EOPNOTSUPP");
SYSCALL(pwritev2, int, fd, struct iovec *, vector, size_t, count, long, offset, long, unused, int,
        flags)
{
    return transfer_vector(fd, WRITING, vector, count, offset, flags);
}

SYSCALL(lseek, int, fd, long, offset, unsigned, whence)
{
    struct file *file = fd_get(fd);
    long result = -EINVAL;

    if (!file)
        return -EBADF;
    if (whence <= SEEK_MAX)
        result = file->ops->seek ? file->ops->seek(file, offset, (int)whence) : -ESPIPE;
    file_put(file);
    return result;
}

static long sync_descriptor(int fd, bool data_only)
{
    struct file *file = fd_get(fd);

    if (!file)
        return -EBADF;
    long error = file->ops->sync ? file->ops->sync(file, data_only) : -EINVAL;

    file_put(file);
    return error;
}

SYSCALL(fsync, int, fd)
{
    return sync_descriptor(fd, false);
}

SYSCALL(fdatasync, int, fd)
{
    return sync_descriptor(fd, true);
}

/* The mode of the file at `fd`, or -EBADF. */
static long mode_at(int fd)
{
    const struct file *file = fd_table_find(current->files, fd);

    return file && !(file->flags & O_PATH) ? (long)file->inode->mode : -EBADF;
}

SYSCALL_LIMIT(sync_file_range,
              "SYNC_FILE_RANGE_WAIT_AFTER syncs the whole file; the other flags do nothing");
SYSCALL(sync_file_range, int, fd, long, offset, long, length, unsigned, flags)
{
    long mode = mode_at(fd);

    if (mode < 0)
        return mode;
    if ((flags & ~SYNC_FILE_RANGE_WRITE_AND_WAIT) || offset < 0 || length < 0 ||
        offset + length < 0)
        return -EINVAL;
    if (!S_ISREG(mode) && !S_ISDIR(mode))
        return -ESPIPE;
    return flags & SYNC_FILE_RANGE_WAIT_AFTER ? sync_descriptor(fd, true) : 0;
}

SYSCALL_LIMIT(fadvise64, "the advice is checked and not used");
SYSCALL(fadvise64, int, fd, long, offset, long, length, unsigned, advice)
{
    long mode = mode_at(fd);

    if (mode < 0 || S_ISFIFO(mode))
        return mode < 0 ? mode : -ESPIPE;
    return length < 0 || advice > POSIX_FADV_NOREUSE ? -EINVAL : 0;
}

SYSCALL_LIMIT(readahead, "the advice is checked and not used");
SYSCALL(readahead, int, fd, long, offset, size_t, length)
{
    const struct file *file = fd_table_find(current->files, fd);

    if (!file || !file->readable)
        return -EBADF;
    return S_ISREG(file->inode->mode) ? 0 : -EINVAL;
}
