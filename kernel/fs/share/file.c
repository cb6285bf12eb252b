/*
 * Open regular files. On a writable share each has a handle of its own, and data goes straight
 * between the program and the host. On a read-only one they share a handle, and read the cache.
 */
#include "kernel/fs/share/share.h"

#include "kernel/host/io.h"

#include <linux/falloc.h>

/* Handles that stay open after their files' last close, so that opening those again is free. */
#define MAX_IDLE_READERS 128

static TAILQ_HEAD(, share_inode) idle_readers = TAILQ_HEAD_INITIALIZER(idle_readers);
static unsigned idle_reader_count;

int share_file_handle(const struct file *file)
{
    return likely(file->handle >= 0) ? file->handle : share_of(file->inode)->handle;
}

int share_any_handle(const struct inode *inode, unsigned access)
{
    const struct share_inode *node = CONTAINER_OF(inode, const struct share_inode, inode);
    const struct file *file;

    if (inode->mount->read_only)
        return node->reader;
    LIST_FOREACH(file, &node->files, inode_link) {
        if ((file->readable || !(access & MAY_READ)) && (file->writable || !(access & MAY_WRITE)))
            return share_file_handle(file);
    }
    return -1;
}

/* Opens the very file that the dentry stands for. */
static int open_on_host(struct dentry *dentry, unsigned flags)
{
    struct hc_attributes attributes = {0};
    long handle = share_call(HC_OPEN, dentry, NULL, hc_value(flags & (O_ACCMODE | O_SYNC)),
                             hc_value(0), HC_OBJECT(attributes));

    if (handle >= 0 && !share_inode_matches(dentry->inode, &attributes)) {
        host_call(HC_CLOSE, hc_value(handle));
        return -ESTALE;
    }
    return (int)handle;
}

int share_reader(struct share_inode *node)
{
    int handle = share_any_handle(&node->inode, MAY_READ);
    const struct file *file = LIST_FIRST(&node->files);

    if (handle >= 0 || !node->inode.mount->read_only || !file)
        return handle >= 0 ? handle : -EBADF;
    handle = open_on_host(file->dentry, O_RDONLY);
    node->reader = MAX(handle, -1);
    return handle;
}

static void leave_idle_list(struct share_inode *node)
{
    if (node->reader >= 0 && LIST_EMPTY(&node->files)) {
        TAILQ_REMOVE(&idle_readers, node, idle_link);
        idle_reader_count--;
    }
}

void share_close_reader(struct share_inode *node)
{
    leave_idle_list(node);
    if (node->reader >= 0)
        host_call(HC_CLOSE, hc_value(node->reader));
    node->reader = -1;
}

static void share_release_file(struct file *file)
{
    struct share_inode *node = share_inode(file->inode);

    LIST_REMOVE(file, inode_link);
    if (node->reader < 0 || !LIST_EMPTY(&node->files))
        return;
    TAILQ_INSERT_TAIL(&idle_readers, node, idle_link);
    if (++idle_reader_count > MAX_IDLE_READERS)
        share_close_reader(TAILQ_FIRST(&idle_readers));
}

/* Repeats a transfer that one host call cannot hold. */
static long transfer_all(enum hc_op op, int handle, u64 offset, struct iter *iter)
{
    struct host_transfer transfer = {.op = op, .handle = handle, .offset = offset};
    long total = 0, step;

    do {
        step = host_io(&transfer, iter);
        if (offset <= OFFSET_MAX)
            transfer.offset += step;
    } while (transfer_continues(&total, step) && iter->remaining && step >= HOST_IO_ASSURED);
    return total;
}

/* A standard stream shares its position with the host's processes. */
static bool uses_host_position(const struct file *file, const u64 *position)
{
    return file->shares_position && position == &file->position;
}

static long seek_on_host(struct file *file, i64 offset, int whence)
{
    int handle = file->inode->mount->read_only ? share_reader(share_inode(file->inode))
                                               : share_file_handle(file);
    long result = handle < 0
                      ? handle
                      : host_call(HC_SEEK, hc_value(handle), hc_value(offset), hc_value(whence));

    if (result >= 0) {
        file->position = result;
        file->position_on_host = false;
    }
    return result;
}

/* An append leaves the position where only the host knows, and few programs ever ask. */
static void settle_position(struct file *file)
{
    if (unlikely(file->position_on_host))
        seek_on_host(file, 0, SEEK_CUR);
}

static long read_direct(struct file *file, struct iter *to, u64 *position)
{
    struct share_inode *node = share_inode(file->inode);

    settle_position(file);
    u64 offset = uses_host_position(file, position) ? HC_AT_POSITION : *position;

    if (unlikely(node->object.shared_writers)) {
        int error = offset == HC_AT_POSITION
                        ? share_cache_flush(node, 0, PAGES_END)
                        : share_cache_flush(node, offset, offset + to->remaining);

        if (error)
            return error;
    }
    long count = transfer_all(HC_READ, share_file_handle(file), offset, to);

    *position += MAX(count, 0);
    return count;
}

static struct vm_object *trusted_pages(struct file *file)
{
    return share_refresh(file->dentry) ? NULL : &share_inode(file->inode)->object;
}

static long read_cached(struct file *file, struct iter *to, u64 *position)
{
    struct share_inode *node = share_inode(file->inode);
    long total = trusted_pages(file) ? share_cache_read(node, to, position) : -ENOMEM;

    if (total != -ENOMEM && (total < 0 || !to->remaining || *position >= node->inode.size))
        return total;
    int handle = share_reader(node);
    long count = handle < 0 ? handle : transfer_all(HC_READ, handle, *position, to);

    *position += MAX(count, 0);
    total = MAX(total, 0);
    transfer_continues(&total, count);
    return total;
}

/* Where a write will begin, when that has to be known before it is made. */
static long find_write_offset(struct file *file, u64 offset)
{
    if (offset == HC_AT_POSITION && !(file->flags & O_APPEND))
        return seek_on_host(file, 0, SEEK_CUR);
    if (offset <= OFFSET_MAX)
        return (long)offset;
    int error = share_refresh(file->dentry);

    return error ? error : (long)file->inode->size;
}

static long write_with_care(struct file *file, struct iter *from, u64 offset)
{
    struct share_inode *node = share_inode(file->inode);
    long start = find_write_offset(file, offset);
    long count = start < 0 ? start : file_limit_write(start, from);
    struct iter again = *from;

    if (!count)
        count = transfer_all(HC_WRITE, share_file_handle(file), offset, from);
    if (count > 0) {
        again.remaining = count;
        share_cache_patch(node, &again, start);
    }
    return count;
}

static long write_direct(struct file *file, struct iter *from, u64 *position)
{
    const struct vm_object *object = &share_inode(file->inode)->object;
    bool appending = file->flags & O_APPEND, own_position = position == &file->position;

    if (!from->remaining)
        return 0;
    if (!appending || !own_position)
        settle_position(file);
    u64 offset = appending                            ? HC_AT_END
                 : uses_host_position(file, position) ? HC_AT_POSITION
                                                      : *position;
    long count = unlikely(object->page_count || object->mapping_count ||
                          current_limit(RLIMIT_FSIZE) != RLIM_INFINITY)
                     ? write_with_care(file, from, offset)
                     : transfer_all(HC_WRITE, share_file_handle(file), offset, from);

    if (count > 0) {
        *position += count;
        file->position_on_host = appending && own_position;
    }
    return count;
}

static long share_seek(struct file *file, i64 offset, int whence)
{
    if (file->shares_position || whence >= SEEK_DATA) {
        int error = share_cache_flush(share_inode(file->inode), 0, PAGES_END);

        return error ? error : seek_on_host(file, offset, whence);
    }
    int error = whence == SEEK_END ? share_refresh(file->dentry) : 0;

    if (whence == SEEK_CUR)
        settle_position(file);
    long result = error ? error : file_seek_within(file, offset, whence, file->inode->size);

    if (result >= 0)
        file->position_on_host = false;
    return result;
}

static int share_sync_file(struct file *file, bool data_only)
{
    struct share_inode *node = share_inode(file->inode);
    int error = share_cache_flush(node, 0, PAGES_END);

    if (!error)
        error = node->write_back_error;
    node->write_back_error = 0;
    if (error)
        return error;
    return (int)host_call_sleeping(HC_SYNC, hc_value(share_file_handle(file)), hc_string(""),
                                   hc_value(data_only ? HC_SYNC_DATA : HC_SYNC_FILE));
}

static int share_allocate(struct file *file, int mode, u64 offset, u64 length)
{
    struct share_inode *node = share_inode(file->inode);

    if (share_of(file->inode)->is_stream)
        return -EOPNOTSUPP;
    long error = host_call_sleeping(HC_ALLOCATE, hc_value(file->handle), hc_value(mode),
                                    hc_value(offset), hc_value(length));

    if (!error && (mode & (FALLOC_FL_PUNCH_HOLE | FALLOC_FL_ZERO_RANGE)))
        pages_clear(&node->object, offset, offset + length, false);
    return (int)error;
}

long share_copy(struct file *from, u64 *from_offset, struct file *to, u64 *to_offset, size_t length)
{
    if (!is_share(from->inode) || !is_share(to->inode) ||
        share_inode(from->inode)->object.shared_writers ||
        share_inode(to->inode)->object.mapping_count ||
        current_limit(RLIMIT_FSIZE) != RLIM_INFINITY)
        return -EXDEV;
    int reader = share_reader(share_inode(from->inode));
    long count = reader < 0 ? reader
                            : host_call(HC_COPY, hc_value(reader), hc_value(*from_offset),
                                        hc_value(share_file_handle(to)), hc_value(*to_offset),
                                        hc_value(length));

    if (count > 0) {
        *from_offset += count;
        *to_offset += count;
        share_cache_release(share_inode(to->inode));
        notify(to->dentry, IN_MODIFY);
    }
    return count;
}

static struct vm_object *share_mmap(struct file *file)
{
    struct share_inode *node = share_inode(file->inode);
    /* The pages may date from an earlier use. An executable was checked a moment ago. */
    bool doubtful = node->object.page_count && !node->object.mapping_count &&
                    file->writer_count >= 0 && !file->inode->mount->read_only;
    int error = doubtful ? share_refresh(file->dentry) : 0;

    return error ? error_pointer(error) : &node->object;
}

static const struct file_ops read_only_ops = {
    .read = read_cached,
    .seek = share_seek,
    .sync = file_sync_in_memory,
    .lend = trusted_pages,
    .mmap = share_mmap,
    .release = share_release_file,
};

static const struct file_ops writable_ops = {
    .read = read_direct,
    .write = write_direct,
    .seek = share_seek,
    .sync = share_sync_file,
    .allocate = share_allocate,
    .mmap = share_mmap,
    .release = share_release_file,
};

static int open_read_only(struct file *file)
{
    struct share_inode *node = share_inode(file->inode);

    /* Unless it is all cached, the file must outlast its removal on the host. */
    if (node->reader < 0 && file->handle < 0 &&
        node->object.page_count < pages_for(node->inode.size)) {
        int handle = open_on_host(file->dentry, O_RDONLY);

        if (handle < 0)
            return handle;
        file->handle = handle;
    }
    leave_idle_list(node);
    if (node->reader < 0) {
        node->reader = file->handle;
        file->handle = -1;
    }
    file->ops = &read_only_ops;
    return 0;
}

static int open_writable(struct file *file)
{
    const struct share *share = share_of(file->inode);

    if (share->is_stream && !stream_allows(file, share->stream_flags))
        return -EACCES;
    if (!share->is_stream && file->handle < 0) {
        int handle = open_on_host(file->dentry, file->flags);

        if (handle < 0)
            return handle;
        file->handle = handle;
    }
    file->ops = &writable_ops;
    return 0;
}

int share_open(struct file *file)
{
    int error = file->inode->mount->read_only ? open_read_only(file) : open_writable(file);

    if (!error)
        LIST_INSERT_HEAD(&share_inode(file->inode)->files, file, inode_link);
    return error;
}

long file_read_at(struct file *file, void *buffer, size_t length, u64 offset)
{
    struct iter to = iter_kernel(buffer, length);

    /* Through the cache on any share, which the open has just checked: a mapping comes next. */
    if (is_share(file->inode))
        return share_cache_read(share_inode(file->inode), &to, &offset);
    return file_read(file, &to, &offset);
}
