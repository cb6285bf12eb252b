/* Mappings and page tables, for mm/ and mman/. */
#pragma once

#include "kernel/mm/space.h"

/* Linux keeps this much free below a stack. */
#define STACK_GUARD (256 * PAGE_SIZE)

static inline size_t vma_pages(const struct vma *vma)
{
    return (vma->end - vma->start) / PAGE_SIZE;
}

static inline u64 vma_index(const struct vma *vma, u64 address)
{
    return vma->first_index + (address - vma->start) / PAGE_SIZE;
}

/* A struct file starts with its count, and mm/ knows no more of it. Both take NULL. */
static inline struct file *mapped_file_get(struct file *file)
{
    if (file)
        ((struct counted *)file)->references++;
    return file;
}

static inline void mapped_file_put(struct file *file)
{
    if (file)
        counted_put((struct counted *)file);
}

/* tree.c: the mappings in order of address. */

void tree_insert(struct vma *vma);
void tree_remove(struct vma *vma);
/* After `start` or `end` has moved. */
void tree_resized(struct vma *vma);
/* The highest free range of `length` bytes in [low, high), or 0. */
u64 tree_find_gap(struct space *space, u64 length, u64 low, u64 high);

/* vma.c: a mapping's life. */

/* Adds a mapping like `model` to its space, which has room for it. NULL past the limit. */
struct vma *vma_add(const struct vma *model);
/* Removes it, but not its pages. */
void vma_remove(struct vma *vma);
void vma_resize(struct vma *vma, u64 start, u64 end);
void vma_set_flags(struct vma *vma, unsigned flags);
/* Makes `address` a boundary between mappings. 0 or -ENOMEM. */
int vma_split_at(struct space *space, u64 address);
/* Joins it with like neighbours, and gives what now holds its range. */
struct vma *vma_merge(struct vma *vma);

/* A walk through the mapped parts of a range. To begin, set `stop` to where the range starts. */
struct vma_parts {
    struct space *space;
    u64 start, stop; /* Of the present part. */
    u64 end;
    bool had_hole;
};
/* The next part's mapping, or NULL. Mappings may change between calls. */
struct vma *vma_next_part(struct vma_parts *parts);

/*
 * Calls `change` for a mapping that is exactly each part of the range, in order, and stops at the
 * first error. -ENOMEM if there was a hole, at which it stops too unless `skip_holes`.
 */
typedef int vma_change(struct vma *vma, unsigned argument);
int vma_change_range(struct space *space, u64 start, u64 end, bool skip_holes, vma_change *change,
                     unsigned argument);
/* Whether the process's limits allow `pages` more with these flags. */
bool space_may_grow(const struct space *space, size_t pages, unsigned flags);
/* Stores what a shared mapping has changed in the range. */
int vma_write_back(struct vma *vma, u64 start, u64 end, bool durable);

/* fault.c */

/* Faults in a range as far as it can. Returns as space_fault. */
int space_populate(struct space *space, u64 start, u64 end, enum fault_access access);
/* The same for a whole mapping, with the access that it will see. */
int vma_populate(const struct vma *vma);

/* table.c: page tables. Each entry that is not 0 holds a reference to its pages. */

/* The entry for `address` at `level`, or NULL if a table above it is missing and not `create`d. */
pte *table_entry(struct space *space, u64 address, unsigned level, bool create);
/* The entry for the one page at `address`, even within a huge one; or 0. */
pte table_lookup(struct space *space, u64 address);
/* The entry that gives `page` all the access that is safe without a fault. */
pte table_entry_for(const struct vma *vma, struct page *page);
void table_count_resident(struct space *space, long pages);

enum drop_scope {
    DROP_ALL,
    DROP_OBJECT_PAGES, /* Keeps private copies. */
};

/* These flush the TLBs as needed. */
void table_drop(struct space *space, u64 start, u64 end, enum drop_scope scope);
/* Brings the entries into line with the mapping's flags; or with `write_protect`, takes that away.
 */
void table_protect(const struct vma *vma, u64 start, u64 end, bool write_protect);
/* 0, or -ENOMEM with nothing moved. */
int table_move(struct space *space, u64 from, u64 to, u64 length);
/* Frees the tables that map nothing outside an empty range. */
void table_prune(struct space *space, u64 start, u64 end);

/* Shares the mapping's pages with `child` until one writes. The caller flushes. 0 or -ENOMEM. */
int table_fork(const struct vma *vma, struct space *child);
void table_flush(struct space *space, u64 start, u64 end);
