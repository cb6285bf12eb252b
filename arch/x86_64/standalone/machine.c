/* Taking a PC over from its firmware, and turning it off. */
#include "arch/x86_64/standalone/pc.h"
#include "kernel/base/platform.h"

#define LEGACY_MASK_PORT 0x21
#define LEGACY_SECOND_MASK_PORT 0xa1
#define IO_APIC_WINDOW 4
#define IO_APIC_ROUTE(input) (0x10 + 2 * (input))
#define CPUID_HYPERVISOR BIT(31)

/* long_mode.S has checked for those without which C cannot run. */
static void require_features(void)
{
    static const struct {
        u8 bit;
        char name[5];
    } needed[] = {{4, "tsc"},   {9, "apic"}, {13, "pge"}, {15, "cmov"},
                  {24, "fxsr"}, {25, "sse"}, {26, "sse2"}};
    u32 present = cpuid(1, 0).edx;

    for (size_t i = 0; i < ARRAY_SIZE(needed); i++)
        if (!(present & BIT(needed[i].bit)))
            platform_give_up("the CPU lacks a needed feature: %s", needed[i].name);
}

static bool is_virtual(void)
{
    return cpuid(1, 0).ecx & CPUID_HYPERVISOR;
}

bool hypervisor_is(const char *signature)
{
    struct cpuid leaf = cpuid(LEAF_HYPERVISOR, 0);
    const u32 name[] = {leaf.ebx, leaf.ecx, leaf.edx, 0};

    return is_virtual() && !strcmp((const char *)name, signature);
}

unsigned machine_discover(const struct boot_info *boot)
{
    serial_init();
    acpi_read(boot->firmware_tables);
    require_features();
    /* A BIOS leaves the old interrupt controllers on, with vectors that are exceptions' too. */
    port_write8(LEGACY_MASK_PORT, UINT8_MAX);
    port_write8(LEGACY_SECOND_MASK_PORT, UINT8_MAX);
    arch_is_emulated = hypervisor_is("TCGTCGTCGTCG");
    return pc_layout.cpu_count;
}

void machine_start(void)
{
    FOR_EACH_CPU(cpu)
        cpu->arch.apic_id = pc_layout.apic_ids[cpu->id];
    clocks_calibrate();
    entropy_gather();
}

static void io_apic_write(u32 number, u32 value)
{
    volatile u32 *registers = physical_to_virtual(pc_layout.io_apic);

    registers[0] = number;
    registers[IO_APIC_WINDOW] = value;
}

void interrupt_route(u32 input, enum vector vector)
{
    io_apic_write(IO_APIC_ROUTE(input) + 1, (u32)pc_layout.apic_ids[0] << 24);
    io_apic_write(IO_APIC_ROUTE(input), vector);
}

void machine_power_off(unsigned exit_code)
{
    serial_drain();
    /* The device cannot make QEMU's status 0, and an ordinary power-off does. */
    if (exit_code)
        port_write8(DEBUG_EXIT_PORT, exit_code);
    if (!acpi_power_off())
        arch_stop_machine();
    for (;;)
        __asm__ volatile("hlt");
}
