#include "kernel/fs/pages.h"

/* A fault during either copy can drop any page from its object, hence the references. */

long page_read(struct page *page, u64 offset, u64 end, struct iter *to)
{
    size_t length = MIN(PAGE_SIZE - offset % PAGE_SIZE, end - offset);

    if (!page)
        return iter_zero(to, length);
    long count = iter_copy_out(to, (char *)page_data(page_get(page)) + offset % PAGE_SIZE, length);

    page_put(page);
    return count;
}

long page_write(struct page *page, u64 offset, struct iter *from)
{
    long count = iter_copy_in((char *)page_data(page_get(page)) + offset % PAGE_SIZE, from,
                              PAGE_SIZE - offset % PAGE_SIZE);

    page_put(page);
    return count;
}

static void clear_within_page(struct vm_object *object, u64 start, u64 end)
{
    struct page *page = start < end ? vm_object_find(object, start >> PAGE_SHIFT) : NULL;

    if (page)
        memset((char *)page_data(page) + start % PAGE_SIZE, 0, end - start);
}

void pages_clear(struct vm_object *object, u64 start, u64 end, bool truncating)
{
    u64 whole_start = MIN(ALIGN_UP(start, PAGE_SIZE), end);
    u64 whole_end = MAX(ALIGN_DOWN(end, PAGE_SIZE), whole_start);

    clear_within_page(object, start, whole_start);
    if (whole_start < whole_end)
        vm_object_drop(object, whole_start >> PAGE_SHIFT, whole_end >> PAGE_SHIFT, truncating);
    clear_within_page(object, whole_end, end);
}
