/* Open directories. Positions 0 and 1 are "." and ".."; the file system's own come after. */
#include "kernel/fs/internal.h"

#include "kernel/task/syscall.h"

#define DOT_ENTRIES 2

static bool add_record(struct listing *listing, const char *name, u64 number, u32 mode, u64 next)
{
    union {
        struct directory_record header;
        char bytes[DIRECTORY_RECORD_MAX];
    } record;
    /* The old form is as long, with the name one byte earlier and the type at the very end. */
    size_t name_offset = offsetof(struct directory_record, name), length = strlen(name);
    size_t size = ALIGN_UP(name_offset + length + 1, sizeof(u64));
    u8 type = (mode & S_IFMT) >> RECORD_TYPE_SHIFT;

    if (size > listing->to.remaining) {
        listing->error = -EINVAL;
        return false;
    }
    memset(record.bytes + size - sizeof(u64), 0, sizeof(u64));
    record.header.number = number;
    record.header.next = next;
    record.header.size = (u16)size;
    record.bytes[listing->old_form ? size - 1 : name_offset - 1] = (char)type;
    memcpy(record.bytes + name_offset - listing->old_form, name, length + 1);
    if (iter_copy_out(&listing->to, &record, size) != size) {
        listing->error = -EFAULT;
        return false;
    }
    listing->filled += size;
    return true;
}

bool listing_add(struct listing *listing, const char *name, u64 number, u32 mode, u64 next)
{
    if (!add_record(listing, name, number, mode, next + DOT_ENTRIES))
        return false;
    listing->position = next;
    return true;
}

static int list_directory(struct file *file, struct listing *listing)
{
    const struct dentry *parent = file->dentry->parent ? file->dentry->parent : file->dentry;

    for (; file->position < DOT_ENTRIES; file->position++) {
        const struct inode *inode = file->position ? parent->inode : file->inode;

        if (!add_record(listing, file->position ? ".." : ".", inode->number, S_IFDIR,
                        file->position + 1))
            return 0;
    }
    listing->position = file->position - DOT_ENTRIES;
    int error = file->inode->ops->list ? file->inode->ops->list(file, listing) : 0;

    file->position = listing->position + DOT_ENTRIES;
    return error;
}

static long get_entries(int fd, void *buffer, unsigned size, bool old_form)
{
    struct listing listing = {.to = iter_user(buffer, size), .old_form = old_form};
    struct file *file = fd_get(fd);
    long error = -ENOTDIR;

    if (!file)
        return -EBADF;
    if (S_ISDIR(file->inode->mode))
        error = file->dentry->flags & DENTRY_DELETED ? -ENOENT : list_directory(file, &listing);
    if (!error)
        notify(file->dentry, IN_ACCESS);
    file_put(file);
    /* "." and ".." alone would pass for an empty directory. */
    if (error && !listing.position)
        return error;
    return listing.filled ? (long)listing.filled : error ? error : listing.error;
}

SYSCALL(getdents64, int, fd, void *, buffer, unsigned, size)
{
    return get_entries(fd, buffer, size, false);
}

SYSCALL(getdents, int, fd, void *, buffer, unsigned, size)
{
    return get_entries(fd, buffer, size, true);
}

long directory_read(struct file *file, struct iter *to, u64 *position)
{
    return -EISDIR;
}

long directory_seek(struct file *file, i64 offset, int whence)
{
    return whence > SEEK_CUR ? -EINVAL : file_seek_within(file, offset, whence, 0);
}

int file_sync_in_memory(struct file *file, bool data_only)
{
    return 0;
}

const struct file_ops directory_ops = {
    .read = directory_read,
    .seek = directory_seek,
    .sync = file_sync_in_memory,
};
