/* Fills in the boot information from Multiboot2's. */
#include "arch/x86_64/cpu.h"

#include <multiboot2.h>

/* The tags follow their total size and a reserved word. */
#define FIRST_TAG 8
#define ROOT_POINTER_SIZE 36
/* From here to the kernel's image is RAM that nothing uses, and more of it than lies below. */
#define LOW_MEMORY_END BIT(20)

_Noreturn void multiboot2_main(u64 information);

static void add_memory_map(struct boot_info *boot, const struct multiboot_tag_mmap *map)
{
    for (size_t offset = sizeof *map; offset < map->size; offset += map->entry_size) {
        const struct multiboot_mmap_entry *entry = (const void *)((const char *)map + offset);

        if (entry->type == MULTIBOOT_MEMORY_AVAILABLE)
            boot_add_ram(boot, entry->addr, entry->len);
    }
}

static void add_module(struct boot_info *boot, const struct multiboot_tag_module *module)
{
    if (!strcmp(module->cmdline, "cmdline")) {
        boot_set_command_line(boot, physical_to_virtual(module->mod_start),
                              module->mod_end - module->mod_start);
        return;
    }
    boot->module = (struct memory_range){module->mod_start, module->mod_end};
    boot->module_count++;
}

static void add_root_pointer(struct boot_info *boot, const struct multiboot_tag *tag)
{
    static char copy[ROOT_POINTER_SIZE];

    memcpy(copy, tag + 1, MIN(tag->size - sizeof *tag, sizeof copy));
    boot->firmware_tables = virtual_to_physical(copy);
}

static void add_tag(struct boot_info *boot, const struct multiboot_tag *tag)
{
    switch (tag->type) {
    case MULTIBOOT_TAG_TYPE_CMDLINE:
        if (!*boot->command_line)
            boot_set_command_line(boot, (const char *)(tag + 1), tag->size - sizeof *tag);
        break;
    case MULTIBOOT_TAG_TYPE_MODULE:
        add_module(boot, (const void *)tag);
        break;
    case MULTIBOOT_TAG_TYPE_MMAP:
        add_memory_map(boot, (const void *)tag);
        break;
    case MULTIBOOT_TAG_TYPE_ACPI_OLD:
    case MULTIBOOT_TAG_TYPE_ACPI_NEW:
        if (!boot->firmware_tables || tag->type == MULTIBOOT_TAG_TYPE_ACPI_NEW)
            add_root_pointer(boot, tag);
        break;
    default:
        break;
    }
}

/* Under UEFI, GRUB can put a small module where the other CPUs are to start. */
static void move_from_low_memory(struct memory_range *module)
{
    u64 size = module->end - module->start;

    if (module->start >= LOW_MEMORY_END)
        return;
    memcpy(physical_to_virtual(LOW_MEMORY_END), physical_to_virtual(module->start), size);
    *module = (struct memory_range){LOW_MEMORY_END, LOW_MEMORY_END + size};
}

void multiboot2_main(u64 information)
{
    static struct boot_info boot;
    const struct multiboot_tag *tag = physical_to_virtual(information + FIRST_TAG);

    for (; tag->type != MULTIBOOT_TAG_TYPE_END;
         tag = (const void *)((const char *)tag + ALIGN_UP(tag->size, MULTIBOOT_TAG_ALIGN)))
        add_tag(&boot, tag);
    move_from_low_memory(&boot.module);
    arch_main(&boot);
}
