/* Copying between a file's pages and a program's memory, for tmpfs and the shares' cache alike. */
#pragma once

#include "kernel/fs/internal.h"
#include "kernel/mm/object.h"

#define PAGES_END UINT64_MAX

static inline u64 pages_for(u64 bytes)
{
    return ALIGN_UP(bytes, PAGE_SIZE) >> PAGE_SHIFT;
}

/*
 * Each moves what it can between `offset` and the end of its page, and returns as iter_copy_out.
 * A NULL page reads as zeros.
 */
long page_read(struct page *page, u64 offset, u64 end, struct iter *to);
long page_write(struct page *page, u64 offset, struct iter *from);

/* Zeroes [start, end), dropping the pages that lie wholly inside. */
void pages_clear(struct vm_object *object, u64 start, u64 end, bool truncating);

/* Adds a step of a transfer to its total. False once the transfer has to end. */
static inline bool transfer_continues(long *total, long step)
{
    if (step > 0 || !*total)
        *total += step;
    return step > 0;
}
