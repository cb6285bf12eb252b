/* ACPI's tables: which CPUs there are, where interrupts arrive, and how to power off. */
#include "arch/x86_64/standalone/pc.h"

#define PACKED __attribute__((packed))
/* What the boot code has mapped. */
#define REACHABLE_END BIT(32)
#define USUAL_IO_APIC 0xfec00000
#define BROADCAST_APIC_ID 0xff
#define CPU_ENABLED 1
#define SPACE_MEMORY 0

/* The fields of the PM1 control register, and of the sleep control register that can replace it. */
#define CONTROL_SLEEP(type) ((type) << 10 | BIT(13))
#define REDUCED_SLEEP(type) ((type) << 2 | BIT(5))

#define AML_BYTE_PREFIX 0x0a
/* The name of the soft-off state, then the opcode of a package. */
#define AML_SOFT_OFF "_S5_\x12"

struct root_pointer {
    char signature[8];
    u8 checksum;
    char vendor[6];
    u8 revision;
    u32 narrow_root, length;
    u64 wide_root; /* From revision 2. */
} PACKED;

struct table {
    char signature[4];
    u32 length;
    u8 origin[28];
    u8 body[];
} PACKED;

/* The FADT. An old one ends early. */
struct fixed_table {
    u8 before_definitions[40];
    u32 definitions;
    u8 before_control[20];
    u32 control_port;
    u8 before_wide_definitions[72];
    u64 wide_definitions;
    u8 before_sleep[96];
    u8 sleep_space, sleep_layout[3];
    u64 sleep_address;
} PACKED;

_Static_assert(offsetof(struct fixed_table, sleep_space) == 244, "as in ACPI 5.0");

enum controller_type {
    CONTROLLER_CPU,
    CONTROLLER_IO_APIC,
    CONTROLLER_OVERRIDE,
};

/* An entry of the MADT. */
struct controller {
    u8 type, length;
    union {
        struct {
            u8 number, apic_id;
            u32 flags;
        } PACKED cpu;
        struct {
            u8 id, reserved;
            u32 address, first_input;
        } PACKED io_apic;
        struct {
            u8 bus, irq;
            u32 input;
        } PACKED override;
    };
} PACKED;

/* They follow the local APIC's address and a word of flags. */
#define FIRST_CONTROLLER (sizeof(struct table) + 2 * sizeof(u32))

struct pc_layout pc_layout = {.cpu_count = 1, .io_apic = USUAL_IO_APIC, .serial_input = SERIAL_IRQ};

static struct fixed_table fixed;
static int soft_off_type = -1;

static const struct table *table_at(u64 address)
{
    const struct table *table = physical_to_virtual(address);

    if (!address || address > REACHABLE_END - sizeof *table)
        return NULL;
    return table->length >= sizeof *table && address + table->length <= REACHABLE_END ? table
                                                                                      : NULL;
}

static void add_controller(const struct controller *entry)
{
    struct pc_layout *layout = &pc_layout;

    if (entry->type == CONTROLLER_CPU && entry->cpu.flags & CPU_ENABLED &&
        entry->cpu.apic_id != layout->apic_ids[0] && entry->cpu.apic_id != BROADCAST_APIC_ID &&
        layout->cpu_count < MAX_CPUS)
        layout->apic_ids[layout->cpu_count++] = entry->cpu.apic_id;
    if (entry->type == CONTROLLER_IO_APIC && !entry->io_apic.first_input)
        layout->io_apic = entry->io_apic.address;
    if (entry->type == CONTROLLER_OVERRIDE && entry->override.irq == SERIAL_IRQ)
        layout->serial_input = entry->override.input;
}

static void read_controllers(const struct table *table)
{
    const struct controller *entry;

    for (size_t offset = FIRST_CONTROLLER; offset + 2 <= table->length; offset += entry->length) {
        entry = (const void *)((const u8 *)table + offset);
        if (!entry->length || offset + entry->length > table->length)
            return;
        add_controller(entry);
    }
}

/* The value is the first in a package of constants, so it takes no interpreter to find. */
static int find_soft_off_type(const struct table *definitions)
{
    enum {
        NAME_SIZE = sizeof AML_SOFT_OFF - 1,
        LONGEST_PACKAGE_START = 7,
    };
    const u8 *end = (const u8 *)definitions + definitions->length;

    for (const u8 *at = definitions->body; at + NAME_SIZE + LONGEST_PACKAGE_START <= end; at++) {
        if (memcmp(at, AML_SOFT_OFF, NAME_SIZE))
            continue;
        const u8 *length = at + NAME_SIZE;
        /* The length's top bits count its further bytes. Then comes the number of elements. */
        const u8 *value = length + 1 + (*length >> 6) + 1;

        /* The opcodes for zero and one are 0 and 1. */
        return *value == AML_BYTE_PREFIX ? value[1] : *value;
    }
    return -1;
}

static void read_fixed(const struct table *table)
{
    memcpy(&fixed, table, MIN(table->length, sizeof fixed));

    const struct table *definitions =
        table_at(fixed.wide_definitions ? fixed.wide_definitions : fixed.definitions);

    if (definitions)
        soft_off_type = find_soft_off_type(definitions);
}

void acpi_read(u64 root_pointer)
{
    const struct root_pointer *pointer = physical_to_virtual(root_pointer);

    pc_layout.apic_ids[0] = cpuid(1, 0).ebx >> 24;
    if (!root_pointer || root_pointer > REACHABLE_END - sizeof *pointer)
        return;
    bool wide = pointer->revision >= 2 && pointer->wide_root;
    const struct table *root = table_at(wide ? pointer->wide_root : pointer->narrow_root);
    size_t width = wide ? sizeof(u64) : sizeof(u32);

    for (size_t i = 0; root && i < (root->length - sizeof *root) / width; i++) {
        u64 address = 0;

        memcpy(&address, root->body + i * width, width);
        const struct table *table = table_at(address);

        if (table && !memcmp(table->signature, "APIC", sizeof table->signature))
            read_controllers(table);
        if (table && !memcmp(table->signature, "FACP", sizeof table->signature))
            read_fixed(table);
    }
}

bool acpi_power_off(void)
{
    if (soft_off_type < 0 || !(fixed.control_port || fixed.sleep_address))
        return false;
    if (fixed.control_port)
        port_write16(fixed.control_port, CONTROL_SLEEP(soft_off_type));
    else if (fixed.sleep_space == SPACE_MEMORY)
        *(volatile u8 *)physical_to_virtual(fixed.sleep_address) = REDUCED_SLEEP(soft_off_type);
    else
        port_write8(fixed.sleep_address, REDUCED_SLEEP(soft_off_type));
    return true;
}
