/* The bytes lie back to back in a chain of pages, from `start` in the first one. */
#include "kernel/lib/byte_queue.h"

#include "kernel/base/page.h"

/* Busy queues fill and drain all the time: recent pages are still in the CPU's cache. */
#define MAX_SPARE_PAGES 32

static struct page *spare_pages[MAX_SPARE_PAGES];
static unsigned spare_count;

/* An allocated page is on none of the allocator's lists, so its link is ours. */
#define NEXT_PAGE(page) LIST_NEXT(page, link)

static struct page *take_page(const struct byte_queue *queue)
{
    if (spare_count)
        return spare_pages[--spare_count];
    return queue->length && memory_is_short() ? NULL : page_alloc();
}

static void give_page(struct page *page)
{
    if (spare_count < MAX_SPARE_PAGES)
        spare_pages[spare_count++] = page;
    else
        page_put(page);
}

static void append_page(struct byte_queue *queue, struct page *page)
{
    NEXT_PAGE(page) = NULL;
    if (queue->last)
        NEXT_PAGE(queue->last) = page;
    else
        queue->first = page;
    queue->last = page;
}

/* Writes as much as fits in one page. */
static long write_piece(struct byte_queue *queue, struct iter *from, size_t length)
{
    size_t used = (queue->start + queue->length) % PAGE_SIZE;
    struct page *page = used ? queue->last : take_page(queue);

    if (!page)
        return -ENOMEM;
    long count = iter_copy_in((char *)page_data(page) + used, from, MIN(length, PAGE_SIZE - used));

    if (count > 0)
        queue->length += count;
    if (!used && count > 0)
        append_page(queue, page);
    else if (!used)
        give_page(page);
    return count;
}

long byte_queue_write(struct byte_queue *queue, struct iter *from, size_t length)
{
    size_t done = 0;

    length = MIN(length, from->remaining);
    while (done < length) {
        long count = write_piece(queue, from, length - done);

        if (count <= 0)
            return done ? (long)done : count;
        done += count;
    }
    return (long)done;
}

long byte_queue_peek(const struct byte_queue *queue, size_t offset, struct iter *to, size_t length)
{
    const struct page *page = queue->first;
    size_t done = 0;

    if (offset >= queue->length)
        return 0;
    length = MIN(MIN(length, to->remaining), queue->length - offset);
    for (offset += queue->start; offset >= PAGE_SIZE; offset -= PAGE_SIZE)
        page = NEXT_PAGE(page);
    for (; done < length; page = NEXT_PAGE(page), offset = 0) {
        size_t piece = MIN(length - done, PAGE_SIZE - offset);
        long count = iter_copy_out(to, (char *)page_data(page) + offset, piece);

        if (count < 0)
            return done ? (long)done : count;
        done += count;
        if (count < piece)
            break;
    }
    return (long)done;
}

long byte_queue_read(struct byte_queue *queue, struct iter *to, size_t length)
{
    long count = byte_queue_peek(queue, 0, to, length);

    if (count > 0)
        byte_queue_discard(queue, count);
    return count;
}

/* Frees pages from `page` up to `end`. */
static void free_chain(struct page *page, const struct page *end)
{
    while (page != end) {
        struct page *next = NEXT_PAGE(page);

        give_page(page);
        page = next;
    }
}

void byte_queue_discard(struct byte_queue *queue, size_t length)
{
    struct page *first = queue->first;

    if (length >= queue->length) {
        free_chain(first, NULL);
        *queue = (struct byte_queue){0};
        return;
    }
    queue->length -= length;
    for (queue->start += length; queue->start >= PAGE_SIZE; queue->start -= PAGE_SIZE)
        queue->first = NEXT_PAGE(queue->first);
    free_chain(first, queue->first);
}

void byte_queue_truncate(struct byte_queue *queue, size_t length)
{
    if (length >= queue->length)
        return;
    if (!length) {
        byte_queue_clear(queue);
        return;
    }
    queue->length = length;
    queue->last = queue->first;
    for (size_t end = PAGE_SIZE; end < queue->start + length; end += PAGE_SIZE)
        queue->last = NEXT_PAGE(queue->last);
    free_chain(NEXT_PAGE(queue->last), NULL);
    NEXT_PAGE(queue->last) = NULL;
}

struct iter byte_queue_view(const struct byte_queue *queue, size_t length, struct iovec *buffers,
                            size_t count)
{
    const struct page *page = queue->first;
    size_t used = 0;

    length = MIN(length, queue->length);
    for (size_t offset = queue->start; length && used < count; offset = 0) {
        size_t piece = MIN(length, PAGE_SIZE - offset);

        buffers[used++] = (struct iovec){(char *)page_data(page) + offset, piece};
        length -= piece;
        page = NEXT_PAGE(page);
    }
    return iter_kernel_vector(buffers, used);
}
