/*
 * Programs' page tables. A huge page is always private, anonymous and unshared, and is split
 * before anything happens to a part of it.
 *
 * Pages may be freed before the TLBs are flushed: nothing can take them while we hold the lock.
 */
#include "kernel/mm/mapping.h"
#include "kernel/sched/sched.h"

#define TOP_LEVEL (TABLE_LEVELS - 1)
/* Past this many pages it is cheaper to forget them all. */
#define FLUSH_SINGLY 32

/* Visits each entry in a range that is not 0. */
struct walk {
    /* Given a run of level-0 entries, some of which may be 0. */
    int (*pages)(struct walk *walk, pte *entry, u64 address, u64 end);
    /* Optional: without it, or for a part of one, a huge page is split. */
    void (*huge)(struct walk *walk, pte *entry, u64 address);
    struct space *space;
    const struct vma *vma;
    struct memory_range stale; /* Covers what the TLBs may hold wrongly; empty at first. */
    union {
        enum drop_scope scope;
        bool write_protect;
        u64 distance;
        struct vma_usage *usage;
    };
};

/* In order of address. */
static void mark_stale(struct walk *walk, u64 start, u64 end)
{
    if (!walk->stale.end)
        walk->stale.start = start;
    walk->stale.end = end;
}

static u64 level_size(unsigned level)
{
    return PAGE_SIZE << (level * TABLE_SHIFT);
}

static pte *entry_in(pte *table, u64 address, unsigned level)
{
    return table + (address >> (PAGE_SHIFT + level * TABLE_SHIFT)) % TABLE_ENTRIES;
}

static pte *table_below(pte entry)
{
    return physical_to_virtual(pte_address(entry));
}

static struct page *page_in(pte entry)
{
    return page_at(pte_address(entry));
}

static void split_huge(pte *entry)
{
    struct page *table = page_in(*entry)->spare_table;
    pte *small = page_data(table);

    for (size_t i = 0; i < TABLE_ENTRIES; i++)
        small[i] = (*entry & ~PTE_HUGE) + i * PAGE_SIZE;
    *entry = pte_for_table(page_physical(table));
}

pte *table_entry(struct space *space, u64 address, unsigned level, bool create)
{
    pte *entry = entry_in(space->head.arch.root, address, TOP_LEVEL);

    for (unsigned above = TOP_LEVEL; above > level; above--) {
        if (!*entry) {
            struct page *table = create ? page_alloc_zeroed() : NULL;

            if (!table)
                return NULL;
            *entry = pte_for_table(page_physical(table));
        } else if (*entry & PTE_HUGE) {
            split_huge(entry);
        }
        entry = entry_in(table_below(*entry), address, above - 1);
    }
    return entry;
}

pte table_lookup(struct space *space, u64 address)
{
    const pte *directory = table_entry(space, address, 1, false);

    if (!directory || !*directory)
        return 0;
    if (*directory & PTE_HUGE)
        return (*directory & ~PTE_HUGE) + ALIGN_DOWN(address % HUGE_SIZE, PAGE_SIZE);
    return *entry_in(table_below(*directory), address, 0);
}

static int walk_table(struct walk *walk, pte *table, unsigned level, u64 address, u64 end)
{
    pte *entry = entry_in(table, address, level);

    if (!level)
        return walk->pages(walk, entry, address, end);
    for (u64 size = level_size(level), stop; address < end; address = stop, entry++) {
        stop = MIN(ALIGN_DOWN(address, size) + size, end);
        if (!*entry)
            continue;
        if (*entry & PTE_HUGE) {
            if (walk->huge && stop - address == size) {
                walk->huge(walk, entry, address);
                continue;
            }
            split_huge(entry);
        }
        int error = walk_table(walk, table_below(*entry), level - 1, address, stop);

        if (error)
            return error;
    }
    return 0;
}

static int walk_range(struct walk *walk, struct space *space, u64 start, u64 end)
{
    int error = walk_table(walk, space->head.arch.root, TOP_LEVEL, start, end);

    if (walk->stale.end)
        table_flush(space, walk->stale.start, walk->stale.end);
    return error;
}

void table_flush(struct space *space, u64 start, u64 end)
{
    cpu_flush_others(space);
    if (this_cpu()->space != space)
        return;
    if (end - start > FLUSH_SINGLY * PAGE_SIZE) {
        arch_space_load(&space->head.arch);
        return;
    }
    for (; start < end; start += PAGE_SIZE)
        arch_flush_page(start);
}

void table_count_resident(struct space *space, long pages)
{
    space->resident_pages += pages;
    space->head.peak_resident_pages = MAX(space->head.peak_resident_pages, space->resident_pages);
}

pte table_entry_for(const struct vma *vma, struct page *page)
{
    bool write = vma->flags & VMA_WRITE;

    if (vma->flags & VMA_SHARED)
        write = write && (page->flags & PAGE_DIRTY || !vma->object->ops->write_back);
    else
        write = write && !(page->flags & PAGE_IN_OBJECT) && page->references - page->pins == 1;
    if (vma->flags & VMA_EXEC)
        page->flags |= PAGE_HELD_CODE;
    return pte_for_page(page_physical(page), vma->flags & VMA_ACCESS, write, vma->flags & VMA_EXEC);
}

static int drop_pages(struct walk *walk, pte *entry, u64 address, u64 end)
{
    size_t dropped = 0;

    for (; address < end; address += PAGE_SIZE, entry++) {
        if (!*entry || (walk->scope != DROP_ALL && !(page_in(*entry)->flags & PAGE_IN_OBJECT)))
            continue;
        struct page *page = page_in(*entry);

        *entry = 0;
        page_put(page);
        dropped++;
        mark_stale(walk, address, address + PAGE_SIZE);
    }
    walk->space->resident_pages -= dropped;
    return 0;
}

static void drop_huge(struct walk *walk, pte *entry, u64 address)
{
    struct page *first = page_in(*entry);

    *entry = 0;
    page_put(first->spare_table);
    huge_put(first);
    walk->space->resident_pages -= HUGE_PAGES;
    mark_stale(walk, address, address + HUGE_SIZE);
}

void table_drop(struct space *space, u64 start, u64 end, enum drop_scope scope)
{
    struct walk walk = {drop_pages, drop_huge, .space = space, .scope = scope};

    walk_range(&walk, space, start, end);
}

static int protect_pages(struct walk *walk, pte *entry, u64 address, u64 end)
{
    for (; address < end; address += PAGE_SIZE, entry++) {
        if (!*entry)
            continue;
        pte wanted =
            walk->write_protect ? *entry & ~PTE_WRITE : table_entry_for(walk->vma, page_in(*entry));

        if (*entry & PTE_PRESENT && wanted != *entry)
            mark_stale(walk, address, address + PAGE_SIZE);
        *entry = wanted;
    }
    return 0;
}

void table_protect(const struct vma *vma, u64 start, u64 end, bool write_protect)
{
    struct walk walk = {protect_pages, .vma = vma, .write_protect = write_protect};

    walk_range(&walk, vma->space, start, end);
}

static int fork_pages(struct walk *walk, pte *entry, u64 address, u64 end)
{
    pte *copy = table_entry(walk->space, address, 0, true);
    long count = 0;

    if (!copy)
        return -ENOMEM;
    for (; address < end; address += PAGE_SIZE, entry++, copy++) {
        if (!*entry)
            continue;
        struct page *page = page_in(*entry);

        if (likely(!page->pins || page->flags & PAGE_IN_OBJECT)) {
            *entry &= ~PTE_WRITE;
            *copy = *entry;
            page_get(page);
        } else {
            /* The host is filling this very page for the parent, which must therefore keep it. */
            struct page *own = page_alloc();

            if (!own)
                break;
            memcpy(page_data(own), page_data(page), PAGE_SIZE);
            *copy = table_entry_for(walk->vma, own);
        }
        count++;
    }
    table_count_resident(walk->space, count);
    return address < end ? -ENOMEM : 0;
}

int table_fork(const struct vma *vma, struct space *child)
{
    struct walk walk = {fork_pages, .space = child, .vma = vma};

    return walk_range(&walk, vma->space, vma->start, vma->end);
}

static int prepare_move(struct walk *walk, pte *entry, u64 address, u64 end)
{
    /* One table's worth lands in at most two. */
    return table_entry(walk->space, address + walk->distance, 0, true) &&
                   table_entry(walk->space, end - PAGE_SIZE + walk->distance, 0, true)
               ? 0
               : -ENOMEM;
}

static int move_pages(struct walk *walk, pte *entry, u64 address, u64 end)
{
    mark_stale(walk, address, end);
    for (pte *to = NULL; address < end; address += PAGE_SIZE, entry++, to++) {
        if (!to || (address + walk->distance) % HUGE_SIZE == 0)
            to = table_entry(walk->space, address + walk->distance, 0, false);
        *to = *entry;
        *entry = 0;
    }
    return 0;
}

int table_move(struct space *space, u64 from, u64 to, u64 length)
{
    struct walk walk = {prepare_move, .space = space, .distance = to - from};
    int error = walk_range(&walk, space, from, from + length);

    walk.pages = move_pages;
    return error ? error : walk_range(&walk, space, from, from + length);
}

static bool prune_table(pte *table, unsigned level, u64 address, u64 end)
{
    pte *entry = entry_in(table, address, level);
    bool freed = false;

    for (u64 size = level_size(level), stop; address < end; address = stop, entry++) {
        stop = MIN(ALIGN_DOWN(address, size) + size, end);
        if (!*entry)
            continue;
        if (level > 1)
            freed |= prune_table(table_below(*entry), level - 1, address, stop);
        if (stop - address == size) {
            struct page *below = page_in(*entry);

            *entry = 0;
            page_put(below);
            freed = true;
        }
    }
    return freed;
}

void table_prune(struct space *space, u64 start, u64 end)
{
    /* Flushing any page also drops the processor's cached upper entries. */
    if (prune_table(space->head.arch.root, TOP_LEVEL, start, end))
        table_flush(space, start, start + PAGE_SIZE);
}

static int measure_pages(struct walk *walk, pte *entry, u64 address, u64 end)
{
    for (; address < end; address += PAGE_SIZE, entry++) {
        if (!*entry)
            continue;
        const struct page *page = page_in(*entry);
        bool anonymous = !(page->flags & PAGE_IN_OBJECT);

        walk->usage->resident++;
        walk->usage->anonymous += anonymous;
        walk->usage->shared += page->references - page->pins > (anonymous ? 1 : 2);
        walk->usage->dirty += anonymous || page->flags & PAGE_DIRTY;
    }
    return 0;
}

static void measure_huge(struct walk *walk, pte *entry, u64 address)
{
    walk->usage->resident += HUGE_PAGES;
    walk->usage->anonymous += HUGE_PAGES;
    walk->usage->dirty += HUGE_PAGES;
    walk->usage->huge += HUGE_PAGES;
}

struct vma_usage vma_measure(const struct vma *vma)
{
    struct vma_usage usage = {0};
    struct walk walk = {measure_pages, measure_huge, .usage = &usage};

    walk_range(&walk, vma->space, vma->start, vma->end);
    return usage;
}
