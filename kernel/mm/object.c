#include "kernel/mm/mapping.h"

int vm_object_insert(struct vm_object *object, u64 index, struct page *page)
{
    if (radix_set(&object->pages, index, page)) {
        page_put(page);
        return -ENOMEM;
    }
    page->flags |= PAGE_IN_OBJECT;
    object->page_count++;
    memory_usage.in_objects++;
    return 0;
}

/* Where the mapping shows the object's pages [first, end); empty if nowhere. */
static struct memory_range shown_at(const struct vma *vma, u64 first, u64 end)
{
    first = MAX(first, vma->first_index);
    end = MIN(end, vma_index(vma, vma->end));
    if (first >= end)
        return (struct memory_range){0};
    return (struct memory_range){vma->start + (first - vma->first_index) * PAGE_SIZE,
                                 vma->start + (end - vma->first_index) * PAGE_SIZE};
}

void vm_object_drop(struct vm_object *object, u64 first, u64 end, bool truncating)
{
    struct vma *vma;
    struct page *page;

    LIST_FOREACH(vma, &object->mappings, object_link) {
        struct memory_range range = shown_at(vma, first, end);

        table_drop(vma->space, range.start, range.end, truncating ? DROP_ALL : DROP_OBJECT_PAGES);
    }
    for (u64 index = first; (page = radix_next(&object->pages, &index)) && index < end;) {
        radix_remove(&object->pages, index);
        object->page_count--;
        memory_usage.in_objects--;
        page_put(page);
    }
}

void vm_object_write_protect(struct vm_object *object, u64 first, u64 end)
{
    struct vma *vma;

    LIST_FOREACH(vma, &object->mappings, object_link) {
        struct memory_range range = shown_at(vma, first, end);

        if (vma->flags & VMA_SHARED)
            table_protect(vma, range.start, range.end, true);
    }
}
