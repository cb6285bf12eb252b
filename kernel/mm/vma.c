/* Making, cutting, joining and removing mappings, and the counts that follow them. */
#include "kernel/mm/mapping.h"
#include "kernel/task/task.h"

static bool is_data(unsigned flags)
{
    return (flags & (VMA_WRITE | VMA_SHARED | VMA_GROWS_DOWN)) == VMA_WRITE;
}

static bool is_shared_writer(const struct vma *vma)
{
    return vma->flags & VMA_SHARED && vma->flags & VMA_MAY_WRITE;
}

static void count(const struct vma *vma, long sign)
{
    struct space *space = vma->space;
    long pages = sign * (long)vma_pages(vma);

    space->mapped_pages += pages;
    space->data_pages += is_data(vma->flags) ? pages : 0;
    space->locked_pages += vma->flags & VMA_LOCKED ? pages : 0;
}

bool space_may_grow(const struct space *space, size_t pages, unsigned flags)
{
    return space->mapped_pages + pages <= current_limit(RLIMIT_AS) / PAGE_SIZE &&
           (!is_data(flags) || space->data_pages + pages <= current_limit(RLIMIT_DATA) / PAGE_SIZE);
}

static struct vma *vma_alloc(const struct vma *model)
{
    struct vma *vma =
        model->space->mapping_count < SPACE_MAX_MAPPINGS ? kmalloc(sizeof *vma) : NULL;

    if (vma)
        *vma = *model;
    return vma;
}

static void vma_link(struct vma *vma)
{
    mapped_file_get(vma->file);
    if (vma->object) {
        LIST_INSERT_HEAD(&vma->object->mappings, vma, object_link);
        vma->object->mapping_count++;
        vma->object->shared_writers += is_shared_writer(vma);
    }
    vma->space->mapping_count++;
    count(vma, 1);
    tree_insert(vma);
}

struct vma *vma_add(const struct vma *model)
{
    struct vma *vma = vma_alloc(model);

    if (vma)
        vma_link(vma);
    return vma;
}

void vma_remove(struct vma *vma)
{
    struct vm_object *object = vma->object;

    tree_remove(vma);
    count(vma, -1);
    vma->space->mapping_count--;
    if (object) {
        LIST_REMOVE(vma, object_link);
        object->mapping_count--;
        if (is_shared_writer(vma) && !--object->shared_writers && object->ops->end_writing)
            object->ops->end_writing(object);
    }
    mapped_file_put(vma->file);
    kfree(vma);
}

void vma_resize(struct vma *vma, u64 start, u64 end)
{
    count(vma, -1);
    vma->first_index += (i64)(start - vma->start) / (i64)PAGE_SIZE;
    vma->start = start;
    vma->end = end;
    count(vma, 1);
    tree_resized(vma);
}

void vma_set_flags(struct vma *vma, unsigned flags)
{
    count(vma, -1);
    vma->flags = flags;
    count(vma, 1);
}

int vma_split_at(struct space *space, u64 address)
{
    struct vma *lower = vma_at(space, address);

    if (!lower || lower->start == address)
        return 0;
    struct vma *upper = vma_alloc(lower);

    if (!upper)
        return -ENOMEM;
    upper->first_index = vma_index(lower, address);
    upper->start = address;
    vma_resize(lower, lower->start, address);
    vma_link(upper);
    return 0;
}

static bool join(struct vma *lower, struct vma *upper)
{
    if (!lower || !upper || lower->end != upper->start || lower->file != upper->file ||
        lower->object != upper->object || (lower->flags ^ upper->flags) & ~VMA_HAS_COPIES ||
        (lower->object && vma_index(lower, lower->end) != upper->first_index))
        return false;
    u64 end = upper->end;

    lower->flags |= upper->flags;
    vma_remove(upper);
    vma_resize(lower, lower->start, end);
    return true;
}

struct vma *vma_merge(struct vma *vma)
{
    struct vma *previous = vma->previous;

    join(vma, vma->next);
    return join(previous, vma) ? previous : vma;
}

struct vma *vma_next_part(struct vma_parts *parts)
{
    if (parts->stop >= parts->end)
        return NULL;
    struct vma *vma = vma_after(parts->space, parts->stop);

    parts->had_hole |= !vma || vma->start > parts->stop;
    if (!vma || vma->start >= parts->end)
        return NULL;
    parts->start = MAX(vma->start, parts->stop);
    parts->stop = MIN(vma->end, parts->end);
    return vma;
}

int vma_change_range(struct space *space, u64 start, u64 end, bool skip_holes, vma_change *change,
                     unsigned argument)
{
    struct vma_parts parts = {space, .stop = start, .end = end};

    while (vma_next_part(&parts) && (skip_holes || !parts.had_hole)) {
        if (vma_split_at(space, parts.start) || vma_split_at(space, parts.stop))
            return -ENOMEM;
        struct vma *vma = vma_at(space, parts.start);
        int error = change(vma, argument);

        vma_merge(vma);
        if (error)
            return error;
    }
    return parts.had_hole ? -ENOMEM : 0;
}

int vma_write_back(struct vma *vma, u64 start, u64 end, bool durable)
{
    if (!is_shared_writer(vma) || !vma->object->ops->write_back)
        return 0;
    return vma->object->ops->write_back(vma->object, vma_index(vma, MAX(start, vma->start)),
                                        vma_index(vma, MIN(end, vma->end)), durable);
}

const char *vma_name(const struct vma *vma)
{
    const struct space *space = vma->space;

    if (vma->object)
        return vma->file ? NULL : vma->first_index ? "[vdso]" : "[vvar]";
    if (vma->start < space->heap_end && vma->end > space->heap_start)
        return "[heap]";
    return vma->start <= space->stack_start && space->stack_start < vma->end ? "[stack]" : NULL;
}
