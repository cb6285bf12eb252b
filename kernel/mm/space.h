/* Address spaces, and the mappings in them. Nothing here sleeps. */
#pragma once

#include "kernel/mm/object.h"
#include "kernel/sched/sched.h"

#include <linux/mman.h>

struct file;
struct iter;

/* Mappings in one address space. */
#define SPACE_MAX_MAPPINGS 1048576
#define SPACE_LOWEST 0x10000UL
#define AUXV_WORDS 48

enum vma_flag {
    VMA_READ = PROT_READ,
    VMA_WRITE = PROT_WRITE,
    VMA_EXEC = PROT_EXEC,
    VMA_ACCESS = VMA_READ | VMA_WRITE | VMA_EXEC,
    VMA_SHARED = 0x8,
    VMA_MAY_WRITE = 0x10,
    VMA_GROWS_DOWN = 0x20,
    VMA_LOCKED = 0x40,
    VMA_DONT_FORK = 0x80,
    VMA_WIPE_ON_FORK = 0x100,
    VMA_HUGE = 0x200,
    VMA_NO_HUGE = 0x400,
    VMA_HAS_COPIES = 0x800, /* May hold pages that are in no object. */
};

struct vma {
    u64 start, end;
    unsigned flags;
    struct space *space;
    struct file *file;        /* NULL for private anonymous memory and the vDSO. */
    struct vm_object *object; /* NULL for private anonymous memory. */
    u64 first_index;          /* The object's page at `start`. */
    LIST_ENTRY(vma) object_link;

    RB_ENTRY(vma) node;
    struct vma *previous, *next;
    u64 widest_gap; /* Before any mapping in this subtree. */
};

struct space {
    struct space_head head;
    unsigned users;
    RB_HEAD(vma_tree, vma) tree;
    struct vma *first;
    struct vma *recent; /* The last one found. */
    size_t mapping_count;
    size_t mapped_pages, data_pages, locked_pages;
    size_t resident_pages;
    unsigned future_flags; /* From mlockall. */

    /* From here to `executable`: the program's layout, which fork copies. */
    u64 mmap_top;
    u64 code_start, code_end, data_start, data_end;
    u64 heap_start, heap_end;
    u64 stack_start;
    u64 arguments_start, arguments_end, environment_end;
    u64 vdso;
    u64 auxv[AUXV_WORDS];
    struct file *executable;
};

#define FOR_EACH_VMA(vma, space) for (struct vma *vma = (space)->first; vma; vma = vma->next)

/* NULL when memory is short. */
struct space *space_create(void);
struct space *space_fork(struct space *parent);
void space_put(struct space *space);

static inline struct space *space_get(struct space *space)
{
    space->users++;
    return space;
}

/* The first mapping that ends after `address`. */
struct vma *vma_after(struct space *space, u64 address);
/* The mapping that holds `address`. */
struct vma *vma_at(struct space *space, u64 address);
/* "[heap]", "[stack]", "[vdso]", "[vvar]" or NULL. */
const char *vma_name(const struct vma *vma);

/* In pages. */
struct vma_usage {
    size_t resident, anonymous, shared, dirty, huge;
};
struct vma_usage vma_measure(const struct vma *vma);

enum fault_access {
    FAULT_READ = VMA_READ,
    FAULT_WRITE = VMA_WRITE,
    FAULT_EXEC = VMA_EXEC,
};

/* 0; -EFAULT: not mapped; -EACCES: not allowed; -ENOMEM; any other error: SIGBUS. */
int space_fault(struct space *space, u64 address, enum fault_access access);
/* The page at `address`, faulted in and with no new reference, or an error pointer. */
struct page *space_page(struct space *space, u64 address, enum fault_access access);
/* Moves bytes between `iter` and any address space. Returns as iter_copy_out. */
long space_transfer(struct space *space, u64 address, struct iter *iter, size_t length, bool write);
