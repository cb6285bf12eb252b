/* The vDSO as something to map: the page of clock data, then the code. */
#include "kernel/base/clock.h"
#include "kernel/mman/mman.h"

static int fill(struct vm_object *object, u64 index)
{
    struct page *page = index ? page_alloc() : page_get(clock_page());

    if (!page)
        return -ENOMEM;
    if (index)
        memcpy(page_data(page), vdso_start + (index - 1) * PAGE_SIZE, PAGE_SIZE);
    return vm_object_insert(object, index, page);
}

int space_map_vdso(struct space *space)
{
    static const struct vm_object_ops ops = {.fill = fill};
    static struct vm_object object = {.ops = &ops};
    u64 size = PAGE_SIZE + (vdso_end - vdso_start), start = space_find_room(space, 0, size);
    struct vma data = {start, start + PAGE_SIZE, VMA_READ, .space = space, .object = &object};
    struct vma code = {data.end,       start + size,      VMA_READ | VMA_EXEC,
                       .space = space, .object = &object, .first_index = 1};

    space->vdso = code.start;
    return start && vma_add(&data) && vma_add(&code) ? 0 : -ENOMEM;
}
