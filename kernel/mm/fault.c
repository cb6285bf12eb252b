/* Page faults. One fault maps as much as the program is likely to want next, for they are dear. */
#include "kernel/lib/iter.h"
#include "kernel/mm/mapping.h"
#include "kernel/task/task.h"

/* Aligned runs of pages that one fault may map. */
#define OBJECT_WINDOW (32 * PAGE_SIZE)
#define ANONYMOUS_WINDOW (16 * PAGE_SIZE)

/* Stands for anonymous memory that was read and never written. */
static struct page *zero_page(void)
{
    static struct page *page;

    if (!page && (page = page_alloc_zeroed()))
        page->flags |= PAGE_IN_OBJECT;
    return page;
}

/* Takes over the reference. */
static void install(struct vma *vma, pte *entry, struct page *page)
{
    *entry = table_entry_for(vma, page);
    table_count_resident(vma->space, 1);
}

static bool is_written(struct space *space, u64 address)
{
    return address < USER_END && table_lookup(space, address) & PTE_WRITE;
}

/* A huge page is worth it next to memory that the program has been filling, not for a lone touch.
 */
static bool wants_huge_page(const struct vma *vma, u64 start)
{
    struct space *space = vma->space;

    if (vma->flags & (VMA_NO_HUGE | VMA_EXEC) || start < vma->start ||
        start + HUGE_SIZE > vma->end || memory_usage.free < 4 * memory_usage.reserve + HUGE_PAGES)
        return false;
    if (vma->flags & VMA_HUGE)
        return true;
    for (u64 step = PAGE_SIZE; step <= HUGE_SIZE / 2; step *= 4)
        if (!is_written(space, start - step))
            return false;
    return true;
}

static bool map_huge_page(struct vma *vma, pte *directory)
{
    struct page *table = page_alloc();
    struct page *first = table ? huge_alloc() : NULL;

    if (!first) {
        if (table)
            page_put(table);
        return false;
    }
    first->spare_table = table;
    *directory = table_entry_for(vma, first) | PTE_HUGE;
    table_count_resident(vma->space, HUGE_PAGES);
    return true;
}

static int fault_anonymous(struct vma *vma, pte *entry, u64 address, enum fault_access access)
{
    if (access != FAULT_WRITE) {
        if (!zero_page())
            return -ENOMEM;
        install(vma, entry, page_get(zero_page()));
        return 0;
    }
    u64 end = address + PAGE_SIZE;

    if (address - vma->start >= 2 * PAGE_SIZE && !memory_wants_relief &&
        is_written(vma->space, address - PAGE_SIZE) &&
        is_written(vma->space, address - 2 * PAGE_SIZE))
        end = MIN(ALIGN_UP(end, ANONYMOUS_WINDOW), vma->end);
    for (u64 at = address; at < end && !*entry; at += PAGE_SIZE, entry++) {
        struct page *page = page_alloc_zeroed();

        if (!page)
            return at == address ? -ENOMEM : 0;
        install(vma, entry, page);
    }
    return 0;
}

static void map_cached_neighbours(struct vma *vma, pte *entry, u64 address)
{
    u64 start = MAX(ALIGN_DOWN(address, OBJECT_WINDOW), vma->start);
    u64 end = MIN(ALIGN_DOWN(address, OBJECT_WINDOW) + OBJECT_WINDOW, vma->end);

    for (entry -= (address - start) / PAGE_SIZE; start < end; start += PAGE_SIZE, entry++) {
        struct page *page = *entry ? NULL : vm_object_find(vma->object, vma_index(vma, start));

        if (page)
            install(vma, entry, page_get(page));
    }
}

static int fault_object(struct vma *vma, pte *entry, u64 address, enum fault_access access)
{
    struct vm_object *object = vma->object;
    u64 index = vma_index(vma, address);
    struct page *page = vm_object_find(object, index);

    if (!page) {
        int error = object->ops->fill(object, index);

        if (error)
            return error == -ENOMEM ? error : -ENXIO;
        page = vm_object_find(object, index);
    }
    install(vma, entry, page_get(page));
    if (access != FAULT_WRITE)
        map_cached_neighbours(vma, entry, address);
    return 0;
}

/* `in_tlbs`: the entry is older than this fault. */
static int make_writable(struct vma *vma, pte *entry, u64 address, bool in_tlbs)
{
    struct page *page = page_at(pte_address(*entry));

    if (vma->flags & VMA_SHARED)
        page->flags |= PAGE_DIRTY;
    pte in_place = table_entry_for(vma, page);

    /* A CPU that still has the old entry takes a spurious fault, which drops it. */
    if (in_place & PTE_WRITE) {
        *entry = in_place;
        return 0;
    }
    struct page *copy = page_alloc();

    if (!copy)
        return -ENOMEM;
    memcpy(page_data(copy), page_data(page), PAGE_SIZE);
    /* Other threads are stopped first, so that none reads the old page after a write to the new. */
    cpu_flush_others(vma->space);
    *entry = table_entry_for(vma, copy);
    if (in_tlbs && this_cpu()->space == vma->space)
        arch_flush_page(address);
    page_put(page);
    return 0;
}

static struct vma *grow_stack(struct vma *stack, u64 address)
{
    const struct vma *below = stack ? stack->previous : NULL;

    if (!stack || !(stack->flags & VMA_GROWS_DOWN) || address < SPACE_LOWEST ||
        stack->end - address > current_limit(RLIMIT_STACK) ||
        !space_may_grow(stack->space, (stack->start - address) / PAGE_SIZE, stack->flags))
        return NULL;
    if (below && below->flags & VMA_ACCESS && !(below->flags & VMA_GROWS_DOWN) &&
        address - below->end < STACK_GUARD)
        return NULL;
    vma_resize(stack, address, stack->end);
    return stack;
}

int space_fault(struct space *space, u64 address, enum fault_access access)
{
    struct vma *vma = vma_after(space, address);

    address = ALIGN_DOWN(address, PAGE_SIZE);
    if (!vma || vma->start > address)
        vma = grow_stack(vma, address);
    if (!vma)
        return -EFAULT;
    /* The processor lets any accessible page be read. */
    if (!(vma->flags & (access == FAULT_READ ? VMA_ACCESS : access)))
        return -EACCES;
    if (access == FAULT_WRITE && !(vma->flags & VMA_SHARED))
        vma->flags |= VMA_HAS_COPIES;

    pte *entry = table_entry(space, address, 1, true);

    if (!entry)
        return -ENOMEM;
    if (*entry & PTE_HUGE ||
        (!*entry && !vma->object && access == FAULT_WRITE &&
         wants_huge_page(vma, ALIGN_DOWN(address, HUGE_SIZE)) && map_huge_page(vma, entry)))
        return 0;
    entry = table_entry(space, address, 0, true);
    if (!entry)
        return -ENOMEM;

    bool was_mapped = *entry;
    int error = was_mapped
                    ? 0
                    : (vma->object ? fault_object : fault_anonymous)(vma, entry, address, access);

    if (error || access != FAULT_WRITE || *entry & PTE_WRITE)
        return error;
    return make_writable(vma, entry, address, was_mapped);
}

struct page *space_page(struct space *space, u64 address, enum fault_access access)
{
    pte needed = PTE_PRESENT | (access == FAULT_WRITE ? PTE_WRITE : 0);

    if (address >= USER_END)
        return error_pointer(-EFAULT);
    pte entry = table_lookup(space, address);

    if ((entry & needed) != needed) {
        int error = space_fault(space, address, access);

        if (error)
            return error_pointer(error);
        entry = table_lookup(space, address);
    }
    return page_at(pte_address(entry));
}

int space_populate(struct space *space, u64 start, u64 end, enum fault_access access)
{
    for (; start < end; start += PAGE_SIZE) {
        long error = memory_is_short() ? -ENOMEM : pointer_error(space_page(space, start, access));

        if (error)
            return (int)error;
    }
    return 0;
}

int vma_populate(const struct vma *vma)
{
    bool private_data = (vma->flags & (VMA_WRITE | VMA_SHARED)) == VMA_WRITE;

    if (!(vma->flags & VMA_ACCESS))
        return 0;
    return space_populate(vma->space, vma->start, vma->end,
                          private_data ? FAULT_WRITE : FAULT_READ);
}

long space_transfer(struct space *space, u64 address, struct iter *iter, size_t length, bool write)
{
    size_t done = 0;

    while (done < length && iter->remaining) {
        size_t offset = (address + done) % PAGE_SIZE,
               piece = MIN(length - done, PAGE_SIZE - offset);
        struct page *page = space_page(space, address + done, write ? FAULT_WRITE : FAULT_READ);
        long moved = pointer_error(page) == -ENOMEM ? -ENOMEM : -EFAULT;

        if (!pointer_error(page)) {
            /* A fault on the other side could drop it. */
            char *bytes = (char *)page_data(page_get(page)) + offset;

            moved = write ? iter_copy_in(bytes, iter, piece) : iter_copy_out(iter, bytes, piece);
            page_put(page);
        }
        if (moved < 0)
            return done ? (long)done : moved;
        done += moved;
    }
    return (long)done;
}
