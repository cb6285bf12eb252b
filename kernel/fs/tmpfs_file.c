/* tmpfs: the contents of regular files, and their seals. */
#include "kernel/fs/tmpfs.h"

#include <linux/falloc.h>

#define WRITE_SEALS (F_SEAL_WRITE | F_SEAL_FUTURE_WRITE)
#define ALL_SEALS (F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | WRITE_SEALS)

size_t tmpfs_page_count;

static struct tmpfs_inode *node_of(struct vm_object *object)
{
    return CONTAINER_OF(object, struct tmpfs_inode, object);
}

static void count_pages(struct tmpfs_inode *node, size_t before)
{
    tmpfs_page_count += tmpfs_pages_held(node) - before;
    node->inode.mount->page_count += tmpfs_pages_held(node) - before;
}

/* Takes over `page`, which is NULL if memory ran out. */
static int add_page(struct tmpfs_inode *node, struct vm_object *object, u64 index,
                    struct page *page)
{
    const struct mount *mount = node->inode.mount;
    size_t before = tmpfs_pages_held(node);

    if (!page)
        return -ENOMEM;
    if (mount->page_limit && mount->page_count >= mount->page_limit) {
        page_put(page);
        return -ENOSPC;
    }
    int error = vm_object_insert(object, index, page);

    count_pages(node, before);
    return error;
}

/* The page that was set aside for `index`, which becomes the caller's; or NULL. */
static struct page *take_set_aside(struct tmpfs_inode *node, u64 index)
{
    struct page *page = node->set_aside.page_count ? vm_object_find(&node->set_aside, index) : NULL;
    size_t before = tmpfs_pages_held(node);

    if (page) {
        page_get(page);
        vm_object_drop(&node->set_aside, index, index + 1, false);
        count_pages(node, before);
    }
    return page;
}

static int add_zero_page(struct tmpfs_inode *node, struct vm_object *object, u64 index)
{
    struct page *page = take_set_aside(node, index);

    return add_page(node, object, index, page ? page : page_alloc_zeroed());
}

void tmpfs_clear(struct tmpfs_inode *node, u64 start, u64 end)
{
    size_t before = tmpfs_pages_held(node);

    pages_clear(&node->object, start, end, end == PAGES_END);
    if (node->set_aside.page_count)
        pages_clear(&node->set_aside, start, end, false);
    count_pages(node, before);
}

static int tmpfs_fill(struct vm_object *object, u64 index)
{
    struct tmpfs_inode *node = node_of(object);

    return index < pages_for(node->inode.size) ? add_zero_page(node, object, index) : -ENXIO;
}

/* There is nowhere to store to, but this is when a write through a mapping shows in the times. */
static int tmpfs_write_back(struct vm_object *object, u64 first, u64 end, bool durable)
{
    const struct page *page;

    for (; (page = radix_next(&object->pages, &first)) && first < end; first++) {
        if (page->flags & PAGE_DIRTY) {
            inode_touch(&node_of(object)->inode);
            break;
        }
    }
    return 0;
}

const struct vm_object_ops tmpfs_object_ops = {.fill = tmpfs_fill, .write_back = tmpfs_write_back};

static bool is_later(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* As relatime has it. */
static void mark_accessed(const struct file *file)
{
    struct inode *inode = file->inode;

    if (!is_later(inode->accessed, inode->changed) && !(file->flags & O_NOATIME))
        inode->accessed = time_now();
}

static long tmpfs_read(struct file *file, struct iter *to, u64 *position)
{
    struct inode *inode = file->inode;
    const struct vm_object *object = &tmpfs_inode(inode)->object;
    long total = 0;

    while (to->remaining && *position + total < inode->size) {
        u64 offset = *position + total;
        struct page *page = vm_object_find(object, offset >> PAGE_SHIFT);

        if (!transfer_continues(&total, page_read(page, offset, inode->size, to)))
            break;
    }
    *position += MAX(total, 0);
    mark_accessed(file);
    return total;
}

/* The page joins the file only once it is filled, so only what the write leaves needs zeroing. */
static long write_new_page(struct tmpfs_inode *node, u64 offset, struct iter *from)
{
    struct page *page = take_set_aside(node, offset >> PAGE_SHIFT);
    size_t start = offset % PAGE_SIZE;

    if (!page && tmpfs_has_room())
        page = page_alloc();
    if (!page)
        return -ENOSPC;
    char *bytes = page_data(page);
    long count = page_write(page, offset, from);
    /* The source may have been a mapping of this very page. */
    struct page *faulted = vm_object_find(&node->object, offset >> PAGE_SHIFT);

    if (count > 0 && !faulted) {
        memset(bytes, 0, start);
        memset(bytes + start + count, 0, PAGE_SIZE - start - count);
        return add_page(node, &node->object, offset >> PAGE_SHIFT, page) ? -ENOSPC : count;
    }
    if (count > 0)
        memcpy((char *)page_data(faulted) + start, bytes + start, count);
    page_put(page);
    return count;
}

static long write_step(struct tmpfs_inode *node, u64 offset, struct iter *from)
{
    struct page *page = vm_object_find(&node->object, offset >> PAGE_SHIFT);
    long count = page ? page_write(page, offset, from) : write_new_page(node, offset, from);

    if (count > 0)
        node->inode.size = MAX(node->inode.size, offset + count);
    return count;
}

static long tmpfs_write(struct file *file, struct iter *from, u64 *position)
{
    struct inode *inode = file->inode;
    struct tmpfs_inode *node = tmpfs_inode(inode);
    u64 start = file->flags & O_APPEND ? inode->size : *position;
    long total = from->remaining ? file_limit_write(start, from) : 0;

    if (total || !from->remaining)
        return total;
    if ((node->seals & WRITE_SEALS) ||
        ((node->seals & F_SEAL_GROW) && start + from->remaining > inode->size))
        return -EPERM;
    while (from->remaining && transfer_continues(&total, write_step(node, start + total, from)))
        ;
    if (total > 0) {
        *position = start + total;
        inode->mode = inode_mode_after_write(inode);
        inode_touch(inode);
    }
    return total;
}

static long tmpfs_seek(struct file *file, i64 offset, int whence)
{
    const struct vm_object *object = &tmpfs_inode(file->inode)->object;
    u64 size = file->inode->size, index = (u64)offset >> PAGE_SHIFT;

    if (whence < SEEK_DATA || (u64)offset >= size)
        return file_seek_within(file, offset, whence, size);
    if (whence == SEEK_DATA && (!radix_next(&object->pages, &index) || index >= pages_for(size)))
        return -ENXIO;
    while (whence == SEEK_HOLE && vm_object_find(object, index))
        index++;
    file->position = MIN(MAX((u64)offset, index << PAGE_SHIFT), size);
    return (long)file->position;
}

int tmpfs_change(struct dentry *dentry, struct file *file, const struct change *change)
{
    struct inode *inode = dentry->inode;
    struct tmpfs_inode *node = tmpfs_inode(inode);

    if (change->fields & CHANGE_SIZE) {
        bool growing = change->size > inode->size;

        if (change->size != inode->size && (node->seals & (growing ? F_SEAL_GROW : F_SEAL_SHRINK)))
            return -EPERM;
        /* A mapping may have written past the old end, in its page. */
        if (growing)
            tmpfs_clear(node, inode->size, ALIGN_UP(inode->size, PAGE_SIZE));
        else
            tmpfs_clear(node, change->size, PAGES_END);
    }
    inode_apply_change(inode, change);
    return 0;
}

/* The file is about to have `size` bytes. */
static int reserve_pages(struct tmpfs_inode *node, u64 first, u64 end, u64 size)
{
    if (end - first > memory_usage.total)
        return -ENOSPC;
    for (u64 index = first; index < end; index++) {
        struct vm_object *object = index < pages_for(size) ? &node->object : &node->set_aside;

        if (!vm_object_find(object, index) &&
            (!tmpfs_has_room() || add_zero_page(node, object, index)))
            return -ENOSPC;
    }
    return 0;
}

static int tmpfs_allocate(struct file *file, int mode, u64 offset, u64 length)
{
    struct inode *inode = file->inode;
    struct tmpfs_inode *node = tmpfs_inode(inode);
    u64 end = offset + length;

    if (mode & FALLOC_FL_ZERO_RANGE)
        return -EOPNOTSUPP;
    if (mode & FALLOC_FL_PUNCH_HOLE) {
        if (node->seals & WRITE_SEALS)
            return -EPERM;
        tmpfs_clear(node, offset, end);
        inode_touch(inode);
        return 0;
    }
    if ((node->seals & F_SEAL_GROW) && end > inode->size)
        return -EPERM;
    u64 size = mode & FALLOC_FL_KEEP_SIZE ? inode->size : MAX(inode->size, end);
    int error = reserve_pages(node, offset >> PAGE_SHIFT, pages_for(end), size);

    if (error) {
        if (end > inode->size)
            tmpfs_clear(node, MAX(inode->size, ALIGN_DOWN(offset, PAGE_SIZE)),
                        ALIGN_UP(end, PAGE_SIZE));
        return error;
    }
    inode->size = size;
    inode_touch(inode);
    return 0;
}

static long tmpfs_fcntl(struct file *file, int command, unsigned long argument)
{
    struct tmpfs_inode *node = tmpfs_inode(file->inode);
    unsigned seals = argument;

    if (command != F_ADD_SEALS)
        return command == F_GET_SEALS ? (long)node->seals : -EINVAL;
    if (!file->writable)
        return -EPERM;
    if (seals & ~ALL_SEALS)
        return -EINVAL;
    if (node->seals & F_SEAL_SEAL)
        return -EPERM;
    if ((seals & F_SEAL_WRITE) && node->object.shared_writers)
        return -EBUSY;
    node->seals |= seals;
    node->object.write_sealed = node->seals & WRITE_SEALS;
    return 0;
}

static struct vm_object *tmpfs_mmap(struct file *file)
{
    mark_accessed(file);
    return &tmpfs_inode(file->inode)->object;
}

const struct file_ops tmpfs_file_ops = {
    .read = tmpfs_read,
    .write = tmpfs_write,
    .seek = tmpfs_seek,
    .fcntl = tmpfs_fcntl,
    .sync = file_sync_in_memory,
    .allocate = tmpfs_allocate,
    .mmap = tmpfs_mmap,
    .lend = tmpfs_mmap,
};

int tmpfs_open(struct file *file)
{
    file->ops = &tmpfs_file_ops;
    return 0;
}
