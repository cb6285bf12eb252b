/* Fills in the boot information from PVH's. */
#include "arch/x86_64/cpu.h"
#include "hypercall/abi.h"

#include <xen/arch-x86/hvm/start_info.h>

_Noreturn void pvh_main(u64 start_info);

void pvh_main(u64 start_info)
{
    static struct boot_info boot;
    const struct hvm_start_info *info = physical_to_virtual(start_info);
    const struct hvm_memmap_table_entry *map = physical_to_virtual(info->memmap_paddr);

    for (u32 i = 0; i < info->memmap_entries; i++)
        if (map[i].type == XEN_HVM_MEMMAP_TYPE_RAM)
            boot_add_ram(&boot, map[i].addr, map[i].size);
    if (info->cmdline_paddr)
        strlcpy(boot.command_line, physical_to_virtual(info->cmdline_paddr),
                sizeof boot.command_line);
    if (info->nr_modules) {
        const struct hvm_modlist_entry *module = physical_to_virtual(info->modlist_paddr);

        boot.module = (struct memory_range){module->paddr, module->paddr + module->size};
    }
    boot.module_count = info->nr_modules;
    boot.firmware_tables = info->rsdp_paddr;
    boot.has_broker = !strcmp(boot.command_line, HC_COMMAND_LINE);
    arch_main(&boot);
}
