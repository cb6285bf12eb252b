/* An address space's life. */
#include "kernel/mm/mapping.h"

/* The lower half, which a program's tables cover. */
#define TABLES_END ALIGN_UP(USER_END, HUGE_SIZE)

struct space *space_create(void)
{
    struct space *space = kzalloc(sizeof *space);

    if (space && arch_space_create(&space->head.arch)) {
        kfree(space);
        return NULL;
    }
    if (space)
        space->users = 1;
    return space;
}

void space_put(struct space *space)
{
    if (--space->users)
        return;
    /* No task runs here any more, and a CPU flushes when it loads another space. */
    FOR_EACH_CPU(cpu)
        if (cpu->space == space)
            cpu->space = NULL;
    table_drop(space, 0, TABLES_END, DROP_ALL);
    table_prune(space, 0, TABLES_END);
    while (space->first) {
        vma_write_back(space->first, 0, USER_END, false);
        vma_remove(space->first);
    }
    mapped_file_put(space->executable);
    page_put(page_of(space->head.arch.root));
    kfree(space);
}

static int fork_mapping(const struct vma *vma, struct space *child)
{
    struct vma copy = *vma;

    if (vma->flags & VMA_DONT_FORK)
        return 0;
    copy.space = child;
    copy.flags &= ~VMA_LOCKED;
    if (!vma_add(&copy))
        return -ENOMEM;
    /* An object's own pages are cheaper to fault in again than to copy now. */
    if (vma->flags & VMA_WIPE_ON_FORK || !(vma->flags & VMA_HAS_COPIES))
        return 0;
    return table_fork(vma, child);
}

struct space *space_fork(struct space *parent)
{
    struct space *child = space_create();
    int error = 0;

    if (!child)
        return NULL;
    memcpy(&child->mmap_top, &parent->mmap_top,
           offsetof(struct space, executable) - offsetof(struct space, mmap_top));
    child->executable = mapped_file_get(parent->executable);
    /* Stops the parent's other threads, so that the child gets one moment's memory. */
    cpu_flush_others(parent);
    for (const struct vma *vma = parent->first; vma && !error; vma = vma->next)
        error = fork_mapping(vma, child);
    table_flush(parent, 0, USER_END);
    if (!error)
        return child;
    space_put(child);
    return NULL;
}
