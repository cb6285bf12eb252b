/* The cached pages of host files. */
#include "kernel/fs/share/share.h"

/* A fill reads the absent pages around the one wanted, within an aligned window of this many. */
#define WINDOW_PAGES 64
/* About what a name costs, with its inode. */
#define NAMES_PER_PAGE 8
/* Mapped files may keep this fraction of memory while anything else can give way. */
#define WORKING_SET_SHARE 8

/* Files that have had pages, the one least lately filled first. */
static TAILQ_HEAD(, share_inode) cached_files = TAILQ_HEAD_INITIALIZER(cached_files);

static struct share_inode *node_of(struct vm_object *object)
{
    return CONTAINER_OF(object, struct share_inode, object);
}

static void leave_cache_list(struct share_inode *node)
{
    if (node->in_cache_list)
        TAILQ_REMOVE(&cached_files, node, cache_link);
    node->in_cache_list = false;
}

static void join_cache_list(struct share_inode *node)
{
    leave_cache_list(node);
    TAILQ_INSERT_TAIL(&cached_files, node, cache_link);
    node->in_cache_list = true;
}

/* Gives how many of the pages it read into the cache, or an error. Takes them over. */
static long read_pages(struct share_inode *node, u64 first, struct page **pages, size_t count)
{
    struct hc_span spans[WINDOW_PAGES];
    long length = share_reader(node);
    struct host_transfer transfer = {
        .op = HC_READ, .handle = length, .offset = first << PAGE_SHIFT};
    long kept = 0;

    for (size_t i = 0; i < count; i++)
        spans[i] = hc_bytes(page_data(pages[i]), PAGE_SIZE);
    if (length >= 0)
        length = host_transfer_spans(&transfer, spans, count);
    /* It has shrunk since it was checked, and zeros must not pass for its contents. */
    if (length >= 0 && length < count * PAGE_SIZE && node->inode.mount->read_only)
        node->inode.size = MIN(node->inode.size, transfer.offset + length);
    for (size_t i = 0; i < count; i++) {
        long filled = MIN(length - (long)(i * PAGE_SIZE), (long)PAGE_SIZE);

        if (filled <= 0) {
            page_put(pages[i]);
            continue;
        }
        memset((char *)page_data(pages[i]) + filled, 0, PAGE_SIZE - filled);
        if (vm_object_insert(&node->object, first + i, pages[i]))
            length = -ENOMEM;
        kept++;
    }
    join_cache_list(node);
    return length < 0 ? length : kept;
}

/* Only the size, since dropping pages is not safe in the middle of a fault. */
static void notice_growth(struct share_inode *node)
{
    struct hc_attributes attributes = {0};
    int handle = share_reader(node);

    if (handle >= 0 && !host_call(HC_STAT, hc_value(handle), hc_string(""), HC_OBJECT(attributes)))
        node->inode.size = MAX(node->inode.size, attributes.size);
}

static int share_fill(struct vm_object *object, u64 index)
{
    struct share_inode *node = node_of(object);
    size_t window = memory_is_short() ? 1 : WINDOW_PAGES;
    struct page *pages[WINDOW_PAGES];
    u64 first = index, end = index + 1;
    size_t count = 0;

    if (index >= pages_for(node->inode.size))
        notice_growth(node);
    if (index >= pages_for(node->inode.size))
        return -ENXIO;
    while (first % window && !vm_object_find(object, first - 1))
        first--;
    while (end % window && end < pages_for(node->inode.size) && !vm_object_find(object, end))
        end++;
    while (first + count < end && (pages[count] = page_alloc()))
        count++;
    long kept = count ? read_pages(node, first, pages, count) : 0;

    if (vm_object_find(object, index))
        return 0;
    return kept < 0 ? (int)kept : first + count <= index ? -ENOMEM : -ENXIO;
}

long share_cache_read(struct share_inode *node, struct iter *to, u64 *position)
{
    long total = 0;

    while (to->remaining && *position + total < node->inode.size) {
        u64 offset = *position + total, index = offset >> PAGE_SHIFT;
        struct page *page = vm_object_find(&node->object, index);
        long step = 0;

        if (unlikely(!page)) {
            /* The rest of a long read goes around the cache, and so cannot exhaust memory. */
            if (!to->in_kernel && MIN(to->remaining, node->inode.size - offset) >= DIRECT_READ_SIZE)
                break;
            step = share_fill(&node->object, index);
            page = vm_object_find(&node->object, index);
        }
        if (page && offset < node->inode.size)
            step = page_read(page, offset, node->inode.size, to);
        if (!transfer_continues(&total, step == -ENXIO ? 0 : step))
            break;
    }
    *position += MAX(total, 0);
    return total;
}

void share_cache_patch(struct share_inode *node, struct iter *from, u64 offset)
{
    node->inode.size = MAX(node->inode.size, offset + from->remaining);
    if (!node->object.mapping_count) {
        share_cache_release(node);
        return;
    }
    while (from->remaining) {
        struct page *page = vm_object_find(&node->object, offset >> PAGE_SHIFT);
        size_t length = MIN(PAGE_SIZE - offset % PAGE_SIZE, from->remaining);

        if (!page)
            iter_advance(from, length);
        else if (page_write(page, offset, from) != length)
            return;
        offset += length;
    }
}

static bool is_dirty(const struct page *page)
{
    return page && (page->flags & PAGE_DIRTY);
}

/* Stores the dirty pages that follow one another from `first`, and gives how many. */
static long store_run(struct share_inode *node, u64 first, u64 end)
{
    struct host_transfer transfer = {.op = HC_WRITE, .offset = first << PAGE_SHIFT};
    int handle = share_any_handle(&node->inode, MAY_READ | MAY_WRITE);
    struct hc_span spans[WINDOW_PAGES];
    long count = 0, length = 0;
    struct page *page;

    for (end = MIN(end, first + WINDOW_PAGES);
         first + count < end && is_dirty(page = vm_object_find(&node->object, first + count));
         count++) {
        spans[count] =
            hc_bytes(page_data(page), MIN(node->inode.size - transfer.offset - length, PAGE_SIZE));
        length += (long)spans[count].length;
    }
    /* First, so that a store from another CPU during the write marks its page again. */
    vm_object_write_protect(&node->object, first, first + count);
    transfer.handle = handle;
    long written = handle < 0 ? -EIO : host_transfer_spans(&transfer, spans, count);

    if (written != length)
        return written < 0 ? written : -ENOSPC;
    for (long i = 0; i < count; i++)
        vm_object_find(&node->object, first + i)->flags &= ~PAGE_DIRTY;
    return count;
}

static int store_pages(struct share_inode *node, u64 index, u64 end)
{
    const struct page *page;
    bool size_checked = false;

    while ((page = radix_next(&node->object.pages, &index)) && index < end) {
        /* The last page is stored only up to the file's end, which may have moved. */
        if (is_dirty(page) && !size_checked && end >= pages_for(node->inode.size) &&
            node->inode.size % PAGE_SIZE) {
            notice_growth(node);
            size_checked = true;
        }
        long count = is_dirty(page) ? store_run(node, index, end) : 1;

        if (count < 0) {
            node->write_back_error = (int)count;
            return (int)count;
        }
        index += count;
    }
    return 0;
}

int share_cache_flush(struct share_inode *node, u64 start, u64 end)
{
    if (!node->object.shared_writers)
        return 0;
    return store_pages(node, start >> PAGE_SHIFT, pages_for(MIN(end, OFFSET_MAX)));
}

void share_cache_flush_all(void)
{
    struct share_inode *node;

    TAILQ_FOREACH(node, &cached_files, cache_link)
        share_cache_flush(node, 0, PAGES_END);
}

void fs_shut_down(void)
{
    share_cache_flush_all();
}

static int share_write_back(struct vm_object *object, u64 first, u64 end, bool durable)
{
    struct share_inode *node = node_of(object);
    int error = store_pages(node, first, end);

    if (error || !durable || node->inode.mount->read_only)
        return error;
    /* The caller may not sleep, and this is file data, which is allowed to hold up a CPU. */
    return (int)host_call(HC_SYNC, hc_value(share_any_handle(&node->inode, 0)), hc_string(""),
                          hc_value(HC_SYNC_DATA_NOW));
}

/* The guest maps a copy, which a host process that trusts its own locks must not race. */
static int share_begin_writing(struct vm_object *object)
{
    return locks_exclude_host(LIST_FIRST(&node_of(object)->files));
}

static void share_end_writing(struct vm_object *object)
{
    struct share_inode *node = node_of(object);

    if (store_pages(node, 0, PAGES_END))
        share_cache_release(node);
    locks_admit_host(&node->inode);
}

const struct vm_object_ops share_object_ops = {
    .fill = share_fill,
    .begin_writing = share_begin_writing,
    .end_writing = share_end_writing,
    .write_back = share_write_back,
};

static void drop_clean_pages(struct vm_object *object)
{
    const struct page *page;
    u64 start = 0;

    for (u64 index = 0; object->shared_writers && (page = radix_next(&object->pages, &index));
         index++) {
        if (!is_dirty(page))
            continue;
        if (start < index)
            vm_object_drop(object, start, index, false);
        start = index + 1;
    }
    vm_object_drop(object, start, PAGES_END, false);
}

void share_cache_invalidate(struct share_inode *node, u64 size)
{
    if (!node->object.page_count && !node->object.mapping_count)
        return;
    if (size < node->inode.size)
        pages_clear(&node->object, size, PAGES_END, true);
    drop_clean_pages(&node->object);
}

void share_cache_release(struct share_inode *node)
{
    if (node->object.page_count)
        vm_object_drop(&node->object, 0, PAGES_END, false);
    leave_cache_list(node);
}

static size_t reclaim_pages(size_t wanted, bool mapped)
{
    struct share_inode *node, *next;
    size_t freed = 0;

    TAILQ_FOREACH_SAFE(node, &cached_files, cache_link, next) {
        size_t before = node->object.page_count;

        if (freed >= wanted)
            break;
        if (node->object.mapping_count && !mapped)
            continue;
        /* An open file that has no handle relies on its pages. */
        if (!LIST_EMPTY(&node->files))
            share_reader(node);
        share_cache_flush(node, 0, PAGES_END);
        drop_clean_pages(&node->object);
        freed += before - node->object.page_count;
        if (!node->object.page_count)
            leave_cache_list(node);
    }
    return freed;
}

/* Running programs would fault their pages straight back in, so those go only as a last resort. */
static bool mapped_pages_may_go(void)
{
    return memory_usage.in_objects - tmpfs_page_count > memory_usage.total / WORKING_SET_SHARE ||
           memory_usage.free < memory_usage.reserve * 3 / 4;
}

size_t fs_reclaim(size_t pages)
{
    size_t freed = reclaim_pages(pages, false);

    if (freed < pages)
        freed += (dentry_reclaim((pages - freed) * NAMES_PER_PAGE) + NAMES_PER_PAGE - 1) /
                 NAMES_PER_PAGE;
    if (freed < pages && mapped_pages_may_go())
        freed += reclaim_pages(pages - freed, true);
    return freed;
}
