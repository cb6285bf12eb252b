/* The kernel's own page tables, and loading a program's. */
#include "arch/x86_64/cpu.h"
#include "kernel/base/page.h"

#define GIGABYTE BIT(30)
#define BOOT_MAPPED (4 * GIGABYTE)
#define DIRECT_MAP_SLOT (TABLE_ENTRIES / 2)
#define KERNEL_PAGE (PTE_BASE | PTE_GLOBAL)
#define KERNEL_DATA (KERNEL_PAGE | PTE_WRITE | PTE_NO_EXEC)

/* From long_mode.S. Other CPUs start by `boot_root`, which also maps all this at address 0. */
extern pte direct_map_table[TABLE_ENTRIES], boot_directories[BOOT_MAPPED / HUGE_SIZE];
extern const char image_start[], rodata_start[], data_start[];

static _Alignas(PAGE_SIZE) pte kernel_root[TABLE_ENTRIES];
static _Alignas(PAGE_SIZE) pte first_pages[2][TABLE_ENTRIES];

static pte kernel_table(const pte *table)
{
    return virtual_to_physical(table) | PTE_BASE | PTE_WRITE;
}

static pte protection_of(u64 physical)
{
    const char *address = physical_to_virtual(physical);

    if (physical == TRAMPOLINE_ADDRESS || (address >= image_start && address < rodata_start))
        return KERNEL_PAGE;
    return address >= rodata_start && address < data_start ? KERNEL_PAGE | PTE_NO_EXEC
                                                           : KERNEL_DATA;
}

static void map_huge_pages(pte *entries, u64 start, u64 end)
{
    for (u64 address = start; address < end; address += HUGE_SIZE)
        *entries++ = address | KERNEL_DATA | PTE_HUGE;
}

void paging_init(const struct boot_info *boot)
{
    const size_t fine = ARRAY_SIZE(first_pages);

    for (size_t table = 0; table < fine; table++) {
        for (size_t i = 0; i < TABLE_ENTRIES; i++) {
            u64 physical = table * HUGE_SIZE + i * PAGE_SIZE;

            first_pages[table][i] = physical | protection_of(physical);
        }
        boot_directories[table] = kernel_table(first_pages[table]);
    }
    map_huge_pages(boot_directories + fine, fine * HUGE_SIZE, BOOT_MAPPED);

    for (u64 start = BOOT_MAPPED; start < boot->ram[boot->ram_count - 1].end; start += GIGABYTE) {
        struct page *directory = page_alloc();

        ASSERT(directory);
        map_huge_pages(page_data(directory), start, start + GIGABYTE);
        direct_map_table[start / GIGABYTE] = kernel_table(page_data(directory));
    }
    kernel_root[DIRECT_MAP_SLOT] = kernel_table(direct_map_table);
    arch_space_load(NULL);
}

int arch_space_create(struct arch_space *space)
{
    struct page *root = page_alloc_zeroed();

    if (!root)
        return -ENOMEM;
    space->root = page_data(root);
    space->root[DIRECT_MAP_SLOT] = kernel_root[DIRECT_MAP_SLOT];
    return 0;
}

void arch_space_load(const struct arch_space *space)
{
    CR_WRITE(3, virtual_to_physical(space ? space->root : kernel_root));
}

void arch_flush_page(u64 address)
{
    __asm__ volatile("invlpg (%0)" ::"r"(address) : "memory");
}
