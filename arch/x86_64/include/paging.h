/* The format of page tables. Level 0 maps pages, and an entry at level 1 can map a huge page. */
#pragma once

#include "kernel/base/base.h"

typedef u64 pte;

#define TABLE_LEVELS 4
#define TABLE_SHIFT 9
#define TABLE_ENTRIES (1U << TABLE_SHIFT)

#define PTE_PRESENT BIT(0)
#define PTE_WRITE BIT(1)
#define PTE_USER BIT(2)
#define PTE_ACCESSED BIT(5)
#define PTE_DIRTY BIT(6)
#define PTE_HUGE BIT(7)
#define PTE_GLOBAL BIT(8)
#define PTE_NO_EXEC BIT(63)
#define PTE_ADDRESS 0x000ffffffffff000UL

/* Accessed and dirty are set from the start, so that the processor never writes an entry. */
#define PTE_BASE (PTE_PRESENT | PTE_ACCESSED | PTE_DIRTY)

static inline pte pte_for_table(u64 physical)
{
    return physical | PTE_BASE | PTE_WRITE | PTE_USER;
}

/* An entry that allows no access is not present, but is not 0: it still holds its page. */
static inline pte pte_for_page(u64 physical, bool read, bool write, bool execute)
{
    return physical | PTE_ACCESSED | PTE_DIRTY | PTE_USER | (read ? PTE_PRESENT : 0) |
           (write ? PTE_WRITE : 0) | (execute ? 0 : PTE_NO_EXEC);
}

static inline u64 pte_address(pte entry)
{
    return entry & PTE_ADDRESS;
}
