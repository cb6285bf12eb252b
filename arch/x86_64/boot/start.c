/* Bringing up the CPUs, whichever entry the kernel came by. */
#include "arch/x86_64/cpu.h"
#include "hypercall/hostcall.h"
#include "kernel/base/platform.h"
#include "kernel/main.h"
#include "kernel/task/task.h"

#define APIC_IDS 256

extern const char image_end[], trampoline_start[], trampoline_end[];

struct cpu **secondary_stacks[APIC_IDS];
bool arch_is_emulated;

static void cpu_set_up(struct cpu *cpu)
{
    CR_WRITE(4, cpu_features.cr4);
    descriptors_load(cpu);
    fpu_enable();
}

void arch_main(struct boot_info *boot)
{
    boot->image_end = virtual_to_physical(image_end);
    platform_attach(boot);
    features_detect();
    cpu_set_up(&cpus[0]);
    kernel_main(boot);
}

void arch_init(const struct boot_info *boot)
{
    arch_is_emulated |= host_flag(HC_BOOT_EMULATED);
    /* An emulator runs string instructions a byte at a time. */
    copy_by_string &= !arch_is_emulated;
    FOR_EACH_CPU(cpu)
        cpu->arch.apic_id = cpu->id;
    memcpy(physical_to_virtual(TRAMPOLINE_ADDRESS), trampoline_start,
           trampoline_end - trampoline_start);
    paging_init(boot);
    apic_enable();
}

int arch_start_cpu(struct cpu *cpu)
{
    struct cpu **stack_top = (struct cpu **)cpu->idle->arch.registers;
    int error = descriptors_alloc(cpu);

    if (error)
        return error;
    *stack_top = cpu;
    secondary_stacks[cpu->arch.apic_id] = stack_top;
    apic_start_cpu(cpu->arch.apic_id, TRAMPOLINE_ADDRESS);
    return 0;
}

void secondary_main(struct cpu *cpu)
{
    arch_space_load(NULL);
    cpu_set_up(cpu);
    apic_enable();
    kernel_lock();
    sched_run_idle();
}

void arch_stop_machine(void)
{
    static const u16 no_table[5];

    __asm__ volatile("lidt %0; ud2" ::"m"(no_table));
    __builtin_unreachable();
}
