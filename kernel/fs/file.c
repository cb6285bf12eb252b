/* The life of an open file. */
#include "kernel/fs/internal.h"

#include "hypercall/hostcall.h"
#include "kernel/signal/signal.h"

const struct file_ops no_file_ops;

static void file_destroy(struct counted *count)
{
    struct file *file = CONTAINER_OF(count, struct file, count);

    if (file->leave_epoll)
        file->leave_epoll(file);
    if (file->owner)
        file_owner_release(file);
    if (file->inode->locks)
        locks_release(file, file);
    if (file->readable || file->writable)
        notify(file->dentry, file->writable ? IN_CLOSE_WRITE : IN_CLOSE_NOWRITE);
    if (file->ops->release)
        file->ops->release(file);
    if (file->handle >= 0)
        host_call(HC_CLOSE, hc_value(file->handle));
    file->inode->writers -= file->writer_count;
    dentry_put(file->dentry);
    kfree(file);
}

struct file *file_create(struct dentry *dentry, const struct file_ops *ops, void *data,
                         unsigned flags)
{
    struct file *file = kmalloc(sizeof(*file));
    unsigned access = flags & O_PATH ? O_ACCMODE : flags & O_ACCMODE;

    if (!file)
        return error_pointer(-ENOMEM);
    *file = (struct file){
        .count = {1, file_destroy},
        .ops = ops,
        .flags = flags & ~(O_CREAT | O_EXCL | O_NOCTTY | O_TRUNC | O_CLOEXEC),
        .readable = access == O_RDONLY || access == O_RDWR,
        .writable = access == O_WRONLY || access == O_RDWR,
        .data = data,
        .dentry = dentry_get(dentry),
        .inode = dentry->inode,
        .handle = -1,
    };
    return file;
}

struct file *file_create_anonymous(const char *name, unsigned type, const struct file_ops *ops,
                                   void *data, unsigned flags)
{
    struct dentry *dentry = dentry_create_anonymous(name, type);

    if (pointer_error(dentry))
        return (void *)dentry;
    struct file *file = file_create(dentry, ops, data, flags);

    dentry_put(dentry);
    return file;
}

long file_seek_within(struct file *file, i64 offset, int whence, u64 size)
{
    switch (whence) {
    case SEEK_SET:
        break;
    case SEEK_CUR:
        offset += (i64)file->position;
        break;
    case SEEK_END:
        offset += (i64)size;
        break;
    case SEEK_DATA:
    case SEEK_HOLE:
        if ((u64)offset >= size)
            return -ENXIO;
        offset = whence == SEEK_HOLE ? (i64)size : offset;
        break;
    default:
        return -EINVAL;
    }
    if (offset < 0)
        return -EINVAL;
    file->position = offset;
    return offset;
}

long file_seek_nowhere(struct file *file, i64 offset, int whence)
{
    return 0;
}

static u64 size_limit(void)
{
    return current->fs ? current_limit(RLIMIT_FSIZE) : RLIM_INFINITY;
}

int file_limit_size(u64 size)
{
    if (size <= size_limit())
        return 0;
    signal_raise(SIGXFSZ);
    return -EFBIG;
}

int file_limit_write(u64 offset, struct iter *from)
{
    int error = file_limit_size(offset + 1);

    if (error || offset >= OFFSET_MAX)
        return -EFBIG;
    from->remaining = MIN(from->remaining, MIN(size_limit(), OFFSET_MAX) - offset);
    return 0;
}

long file_size(struct file *file)
{
    return (long)file->inode->size;
}

bool file_may_map_executable(const struct file *file)
{
    return !file->inode->mount->no_execute;
}
