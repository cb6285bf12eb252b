/* The pages of something that can be mapped: a cached host file, a tmpfs file, shared memory. */
#pragma once

#include "kernel/base/page.h"
#include "kernel/lib/radix.h"

struct vm_object;

/* None may sleep. */
struct vm_object_ops {
    /*
     * Makes the absent page `index` present, and may read ahead. -ENOMEM means memory is short; any
     * other error, such as being past the end, is a SIGBUS. It can run during any user copy.
     */
    int (*fill)(struct vm_object *object, u64 index);
    /* Optional. `shared_writers` is about to leave 0. An error fails the mmap. */
    int (*begin_writing)(struct vm_object *object);
    /* Optional. `shared_writers` is back at 0. */
    void (*end_writing)(struct vm_object *object);
    /* Optional. Stores PAGE_DIRTY pages in [first, end): for msync (`durable`), munmap and exit. */
    int (*write_back)(struct vm_object *object, u64 first, u64 end, bool durable);
};

/* Zero it and set `ops`. A mapping holds the struct file that it came from, which keeps this alive.
 */
struct vm_object {
    const struct vm_object_ops *ops;
    struct radix pages; /* Present pages get mapped without `fill`: keep none past the end. */
    size_t page_count;
    LIST_HEAD(, vma) mappings;
    unsigned mapping_count;
    unsigned
        shared_writers; /* Shared mappings that are writable, or that mprotect could make so. */
    bool write_sealed;  /* New shared mappings can never be writable. */
};

static inline struct page *vm_object_find(const struct vm_object *object, u64 index)
{
    return radix_get(&object->pages, index);
}

/* Takes over the caller's reference, even when it gives -ENOMEM. `index` must be absent. */
int vm_object_insert(struct vm_object *object, u64 index, struct page *page);

/*
 * Unmaps and drops the pages in [first, end). `truncating` also drops programs' private copies of
 * them. Whoever uses a page across this, or across a sleep, holds a reference of its own.
 */
void vm_object_drop(struct vm_object *object, u64 first, u64 end, bool truncating);

/* Makes the next store through any mapping of [first, end) set PAGE_DIRTY again. */
void vm_object_write_protect(struct vm_object *object, u64 first, u64 end);
