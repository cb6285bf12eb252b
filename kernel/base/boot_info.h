/* All that a boot entry learns. The UEFI loader fills this in too. */
#pragma once

#include "kernel/base/base.h"

#define BOOT_MAX_RANGES 128
#define BOOT_COMMAND_LINE_SIZE 4096

struct memory_range {
    u64 start, end;
};

struct boot_info {
    struct memory_range ram[BOOT_MAX_RANGES]; /* In order of address. */
    unsigned ram_count;
    u64 image_end;              /* Everything below belongs to the kernel's image or to firmware. */
    struct memory_range module; /* Empty if there is none. */
    unsigned module_count;
    u64 firmware_tables; /* ACPI's root pointer, or 0. */
    u8 seed[32];         /* The firmware's random bytes, or zeros. */
    bool has_broker;
    unsigned cpu_count;                        /* From the platform's `attach`. */
    char command_line[BOOT_COMMAND_LINE_SIZE]; /* If it is full, it may have been cut. */
};

/* Adds RAM, in any order. */
void boot_add_ram(struct boot_info *boot, u64 start, u64 size);
/* Takes text that need not end in NUL. */
void boot_set_command_line(struct boot_info *boot, const char *text, size_t length);
