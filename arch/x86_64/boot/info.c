/* Filling in struct boot_info. The UEFI loader links this too. */
#include "kernel/base/boot_info.h"

#include "layout.h"

void boot_add_ram(struct boot_info *boot, u64 start, u64 size)
{
    struct memory_range added = {start, MIN(start + size, DIRECT_MAP_SIZE)};
    unsigned kept = 0;

    if (added.start >= added.end)
        return;
    for (unsigned i = 0; i < boot->ram_count; i++) {
        struct memory_range range = boot->ram[i];

        if (range.end < added.start || range.start > added.end)
            boot->ram[kept++] = range;
        else
            added = (struct memory_range){MIN(range.start, added.start), MAX(range.end, added.end)};
    }
    if (kept == BOOT_MAX_RANGES)
        return;
    boot->ram_count = kept + 1;
    for (; kept && boot->ram[kept - 1].start > added.start; kept--)
        boot->ram[kept] = boot->ram[kept - 1];
    boot->ram[kept] = added;
}

void boot_set_command_line(struct boot_info *boot, const char *text, size_t length)
{
    length = MIN(length, sizeof boot->command_line - 1);
    memcpy(boot->command_line, text, length);
    boot->command_line[length] = '\0';
}
