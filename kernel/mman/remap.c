/* mremap. */
#include "kernel/mman/mman.h"
#include "kernel/task/syscall.h"

static bool can_grow_in_place(const struct vma *vma, u64 old_end, u64 growth)
{
    return old_end == vma->end && growth <= (vma->next ? vma->next->start : USER_END) - vma->end;
}

static long move_mapping(struct space *space, u64 from, u64 old_size, u64 to, u64 new_size,
                         bool keep_old)
{
    struct vma model = *vma_at(space, from);

    model.first_index = vma_index(&model, from);
    model.start = to;
    model.end = to + new_size;
    /* Splitting first means that nothing can fail once pages have moved. */
    if (vma_split_at(space, from) || vma_split_at(space, from + old_size))
        return -ENOMEM;
    struct vma *moved = vma_add(&model);

    if (!moved)
        return -ENOMEM;
    if (table_move(space, from, to, old_size)) {
        space_unmap(space, to, new_size);
        return -ENOMEM;
    }
    if (old_size && !keep_old)
        space_unmap(space, from, old_size);
    vma_merge(moved);
    return (long)to;
}

static int check_growth(const struct vma *vma, u64 address, u64 old_size, u64 growth)
{
    if (!old_size && !(vma->flags & VMA_SHARED))
        return -EINVAL;
    if (old_size > vma->end - address || (growth && vma->object && !vma->file))
        return -EFAULT;
    if (vma->flags & VMA_LOCKED && !space_may_lock(vma->space->locked_pages + growth / PAGE_SIZE))
        return -EAGAIN;
    return space_may_grow(vma->space, growth / PAGE_SIZE, vma->flags) ? 0 : -ENOMEM;
}

SYSCALL(mremap, void *, old_address, size_t, old_size, size_t, new_size, int, flags, void *,
        new_address)
{
    struct space *space = current->space;
    u64 from = (u64)old_address, to = (u64)new_address;
    bool must_move = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP);
    int error = 0;

    old_size = ALIGN_UP(old_size, PAGE_SIZE);
    new_size = ALIGN_UP(new_size, PAGE_SIZE);
    if (flags & ~(MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP) || from % PAGE_SIZE ||
        !new_size || new_size > USER_END || (must_move && !(flags & MREMAP_MAYMOVE)) ||
        (flags & MREMAP_DONTUNMAP && old_size != new_size))
        return -EINVAL;
    if (!vma_at(space, from))
        return -EFAULT;
    if (flags & MREMAP_FIXED) {
        if (to < from + old_size && from < to + new_size)
            return -EINVAL;
        error = to < SPACE_LOWEST ? -EPERM : space_unmap(space, to, new_size);
    }
    if (!error && new_size < old_size)
        error = space_unmap(space, from + new_size, old_size - new_size);
    old_size = MIN(old_size, new_size);
    if (error || (old_size == new_size && !must_move))
        return error ? error : (long)from;

    struct vma *vma = vma_at(space, from);

    error = vma ? check_growth(vma, from, old_size, new_size - old_size) : -EFAULT;
    if (error)
        return error;
    if (!must_move && can_grow_in_place(vma, from + old_size, new_size - old_size)) {
        vma_resize(vma, vma->start, from + new_size);
        vma_merge(vma);
        return (long)from;
    }
    if (!(flags & MREMAP_FIXED))
        to = flags & MREMAP_MAYMOVE ? space_find_room(space, 0, new_size) : 0;
    return to ? move_mapping(space, from, old_size, to, new_size, flags & MREMAP_DONTUNMAP)
              : -ENOMEM;
}
