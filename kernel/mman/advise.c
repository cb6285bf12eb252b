/* Calls about the pages of a range: madvise, msync, mincore, and copying between processes. */
#include "kernel/fs/process.h"
#include "kernel/mman/mman.h"
#include "kernel/task/syscall.h"

typedef int part_action(struct vma *vma, u64 start, u64 end, int argument);

/* As vma_change_range, for what leaves the mappings themselves alone. The action may sleep. */
static int for_each_part(u64 start, u64 end, part_action *action, int argument)
{
    struct vma_parts parts = {current->space, .stop = start, .end = end};

    for (struct vma *vma; (vma = vma_next_part(&parts));) {
        int error = action(vma, parts.start, parts.stop, argument);

        if (error)
            return error;
    }
    return parts.had_hole ? -ENOMEM : 0;
}

static int advise_flags(struct vma *vma, unsigned advice)
{
    static const struct {
        u16 set, clear;
    } effects[] = {
        [MADV_DONTFORK] = {VMA_DONT_FORK, 0},      [MADV_DOFORK] = {0, VMA_DONT_FORK},
        [MADV_HUGEPAGE] = {VMA_HUGE, VMA_NO_HUGE}, [MADV_NOHUGEPAGE] = {VMA_NO_HUGE, VMA_HUGE},
        [MADV_WIPEONFORK] = {VMA_WIPE_ON_FORK, 0}, [MADV_KEEPONFORK] = {0, VMA_WIPE_ON_FORK},
    };

    if (advice == MADV_WIPEONFORK && vma->object)
        return -EINVAL;
    vma_set_flags(vma, (vma->flags & ~effects[advice].clear) | effects[advice].set);
    return 0;
}

static int advise_pages(struct vma *vma, u64 start, u64 end, int advice)
{
    struct file *file;
    int error;

    switch (advice) {
    case MADV_FREE:
    case MADV_DONTNEED:
    case MADV_DONTNEED_LOCKED:
        if ((vma->flags & VMA_LOCKED && advice != MADV_DONTNEED_LOCKED) ||
            (vma->object && advice == MADV_FREE))
            return -EINVAL;
        table_drop(vma->space, start, end, DROP_ALL);
        return 0;
    case MADV_REMOVE:
        if (vma->flags & VMA_LOCKED || !vma->file)
            return -EINVAL;
        if (!(vma->flags & VMA_SHARED) || !(vma->flags & VMA_MAY_WRITE))
            return -EACCES;
        file = file_get(vma->file);
        error = file_punch_hole(file, vma_index(vma, start) * PAGE_SIZE, end - start);
        file_put(file);
        return error;
    case MADV_POPULATE_READ:
    case MADV_POPULATE_WRITE:
        error = space_populate(vma->space, start, end,
                               advice == MADV_POPULATE_READ ? FAULT_READ : FAULT_WRITE);
        return error == -EACCES ? -EINVAL : error == -ENXIO ? -EFAULT : error;
    default:
        return 0;
    }
}

SYSCALL(madvise, void *, address, size_t, length, int, advice)
{
    u64 start = (u64)address, end = start + ALIGN_UP(length, PAGE_SIZE);

    if (start % PAGE_SIZE || end < start || (length && end == start))
        return -EINVAL;
    switch (advice) {
    case MADV_DONTFORK:
    case MADV_DOFORK:
    case MADV_HUGEPAGE:
    case MADV_NOHUGEPAGE:
    case MADV_WIPEONFORK:
    case MADV_KEEPONFORK:
        return vma_change_range(current->space, start, end, true, advise_flags, advice);
    case MADV_NORMAL ... MADV_DONTNEED:
    case MADV_FREE:
    case MADV_REMOVE:
    case MADV_DONTDUMP:
    case MADV_DODUMP:
    case MADV_COLD ... MADV_DONTNEED_LOCKED:
        return for_each_part(start, end, advise_pages, advice);
    default:
        return -EINVAL;
    }
}

static int sync_part(struct vma *vma, u64 start, u64 end, int flags)
{
    if (flags & MS_INVALIDATE && vma->flags & VMA_LOCKED)
        return -EBUSY;
    return vma_write_back(vma, start, end, flags & MS_SYNC);
}

SYSCALL(msync, void *, address, size_t, length, int, flags)
{
    u64 start = (u64)address, end = start + ALIGN_UP(length, PAGE_SIZE);

    if (start % PAGE_SIZE || flags & ~(MS_ASYNC | MS_INVALIDATE | MS_SYNC) ||
        (flags & MS_ASYNC && flags & MS_SYNC))
        return -EINVAL;
    return end < start ? -ENOMEM : for_each_part(start, end, sync_part, flags);
}

SYSCALL(mincore, void *, address, size_t, length, u8 *, residency)
{
    struct space *space = current->space;
    u64 at = (u64)address;

    if (at % PAGE_SIZE)
        return -EINVAL;
    if (!user_range_ok(address, length))
        return -ENOMEM;
    for (u64 end = at + length; at < end; at += PAGE_SIZE, residency++) {
        const struct vma *vma = vma_at(space, at);

        if (!vma)
            return -ENOMEM;
        if (put_user(residency,
                     table_lookup(space, at) ||
                         (vma->object && vm_object_find(vma->object, vma_index(vma, at)))))
            return -EFAULT;
    }
    return 0;
}

static long transfer_with(struct space *space, struct iter *local, struct iter *remote, bool write)
{
    long done = 0;

    for (size_t piece; local->remaining && (piece = iter_contiguous(remote));) {
        long moved = space_transfer(space, (u64)remote->base, local, piece, write);

        if (moved < 0)
            return done ? done : moved;
        done += moved;
        iter_advance(remote, moved);
    }
    return done;
}

static long process_transfer(int pid, const struct iovec *local_buffers, size_t local_count,
                             const struct iovec *remote_buffers, size_t remote_count, bool write)
{
    const struct task *task = task_find(pid);
    struct iovec_copy local_copy, remote_copy;
    struct iter local, remote;

    if (!task || !task->space)
        return -ESRCH;
    if (!task_may_inspect(task))
        return -EPERM;
    long result = iter_import(&local, &local_copy, local_buffers, local_count);

    if (result)
        return result;
    result = iter_import(&remote, &remote_copy, remote_buffers, remote_count);
    if (!result) {
        result = transfer_with(task->space, &local, &remote, write);
        iovec_copy_free(&remote_copy);
    }
    iovec_copy_free(&local_copy);
    return result;
}

SYSCALL(process_vm_readv, int, pid, const struct iovec *, local, size_t, local_count,
        const struct iovec *, remote, size_t, remote_count, u64, flags)
{
    return flags ? -EINVAL : process_transfer(pid, local, local_count, remote, remote_count, false);
}

SYSCALL(process_vm_writev, int, pid, const struct iovec *, local, size_t, local_count,
        const struct iovec *, remote, size_t, remote_count, u64, flags)
{
    return flags ? -EINVAL : process_transfer(pid, local, local_count, remote, remote_count, true);
}
