/* Handing the pages behind an iterator to the host. */
#include "kernel/host/io.h"

#include "kernel/mm/space.h"
#include "kernel/task/task.h"

/* One call's worth of scattered pages. Adjacent ones share a span, so it is usually far more. */
#define MAX_SPANS 256
#define MAX_BYTES (4UL << 20)
/* A read seldom fills a large buffer, so it faults in no more than this ahead of the data. */
#define MAX_FAULTED (256UL << 10)

_Static_assert(MAX_SPANS <= HC_MAX_SPANS, "the host takes them all");

struct span_list {
    struct hc_span spans[MAX_SPANS];
    size_t count, bytes;
};

/* An emulator keeps its translation of code until the guest itself writes there. */
static void forget_code(u64 physical, size_t length)
{
    volatile char *bytes = physical_to_virtual(physical);

    if (host_flag(HC_BOOT_EMULATED))
        for (size_t i = 0; i < length; i++)
            bytes[i] = bytes[i];
}

static bool add_span(struct span_list *list, u64 physical, size_t length, bool may_join)
{
    struct hc_span *last = list->spans + list->count;

    if (may_join && list->count && last[-1].value + last[-1].length == physical)
        last[-1].length += length;
    else if (list->count < MAX_SPANS)
        list->spans[list->count++] = (struct hc_span){physical, length};
    else
        return false;
    list->bytes += length;
    return true;
}

/* Gives what stopped it: 0 for the end or enough, -E2BIG for too many pieces, or -EFAULT. */
static int gather_user(struct span_list *list, struct iter *iter, bool for_reading)
{
    struct task *task = current;
    size_t enough_faults = task->space->resident_pages + MAX_FAULTED / PAGE_SIZE, piece;

    while (list->bytes < MAX_BYTES && (piece = iter_contiguous(iter))) {
        u64 offset = (u64)iter->base % PAGE_SIZE;

        if (list->bytes >= HOST_IO_ASSURED && task->space->resident_pages > enough_faults)
            break;
        struct page *page =
            space_page(task->space, (u64)iter->base, for_reading ? FAULT_WRITE : FAULT_READ);

        if (pointer_error(page)) {
            task->copy_lacked_memory |= pointer_error(page) == -ENOMEM;
            return -EFAULT;
        }
        piece = MIN(piece, PAGE_SIZE - offset);
        /* Each piece pins its page, so only whole pages may be joined: see unpin. */
        if (!add_span(list, page_physical(page) + offset, piece, !offset))
            return -E2BIG;
        page_get(page)->pins++;
        if (for_reading && unlikely(page->flags & PAGE_HELD_CODE))
            forget_code(page_physical(page) + offset, piece);
        iter_advance(iter, piece);
    }
    return 0;
}

static void unpin(const struct span_list *list)
{
    for (const struct hc_span *span = list->spans; span < list->spans + list->count; span++) {
        for (struct page *page = page_at(span->value);
             page <= page_at(span->value + span->length - 1); page++) {
            page->pins--;
            page_put(page);
        }
    }
}

static int gather_kernel(struct span_list *list, struct iter *iter, bool for_reading)
{
    for (size_t piece; (piece = iter_contiguous(iter)); iter_advance(iter, piece)) {
        if (!add_span(list, virtual_to_physical(iter->base), piece, true))
            return -E2BIG;
        if (for_reading && page_of(iter->base)->flags & PAGE_HELD_CODE)
            forget_code(virtual_to_physical(iter->base), piece);
    }
    return 0;
}

/* For many small buffers, which must still cross in one piece: they may be a datagram. */
static long transfer_copy(const struct host_transfer *transfer, struct iter *iter, bool for_reading)
{
    long length = (long)MIN(iter->remaining, HOST_IO_ASSURED);
    char *copy = kmalloc(length);
    struct iter source = *iter;

    if (!copy)
        return -ENOMEM;
    if (!for_reading)
        length = iter_copy_in(copy, &source, length);
    struct hc_span span = hc_bytes(copy, length);
    long result = length < 0 ? length : host_transfer_spans(transfer, &span, 1);

    if (result > 0 && !for_reading)
        iter_advance(iter, result);
    else if (result > 0 && iter_copy_out(iter, copy, MIN(result, length)) != MIN(result, length))
        result = -EFAULT;
    kfree(copy);
    return result;
}

/* The host wants buffers all the same. One page serves as all of them. */
static long discard(const struct host_transfer *transfer, struct iter *iter, struct span_list *list)
{
    static char scratch[PAGE_SIZE];

    while (list->bytes < iter->remaining &&
           add_span(list, virtual_to_physical(scratch),
                    MIN(iter->remaining - list->bytes, sizeof scratch), false)) {
    }
    long result = host_transfer_spans(transfer, list->spans, list->count);

    iter_advance(iter, MAX(result, 0));
    return result;
}

long host_io(const struct host_transfer *transfer, struct iter *iter)
{
    bool for_reading = transfer->op == HC_READ || transfer->op == HC_RECEIVE;
    struct iter ahead = *iter;
    struct span_list list;

    list.count = list.bytes = 0;
    if (unlikely(transfer->options & HOST_DISCARD))
        return discard(transfer, iter, &list);
    long result = (iter->in_kernel ? gather_kernel : gather_user)(&list, &ahead, for_reading);
    bool too_scattered = result == -E2BIG && list.bytes < HOST_IO_ASSURED;

    /* Part of a message is not to be sent, as part of a write is. */
    if (!too_scattered && (result != -EFAULT || (list.bytes && transfer->op != HC_SEND))) {
        result = host_transfer_spans(transfer, list.spans, list.count);
        if (result > 0)
            iter_advance(iter, result);
    }
    if (!iter->in_kernel)
        unpin(&list);
    return too_scattered ? transfer_copy(transfer, iter, for_reading) : result;
}
