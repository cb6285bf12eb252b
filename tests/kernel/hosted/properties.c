/* Usage: properties allocator|radix|mappings SEED STEPS. Random operations, checked against models.
 */
#include "tests/kernel/hosted/machine.h"

#include "kernel/mm/mapping.h"
#include "kernel/task/syscall.h"

#define BASE BIT(30)
#define WINDOW_PAGES (3 * HUGE_PAGES)
#define CALL(name, ...) call(&syscall_##name, (u64[SYSCALL_MAX_ARGS]){__VA_ARGS__})

extern const struct syscall syscall_mmap, syscall_munmap, syscall_mprotect, syscall_madvise,
    syscall_mremap;

struct model_page {
    bool mapped;
    int access;
    u64 value;
};

struct model {
    struct space *space;
    struct model_page pages[WINDOW_PAGES];
};

static u64 state;

static u64 draw(u64 range)
{
    state = state * 6364136223846793005UL + 1442695040888963407UL;
    return (state >> 16) % range;
}

/* Blocks never overlap, keep their contents, and all come back. */
static void check_allocator(long steps)
{
    static struct {
        u8 *bytes;
        size_t size;
    } held[1024];

    for (long step = 0; step < steps + (long)ARRAY_SIZE(held); step++) {
        size_t slot = step < steps ? draw(ARRAY_SIZE(held)) : step - steps;

        for (size_t i = 0; i < held[slot].size; i += 13)
            ASSERT(held[slot].bytes[i] == (u8)slot);
        kfree(held[slot].bytes);
        held[slot].size = step < steps ? 1 + draw(BIT(draw(50) ? draw(14) : draw(22))) : 0;
        held[slot].bytes = held[slot].size ? kmalloc(held[slot].size) : NULL;
        ASSERT(!held[slot].size || (held[slot].bytes && (u64)held[slot].bytes % 16 == 0));
        if (held[slot].size)
            memset(held[slot].bytes, (u8)slot, held[slot].size);
    }
    ASSERT(!machine_pages_used());

    size_t chunks = 0;

    while (block_alloc(HUGE_ORDER, false))
        chunks++;
    /* Freed blocks have joined up again, except around the slabs that are kept. */
    ASSERT(chunks + memory_usage.slab >= memory_usage.total / HUGE_PAGES);
}

static void check_radix(long steps)
{
    static u64 keys[512];
    static bool present[ARRAY_SIZE(keys)];
    struct radix radix = {0};

    for (size_t i = 1; i < ARRAY_SIZE(keys); i++)
        keys[i] = keys[i - 1] + 1 + (draw(4) ? 0 : draw(BIT(i / 11)) << i / 52);
    keys[ARRAY_SIZE(keys) - 1] = UINT64_MAX;
    for (long step = 0; step < steps; step++) {
        size_t i = draw(draw(2) ? ARRAY_SIZE(keys) : 70), next = i;
        u64 index = keys[i];

        while (next < ARRAY_SIZE(keys) && !present[next])
            next++;
        ASSERT(radix_next(&radix, &index) == (next < ARRAY_SIZE(keys) ? &keys[next] : NULL));
        ASSERT(next == ARRAY_SIZE(keys) || index == keys[next]);
        ASSERT(radix_get(&radix, keys[i]) == (present[i] ? &keys[i] : NULL));
        ASSERT(present[i] ? radix_remove(&radix, keys[i]) == &keys[i]
                          : !radix_set(&radix, keys[i], &keys[i]));
        present[i] = !present[i];
    }
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
        radix_remove(&radix, keys[i]);
    ASSERT(!machine_pages_used());
}

static long call(const struct syscall *syscall, const u64 *a)
{
    return syscall->call(&(struct registers){
        .rdi = a[0], .rsi = a[1], .rdx = a[2], .r10 = a[3], .r8 = a[4], .r9 = a[5]});
}

static u64 address_of(size_t page)
{
    return BASE + page * PAGE_SIZE;
}

static void touch(struct model *model, size_t first, size_t count, bool write)
{
    for (size_t i = first; i < first + count; i++) {
        struct model_page *expected = &model->pages[i];
        struct page *page =
            space_page(model->space, address_of(i), write ? FAULT_WRITE : FAULT_READ);
        bool allowed = expected->access & (write ? PROT_WRITE : VMA_ACCESS);

        ASSERT(pointer_error(page) == (!expected->mapped ? -EFAULT : allowed ? 0 : -EACCES));
        if (pointer_error(page))
            continue;
        ASSERT(*(u64 *)page_data(page) == expected->value);
        if (write)
            *(u64 *)page_data(page) = expected->value = draw(UINT32_MAX) + 1;
    }
}

static void check_gap_search(struct model *model, size_t count)
{
    size_t run = 0, i = WINDOW_PAGES, mapped = 0, resident = 0;

    while (run < count && i)
        run = model->pages[--i].mapped ? 0 : run + 1;
    ASSERT(tree_find_gap(model->space, count * PAGE_SIZE, BASE, address_of(WINDOW_PAGES)) ==
           (run == count ? address_of(i) : 0));
    for (i = 0; i < WINDOW_PAGES; i++)
        mapped += model->pages[i].mapped;
    FOR_EACH_VMA(vma, model->space)
        resident += vma_measure(vma).resident;
    ASSERT(model->space->mapped_pages == mapped && model->space->resident_pages == resident);
}

static void move_pages(struct model *model, size_t from, size_t count)
{
    const struct vma *vma = vma_at(model->space, address_of(from));
    size_t to = draw(WINDOW_PAGES - count + 1);

    if (!vma || vma->end < address_of(from + count) || (to < from + count && from < to + count))
        return;
    ASSERT(CALL(mremap, address_of(from), count * PAGE_SIZE, count * PAGE_SIZE,
                MREMAP_MAYMOVE | MREMAP_FIXED, address_of(to)) == address_of(to));
    memcpy(model->pages + to, model->pages + from, count * sizeof *model->pages);
    memset(model->pages + from, 0, count * sizeof *model->pages);
}

static void change_mappings(struct model *model, size_t first, size_t count)
{
    static const int accesses[] = {PROT_NONE, PROT_READ, PROT_READ | PROT_WRITE,
                                   PROT_READ | PROT_WRITE};
    struct model_page *pages = model->pages + first;
    u64 start = address_of(first), length = count * PAGE_SIZE;
    int access = accesses[draw(ARRAY_SIZE(accesses))];
    size_t unbroken = 0;

    while (unbroken < count && pages[unbroken].mapped)
        unbroken++;
    long partial = unbroken < count ? -ENOMEM : 0;

    switch (draw(6)) {
    case 0:
        ASSERT(CALL(mmap, start, length, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED) == start);
        for (size_t i = 0; i < count; i++)
            pages[i] = (struct model_page){true, access, 0};
        break;
    case 1:
        ASSERT(!CALL(munmap, start, length));
        memset(pages, 0, count * sizeof *pages);
        break;
    case 2:
        ASSERT(CALL(mprotect, start, length, access) == partial);
        for (size_t i = 0; i < unbroken; i++)
            pages[i].access = access;
        break;
    case 3:
        ASSERT(CALL(madvise, start, length, MADV_DONTNEED) == partial);
        for (size_t i = 0; i < count; i++)
            pages[i].value = 0;
        break;
    case 4:
        ASSERT(CALL(madvise, start, length, MADV_HUGEPAGE) == partial);
        break;
    default:
        move_pages(model, first, count);
    }
}

/* Chance alone seldom leaves room for one. */
static void map_huge_pages(struct model *model)
{
    u64 length = WINDOW_PAGES * PAGE_SIZE;

    ASSERT(CALL(mmap, BASE, length, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED) == BASE);
    ASSERT(!CALL(madvise, BASE, length, MADV_HUGEPAGE));
    for (size_t i = 0; i < WINDOW_PAGES; i++)
        model->pages[i] = (struct model_page){true, PROT_READ | PROT_WRITE, 0};
    touch(model, 0, WINDOW_PAGES, true);
    ASSERT(vma_measure(model->space->first).huge == WINDOW_PAGES);
}

/* Two address spaces, one forked from the other now and then, each hold what their models say. */
static void check_mappings(long steps)
{
    static struct model models[2];

    models[0].space = space_create();
    models[1].space = space_create();
    for (long step = 0; step < steps; step++) {
        size_t side = draw(2), count = 1 + draw(draw(4) ? 16 : WINDOW_PAGES),
               first = draw(WINDOW_PAGES - count + 1);
        struct model *model = &models[side];

        current->space = model->space;
        if (step % 500 == 0) {
            map_huge_pages(model);
        } else if (!draw(100)) {
            space_put(models[!side].space);
            models[!side] = *model;
            models[!side].space = space_fork(model->space);
        } else if (draw(2)) {
            change_mappings(model, first, count);
        } else {
            touch(model, first, count, draw(3));
            check_gap_search(model, count);
        }
    }
    space_put(models[0].space);
    space_put(models[1].space);
    /* The page of zeros stays. */
    ASSERT(machine_pages_used() == 1);
}

int main(int argc, char **argv)
{
    ASSERT(argc == 4);
    long steps = strtol(argv[3], NULL, 10);

    state = strtoul(argv[2], NULL, 10);
    machine_start();
    if (!strcmp(argv[1], "allocator"))
        check_allocator(steps);
    else if (!strcmp(argv[1], "radix"))
        check_radix(steps);
    else
        check_mappings(steps);
    return 0;
}
