/* Physical memory. */
#pragma once

#include "kernel/base/machine.h"

#define HUGE_ORDER 9
#define HUGE_PAGES (1UL << HUGE_ORDER)
#define HUGE_SIZE (PAGE_SIZE << HUGE_ORDER)

enum page_flag {
    PAGE_FREE = 1,       /* Heads a free block. */
    PAGE_UNTOUCHED = 2,  /* A free block that is still as the host gave it: zero. */
    PAGE_HELD_CODE = 4,  /* Was mapped executable. */
    PAGE_SLAB = 8,       /* Holds kmalloc's small objects. */
    PAGE_IN_OBJECT = 16, /* Belongs to a vm_object: a private mapping copies before it writes. */
    PAGE_DIRTY = 32, /* Mapped shared and writable since the object's owner last cleared this. */
};

struct page {
    u32 references;
    u8 flags;
    u8 order; /* Of the block that it heads; in a slab, the size class. */
    union {
        u16 objects_used; /* In a slab. */
        u16 pins;         /* Of its references, those of transfers that the host is making. */
    };
    union {
        void *free_objects;       /* In a slab. */
        struct page *spare_table; /* First of a huge mapping: lets it be split without failing. */
    };
    LIST_ENTRY(page) link;
};

extern struct page *page_array;

static inline u64 page_physical(const struct page *page)
{
    return (u64)(page - page_array) << PAGE_SHIFT;
}

static inline struct page *page_at(u64 physical)
{
    return &page_array[physical >> PAGE_SHIFT];
}

static inline void *page_data(const struct page *page)
{
    return physical_to_virtual(page_physical(page));
}

/* The page that holds a kernel address. */
static inline struct page *page_of(const void *data)
{
    return page_at(virtual_to_physical(data));
}

/* One page with one reference, or NULL when memory is short. */
struct page *page_alloc(void);
struct page *page_alloc_zeroed(void);

static inline struct page *page_get(struct page *page)
{
    page->references++;
    return page;
}

void page_free(struct page *page);

static inline void page_put(struct page *page)
{
    if (!--page->references)
        page_free(page);
}

/* 2^order adjacent pages, freed together. */
struct page *block_alloc(unsigned order, bool zeroed);
void block_free(struct page *block, unsigned order);

/* HUGE_PAGES aligned zero pages with a reference each, which may be dropped singly or together. */
struct page *huge_alloc(void);
void huge_put(struct page *first);

/* In pages. */
struct memory_usage {
    size_t total;
    size_t free;
    size_t in_objects; /* File caches, tmpfs and shared memory. */
    size_t slab;
    size_t reserve; /* With less than this free, memory is short. */
};
extern struct memory_usage memory_usage;

/*
 * Whether memory is so short that only the kernel's own needs should be met. Whatever holds data
 * for a program (tmpfs, buffers) and cannot be reclaimed refuses to grow then.
 */
static inline bool memory_is_short(void)
{
    return memory_usage.free < memory_usage.reserve;
}

/* Whether a process must be killed. Until then, calls only fail with ENOMEM or ENOSPC. */
static inline bool memory_is_exhausted(void)
{
    return memory_usage.free < memory_usage.reserve / 2;
}

/* Whether caches should be reclaimed, or a process killed, at the next chance. */
extern bool memory_wants_relief;
/* Counts failed allocations, which can be for want of adjacent pages alone. */
extern unsigned memory_failures;

/* What is known of whoever lends the machine its RAM. Set before page_init; all zero for firmware.
 */
struct memory_lender {
    bool gives_zeros;
    bool keeps_translations; /* An emulator, which does not see what the host writes over code. */
    void (*chunk_freed)(void);
};
extern struct memory_lender memory_lender;

/* Once no chunk is left aged: marks those that are free now, and says whether there are any. */
bool chunks_begin_aging(void);
/* One that has stayed free since then, or NULL. */
struct page *chunk_aged(void);
/* The lender has taken that one back, and will give zeros at the next touch. */
void chunk_mark_released(struct page *chunk);

void page_init(const struct boot_info *boot);
/* Gives the allocator a range that page_init held back. */
void page_add_range(u64 start, u64 end);
/* The same for a part of the first chunk, where the broker has left the struct pages zero. */
void page_add_scraps(u64 start, u64 end);
