/* Adding and removing mappings: mmap, munmap and brk. */
#include "kernel/fs/process.h"
#include "kernel/mman/mman.h"
#include "kernel/task/syscall.h"

#define KNOWN_FLAGS                                                                          \
    (MAP_TYPE | MAP_FIXED | MAP_ANONYMOUS | MAP_32BIT | MAP_GROWSDOWN | MAP_DENYWRITE |      \
     MAP_EXECUTABLE | MAP_LOCKED | MAP_NORESERVE | MAP_POPULATE | MAP_NONBLOCK | MAP_STACK | \
     MAP_HUGETLB | MAP_FIXED_NOREPLACE)
/* Where MAP_32BIT puts things. */
#define LOW_START BIT(30)
#define LOW_END BIT(31)

static bool range_is_free(struct space *space, u64 start, u64 length)
{
    const struct vma *next = vma_after(space, start);

    return user_range_ok((void *)start, length) && (!next || next->start >= start + length);
}

u64 space_find_room(struct space *space, u64 hint, u64 length)
{
    if (hint >= SPACE_LOWEST && range_is_free(space, hint, length))
        return hint;
    /* As on Linux, whole huge pages are aligned, so that they can be huge. */
    u64 slack = length % HUGE_SIZE ? 0 : HUGE_SIZE - PAGE_SIZE;
    u64 found = tree_find_gap(space, length + slack, SPACE_LOWEST, space->mmap_top);

    if (found)
        return ALIGN_DOWN(found + slack, slack + PAGE_SIZE);
    return tree_find_gap(space, length, SPACE_LOWEST, USER_END);
}

int space_unmap(struct space *space, u64 address, u64 length)
{
    if (address % PAGE_SIZE || !length || !user_range_ok((void *)address, length))
        return -EINVAL;
    u64 end = ALIGN_UP(address + length, PAGE_SIZE);

    if (range_is_free(space, address, end - address))
        return 0;
    if (vma_split_at(space, address) || vma_split_at(space, end))
        return -ENOMEM;
    struct vma *vma = vma_after(space, address);
    u64 gap_start = vma->previous ? vma->previous->end : 0;

    table_drop(space, address, end, DROP_ALL);
    while (vma && vma->start < end) {
        struct vma *next = vma->next;

        vma_write_back(vma, address, end, false);
        vma_remove(vma);
        vma = next;
    }
    /* Only the lowest tables go now. The few above them wait for a large range, or for the end. */
    table_prune(space, MAX(gap_start, ALIGN_DOWN(address, HUGE_SIZE)),
                MIN(vma ? vma->start : USER_END, ALIGN_UP(end, HUGE_SIZE)));
    return 0;
}

static long choose_address(struct space *space, u64 address, u64 length, int flags)
{
    if (!(flags & (MAP_FIXED | MAP_FIXED_NOREPLACE))) {
        address = flags & MAP_32BIT
                      ? tree_find_gap(space, length, LOW_START, LOW_END)
                      : space_find_room(space, ALIGN_DOWN(address, PAGE_SIZE), length);
        return address ? (long)address : -ENOMEM;
    }
    if (!user_range_ok((void *)address, length))
        return -ENOMEM;
    if (address % PAGE_SIZE)
        return -EINVAL;
    if (address < SPACE_LOWEST)
        return -EPERM;
    if (flags & MAP_FIXED_NOREPLACE && !range_is_free(space, address, length))
        return -EEXIST;
    return (long)address;
}

/* Fills in the model's object, and whether it may ever be written. */
static int attach_file(struct vma *model, struct file *file)
{
    bool shared = model->flags & VMA_SHARED;

    if (!file->readable || (shared && model->flags & VMA_WRITE && !file->writable))
        return -EACCES;
    if (model->flags & VMA_EXEC && !file_may_map_executable(file))
        return -EPERM;
    if (!file->ops->mmap)
        return -ENODEV;
    struct vm_object *object = file->ops->mmap(file);

    if (pointer_error(object) || !object)
        return (int)pointer_error(object);
    if (model->flags & VMA_GROWS_DOWN)
        return -EINVAL;
    if (shared && object->write_sealed && model->flags & VMA_WRITE)
        return -EPERM;
    if (shared && (!file->writable || object->write_sealed))
        model->flags &= ~VMA_MAY_WRITE;
    model->file = file;
    model->object = object;
    return 0;
}

/* Replaces whatever is in the model's range. */
static int place(const struct vma *model, int flags)
{
    struct space *space = model->space;
    struct vm_object *object = model->object;
    size_t pages = vma_pages(model), replaced = 0;

    for (const struct vma *old = vma_after(space, model->start); old && old->start < model->end;
         old = old->next)
        replaced += (MIN(old->end, model->end) - MAX(old->start, model->start)) / PAGE_SIZE;
    if (!space_may_grow(space, pages - replaced, model->flags))
        return -ENOMEM;
    /* As Linux's heuristic does, refuse only what could never fit. */
    if (model->flags & VMA_WRITE && !(flags & MAP_NORESERVE) && pages > memory_usage.total &&
        (!(model->flags & VMA_SHARED) || flags & MAP_ANONYMOUS))
        return -ENOMEM;
    int error = space_unmap(space, model->start, model->end - model->start);
    bool first_writer = model->flags & VMA_SHARED && model->flags & VMA_MAY_WRITE &&
                        !object->shared_writers && object->ops->begin_writing;

    if (!error && first_writer)
        error = object->ops->begin_writing(object);
    if (error)
        return error;
    struct vma *vma = vma_add(model);

    if (vma)
        vma_merge(vma);
    else if (first_writer)
        object->ops->end_writing(object);
    return vma ? 0 : -ENOMEM;
}

static int check_request(u64 length, int flags, const struct file *file, u64 offset)
{
    int type = flags & MAP_TYPE;

    if (!length || offset % PAGE_SIZE || !type || type > MAP_SHARED_VALIDATE ||
        (!file && type == MAP_SHARED_VALIDATE) || (type != MAP_PRIVATE && flags & MAP_GROWSDOWN))
        return -EINVAL;
    /* There is no pool of reserved huge pages. */
    if (length > USER_END || flags & MAP_HUGETLB)
        return -ENOMEM;
    if (file && offset > INT64_MAX - ALIGN_UP(length, PAGE_SIZE))
        return -EOVERFLOW;
    return type == MAP_SHARED_VALIDATE && flags & ~KNOWN_FLAGS ? -EOPNOTSUPP : 0;
}

long space_map(struct space *space, u64 address, u64 length, int protection, int flags,
               struct file *file, u64 offset)
{
    long start = check_request(length, flags, file, offset);

    length = ALIGN_UP(length, PAGE_SIZE);
    if (!start)
        start = choose_address(space, address, length, flags);
    if (start < 0)
        return start;
    struct vma model = {
        .start = start,
        .end = start + length,
        .flags = (protection & VMA_ACCESS) | VMA_MAY_WRITE | space->future_flags |
                 ((flags & MAP_TYPE) != MAP_PRIVATE ? VMA_SHARED : 0) |
                 (flags & MAP_GROWSDOWN ? VMA_GROWS_DOWN : 0) |
                 (flags & MAP_LOCKED ? VMA_LOCKED : 0) | (flags & MAP_STACK ? VMA_NO_HUGE : 0),
        .space = space,
        .first_index = file ? offset / PAGE_SIZE : 0,
    };
    struct file *backing = NULL;
    int error = file ? attach_file(&model, file) : 0;

    if (!error && model.flags & VMA_LOCKED &&
        !space_may_lock(space->locked_pages + vma_pages(&model)))
        error = -EAGAIN;
    if (!error && !model.object && model.flags & VMA_SHARED) {
        backing = tmpfs_open_unlinked("dev/zero", length);
        if (pointer_error(backing))
            return pointer_error(backing);
        model.first_index = 0;
        error = attach_file(&model, backing);
    }
    if (!error)
        error = place(&model, flags);
    if (backing)
        file_put(backing);
    if (!error && (flags & MAP_POPULATE || model.flags & VMA_LOCKED))
        vma_populate(&model);
    return error ? error : start;
}

SYSCALL_LIMIT(mmap, "MAP_HUGETLB gives ENOMEM, as with an empty pool");
SYSCALL(mmap, void *, address, size_t, length, int, protection, int, flags, int, fd, u64, offset)
{
    struct file *file = flags & MAP_ANONYMOUS ? NULL : fd_get(fd);

    if (!file && !(flags & MAP_ANONYMOUS))
        return offset % PAGE_SIZE ? -EINVAL : -EBADF;
    long result = space_map(current->space, (u64)address, length, protection, flags, file, offset);

    if (file)
        file_put(file);
    return result;
}

SYSCALL(munmap, void *, address, size_t, length)
{
    return space_unmap(current->space, (u64)address, length);
}

SYSCALL(brk, void *, address)
{
    struct space *space = current->space;
    u64 wanted = (u64)address, old_end = ALIGN_UP(space->heap_end, PAGE_SIZE);
    u64 new_end = ALIGN_UP(wanted, PAGE_SIZE);
    long result = 0;

    if (wanted < space->heap_start || wanted >= USER_END)
        result = -ENOMEM;
    else if (new_end < old_end)
        result = space_unmap(space, new_end, old_end - new_end);
    else if (new_end > old_end)
        result = space_map(space, old_end, new_end - old_end, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, NULL, 0);
    if (result >= 0)
        space->heap_end = wanted;
    return (long)space->heap_end;
}
