/*
 * The page allocator: a buddy system whose largest block is the chunk that can go back to the host.
 * It takes a new chunk only when the old ones are full, so memory costs the host nothing until
 * used.
 */
#include "kernel/base/page.h"

#define MIN_RESERVE (1024 * 1024 / PAGE_SIZE)
#define MAX_RESERVE (16 * MIN_RESERVE)
/* What the boot code has mapped. */
#define EARLY_MEMORY_END BIT(32)

struct page *page_array;
struct memory_usage memory_usage;
bool memory_wants_relief;
unsigned memory_failures;
struct memory_lender memory_lender;

static LIST_HEAD(page_list, page) free_blocks[HUGE_ORDER + 1], aging_chunks, released_chunks;
/* Chunks whose struct pages are not set up yet. */
static struct memory_range unused[BOOT_MAX_RANGES + 2];
static unsigned unused_count;

struct page *chunk_aged(void)
{
    return LIST_FIRST(&aging_chunks);
}

void chunk_mark_released(struct page *chunk)
{
    LIST_REMOVE(chunk, link);
    chunk->flags |= PAGE_UNTOUCHED;
    LIST_INSERT_HEAD(&released_chunks, chunk, link);
}

bool chunks_begin_aging(void)
{
    LIST_SWAP(&aging_chunks, &free_blocks[HUGE_ORDER], page, link);
    return chunk_aged();
}

static struct page *take_unused_chunk(void)
{
    for (struct memory_range *range = unused; range < unused + unused_count; range++) {
        if (range->start == range->end)
            continue;
        struct page *chunk = page_at(range->start);

        range->start += HUGE_SIZE;
        if (memory_lender.gives_zeros)
            chunk->flags = PAGE_UNTOUCHED;
        else
            memset(chunk, 0, HUGE_PAGES * sizeof *chunk);
        return chunk;
    }
    return NULL;
}

static void add_free_block(struct page *block, unsigned order, unsigned untouched)
{
    block->flags = PAGE_FREE | untouched;
    block->order = order;
    LIST_INSERT_HEAD(&free_blocks[order], block, link);
}

struct page *block_alloc(unsigned order, bool zeroed)
{
    unsigned found = order;

    while (found < HUGE_ORDER && LIST_EMPTY(&free_blocks[found]))
        found++;
    struct page *block = LIST_FIRST(&free_blocks[found]);

    if (!block)
        block = LIST_FIRST(LIST_EMPTY(&aging_chunks) ? &released_chunks : &aging_chunks);
    if (block)
        LIST_REMOVE(block, link);
    else
        block = take_unused_chunk();
    if (unlikely(!block)) {
        memory_wants_relief = true;
        memory_failures++;
        return NULL;
    }
    unsigned untouched = block->flags & PAGE_UNTOUCHED;

    while (found-- > order)
        add_free_block(block + BIT(found), found, untouched);
    block->flags = 0;
    block->order = order;
    block->references = 1;
    block->pins = 0;
    memory_usage.free -= BIT(order);
    if (unlikely(memory_usage.free < 2 * memory_usage.reserve))
        memory_wants_relief = true;
    if (zeroed && !untouched)
        memset(page_data(block), 0, PAGE_SIZE << order);
    return block;
}

void block_free(struct page *block, unsigned order)
{
    memory_usage.free += BIT(order);
    block->references = 0;
    block->flags = 0;
    for (; order < HUGE_ORDER; order++) {
        struct page *buddy = page_array + ((block - page_array) ^ BIT(order));

        if (!(buddy->flags & PAGE_FREE) || buddy->order != order)
            break;
        LIST_REMOVE(buddy, link);
        buddy->flags = 0;
        block = MIN(block, buddy);
    }
    add_free_block(block, order, 0);
    if (order == HUGE_ORDER && memory_lender.chunk_freed)
        memory_lender.chunk_freed();
}

struct page *page_alloc(void)
{
    return block_alloc(0, false);
}

struct page *page_alloc_zeroed(void)
{
    return block_alloc(0, true);
}

void page_free(struct page *page)
{
    /* An emulator keeps its translation of the old code until the guest itself writes there. */
    if (page->flags & PAGE_HELD_CODE && memory_lender.keeps_translations)
        memset(page_data(page), 0, PAGE_SIZE);
    block_free(page, 0);
}

struct page *huge_alloc(void)
{
    struct page *first = block_alloc(HUGE_ORDER, true);

    for (size_t i = 1; first && i < HUGE_PAGES; i++)
        first[i] = (struct page){.references = 1};
    return first;
}

void huge_put(struct page *first)
{
    size_t plain = 0;

    while (plain < HUGE_PAGES && first[plain].references == 1 && !first[plain].flags)
        plain++;
    if (plain == HUGE_PAGES) {
        block_free(first, HUGE_ORDER);
        return;
    }
    for (size_t i = 0; i < HUGE_PAGES; i++)
        page_put(first + i);
}

void page_add_range(u64 start, u64 end)
{
    start = ALIGN_UP(start, HUGE_SIZE);
    end = ALIGN_DOWN(end, HUGE_SIZE);
    if (start >= end)
        return;
    ASSERT(unused_count < ARRAY_SIZE(unused));
    unused[unused_count++] = (struct memory_range){start, end};
    memory_usage.total += (end - start) / PAGE_SIZE;
    memory_usage.free += (end - start) / PAGE_SIZE;
    memory_usage.reserve = MIN(MAX(memory_usage.total / 64, MIN_RESERVE), MAX_RESERVE);
}

void page_add_scraps(u64 start, u64 end)
{
    for (start = ALIGN_UP(start, PAGE_SIZE); start + PAGE_SIZE <= end;) {
        unsigned order = MIN(__builtin_ctzl(start), 63 - __builtin_clzl(end - start)) - PAGE_SHIFT;

        memory_usage.total += BIT(order);
        block_free(page_at(start), order);
        start += PAGE_SIZE << order;
    }
}

/* The first place above the image, in RAM and clear of the boot module, that has `size` bytes. */
static u64 find_room(const struct boot_info *boot, u64 size)
{
    for (const struct memory_range *ram = boot->ram; ram < boot->ram + boot->ram_count; ram++) {
        u64 start = ALIGN_UP(MAX(ram->start, boot->image_end), PAGE_SIZE);

        if (start < boot->module.end && start + size > boot->module.start)
            start = ALIGN_UP(boot->module.end, PAGE_SIZE);
        if (start + size <= MIN(ram->end, EARLY_MEMORY_END))
            return start;
    }
    panic("too little memory");
}

void page_init(const struct boot_info *boot)
{
    u64 top = boot->ram_count ? boot->ram[boot->ram_count - 1].end : 0;
    u64 array_size = top / PAGE_SIZE * sizeof(struct page), array = find_room(boot, array_size);

    page_array = physical_to_virtual(array);
    for (const struct memory_range *ram = boot->ram; ram < boot->ram + boot->ram_count; ram++) {
        u64 start = MAX(ram->start, array + array_size);

        page_add_range(start, MIN(ram->end, boot->module.start));
        page_add_range(MAX(start, boot->module.end), ram->end);
    }
}
