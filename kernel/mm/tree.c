/* The mappings of an address space: a list in order, and a tree that also knows the gaps. */
#include "kernel/mm/mapping.h"

static u64 gap_start(const struct vma *vma)
{
    return vma->previous ? vma->previous->end : 0;
}

static u64 widest_gap(const struct vma *subtree)
{
    return subtree ? subtree->widest_gap : 0;
}

static void update_gap(struct vma *vma)
{
    u64 below = MAX(widest_gap(RB_LEFT(vma, node)), widest_gap(RB_RIGHT(vma, node)));

    vma->widest_gap = MAX(vma->start - gap_start(vma), below);
}

static void update_gaps(struct vma *vma)
{
    for (; vma; vma = RB_PARENT(vma, node))
        update_gap(vma);
}

static int compare(const struct vma *a, const struct vma *b)
{
    return a->start < b->start ? -1 : a->start > b->start;
}

/* That suffices for rotations. What an insertion or removal changes above them is our business. */
#undef RB_AUGMENT
#define RB_AUGMENT(vma) update_gap(vma)
RB_GENERATE_STATIC(vma_tree, vma, node, compare)

struct vma *vma_after(struct space *space, u64 address)
{
    struct vma *found = space->recent;

    if (found && found->start <= address && address < found->end)
        return found;
    found = NULL;
    for (struct vma *vma = RB_ROOT(&space->tree); vma;) {
        if (vma->end <= address) {
            vma = RB_RIGHT(vma, node);
            continue;
        }
        found = vma;
        if (vma->start <= address)
            break;
        vma = RB_LEFT(vma, node);
    }
    space->recent = found;
    return found;
}

struct vma *vma_at(struct space *space, u64 address)
{
    struct vma *vma = vma_after(space, address);

    return vma && vma->start <= address ? vma : NULL;
}

void tree_resized(struct vma *vma)
{
    update_gaps(vma);
    update_gaps(vma->next);
}

void tree_insert(struct vma *vma)
{
    struct space *space = vma->space;

    vma->next = vma_after(space, vma->start);
    vma->previous = vma->next ? vma->next->previous : RB_MAX(vma_tree, &space->tree);
    *(vma->previous ? &vma->previous->next : &space->first) = vma;
    if (vma->next)
        vma->next->previous = vma;
    vma->widest_gap = 0;
    RB_INSERT(vma_tree, &space->tree, vma);
    tree_resized(vma);
}

void tree_remove(struct vma *vma)
{
    struct space *space = vma->space;
    struct vma *parent = RB_PARENT(vma, node);

    RB_REMOVE(vma_tree, &space->tree, vma);
    update_gaps(parent);
    *(vma->previous ? &vma->previous->next : &space->first) = vma->next;
    if (vma->next)
        vma->next->previous = vma->previous;
    update_gaps(vma->next);
    space->recent = NULL;
}

static u64 fit(u64 start, u64 end, u64 length, u64 low, u64 high)
{
    start = MAX(start, low);
    end = MIN(end, high);
    return end > start && end - start >= length ? end - length : 0;
}

static u64 search(const struct vma *vma, u64 length, u64 low, u64 high)
{
    if (widest_gap(vma) < length)
        return 0;
    u64 guard = vma->flags & VMA_GROWS_DOWN ? MIN(STACK_GUARD, vma->start) : 0;
    u64 found = vma->end < high ? search(RB_RIGHT(vma, node), length, low, high) : 0;

    if (!found)
        found = fit(gap_start(vma), vma->start - guard, length, low, high);
    if (!found && vma->start > low)
        found = search(RB_LEFT(vma, node), length, low, high);
    return found;
}

u64 tree_find_gap(struct space *space, u64 length, u64 low, u64 high)
{
    const struct vma *last = RB_MAX(vma_tree, &space->tree);
    u64 found = fit(last ? last->end : 0, high, length, low, high);

    return found ? found : search(RB_ROOT(&space->tree), length, low, high);
}
