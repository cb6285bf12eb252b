/* Changing what a range allows, and locking it: with no swap, that only faults it in. */
#include "kernel/fs/process.h"
#include "kernel/mman/mman.h"
#include "kernel/task/syscall.h"

static int protect(struct vma *vma, unsigned access)
{
    unsigned flags = (vma->flags & ~VMA_ACCESS) | access;

    if ((access & VMA_WRITE && !(vma->flags & VMA_MAY_WRITE)) ||
        (access & VMA_EXEC && vma->file && !file_may_map_executable(vma->file)))
        return -EACCES;
    if (access & ~vma->flags & VMA_WRITE && !(flags & VMA_SHARED) &&
        vma->space->data_pages + vma_pages(vma) > current_limit(RLIMIT_DATA) / PAGE_SIZE)
        return -ENOMEM;
    if (flags != vma->flags) {
        vma_set_flags(vma, flags);
        table_protect(vma, vma->start, vma->end, false);
    }
    return 0;
}

SYSCALL(mprotect, void *, address, size_t, length, int, protection)
{
    u64 start = (u64)address, end = start + ALIGN_UP(length, PAGE_SIZE);

    if (start % PAGE_SIZE || protection & ~(VMA_ACCESS | PROT_SEM | PROT_GROWSDOWN))
        return -EINVAL;
    if (!length)
        return 0;
    if (end <= start)
        return -ENOMEM;
    if (protection & PROT_GROWSDOWN) {
        const struct vma *stack = vma_after(current->space, start);

        if (!stack || stack->start >= end)
            return -ENOMEM;
        if (!(stack->flags & VMA_GROWS_DOWN))
            return -EINVAL;
        start = stack->start;
    }
    return vma_change_range(current->space, start, end, false, protect, protection & VMA_ACCESS);
}

enum locking {
    UNLOCK,
    LOCK_NOW,
    LOCK_ON_FAULT,
};

bool space_may_lock(size_t pages)
{
    return pages <= current_limit(RLIMIT_MEMLOCK) / PAGE_SIZE || capable(CAP_IPC_LOCK);
}

static int check_locking(size_t pages)
{
    if (!space_may_lock(1) && !current_limit(RLIMIT_MEMLOCK))
        return -EPERM;
    return space_may_lock(pages) ? 0 : -ENOMEM;
}

static int set_locking(struct vma *vma, unsigned locking)
{
    vma_set_flags(vma, locking == UNLOCK ? vma->flags & ~VMA_LOCKED : vma->flags | VMA_LOCKED);
    return locking == LOCK_NOW && vma_populate(vma) ? -ENOMEM : 0;
}

static int lock_range(u64 address, size_t length, enum locking locking)
{
    struct space *space = current->space;
    u64 start = ALIGN_DOWN(address, PAGE_SIZE), end = ALIGN_UP(address + length, PAGE_SIZE);
    size_t pages = space->locked_pages + (end - start) / PAGE_SIZE;

    if (end < start)
        return -EINVAL;
    for (const struct vma *vma = vma_after(space, start); vma && vma->start < end; vma = vma->next)
        if (vma->flags & VMA_LOCKED)
            pages -= (MIN(vma->end, end) - MAX(vma->start, start)) / PAGE_SIZE;
    int error = locking == UNLOCK ? 0 : check_locking(pages);

    return error ? error : vma_change_range(space, start, end, false, set_locking, locking);
}

SYSCALL(mlock2, void *, address, size_t, length, int, flags)
{
    if (flags & ~MLOCK_ONFAULT)
        return -EINVAL;
    return lock_range((u64)address, length, flags ? LOCK_ON_FAULT : LOCK_NOW);
}

SYSCALL(mlock, void *, address, size_t, length)
{
    return sys_mlock2(address, length, 0);
}

SYSCALL(munlock, void *, address, size_t, length)
{
    return lock_range((u64)address, length, UNLOCK);
}

SYSCALL(mlockall, int, flags)
{
    struct space *space = current->space;

    if (flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) || !(flags & ~MCL_ONFAULT))
        return -EINVAL;
    int error = check_locking(flags & MCL_CURRENT ? space->mapped_pages : 0);

    if (error)
        return error;
    space->future_flags = flags & MCL_FUTURE ? VMA_LOCKED : 0;
    if (flags & MCL_CURRENT)
        FOR_EACH_VMA(vma, space)
            set_locking(vma, flags & MCL_ONFAULT ? LOCK_ON_FAULT : LOCK_NOW);
    return 0;
}

SYSCALL(munlockall, void)
{
    current->space->future_flags = 0;
    FOR_EACH_VMA(vma, current->space)
        set_locking(vma, UNLOCK);
    return 0;
}
