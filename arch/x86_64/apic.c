/* The local APIC: the timer, and interrupts between CPUs. */
#include "arch/x86_64/cpu.h"
#include "hypercall/abi.h"

#define APIC_ADDRESS 0xfee00000
#define BASE_X2APIC BIT(10)
#define BASE_ENABLE BIT(11)
#define SOFTWARE_ENABLE BIT(8)
#define TIMER_DIVISOR 16
#define DIVIDE_BY_16 3
#define COMMAND_INIT 0x4500
#define COMMAND_STARTUP 0x4600

enum apic_register {
    APIC_END_OF_INTERRUPT = 0x0b,
    APIC_SPURIOUS = 0x0f,
    APIC_COMMAND = 0x30,
    APIC_DESTINATION = 0x31,
    APIC_TIMER = 0x32,
    APIC_TIMER_START = 0x38,
    APIC_TIMER_COUNT = 0x39,
    APIC_TIMER_DIVIDE = 0x3e,
};

_Static_assert(VECTOR_HOST == HC_VECTOR, "the host's interrupt");

u64 apic_timer_hz = HC_APIC_HZ;

static volatile u32 *in_memory(enum apic_register number)
{
    return physical_to_virtual(APIC_ADDRESS + number * 16UL);
}

static void apic_write(enum apic_register number, u64 value)
{
    if (cpu_features.x2apic)
        msr_write(MSR_X2APIC + number, value);
    else
        *in_memory(number) = value;
}

static void apic_send(u32 apic_id, u32 command)
{
    /* An x2APIC write can overtake the stores that the other CPU is to act on. */
    __asm__ volatile("mfence; lfence" ::: "memory");
    if (!cpu_features.x2apic)
        apic_write(APIC_DESTINATION, apic_id << 24);
    apic_write(APIC_COMMAND, (u64)apic_id << 32 | command);
}

void apic_enable(void)
{
    if (cpu_features.x2apic)
        msr_write(MSR_APIC_BASE, msr_read(MSR_APIC_BASE) | BASE_ENABLE | BASE_X2APIC);
    apic_write(APIC_SPURIOUS, SOFTWARE_ENABLE | VECTOR_SPURIOUS);
    apic_write(APIC_TIMER_DIVIDE, DIVIDE_BY_16);
    apic_write(APIC_TIMER, VECTOR_TIMER);
}

void apic_acknowledge(void)
{
    apic_write(APIC_END_OF_INTERRUPT, 0);
}

/* Virtual CPUs need none of the pauses that old hardware did. */
void apic_start_cpu(u32 apic_id, u64 entry_physical)
{
    apic_send(apic_id, COMMAND_INIT);
    apic_send(apic_id, COMMAND_STARTUP | entry_physical >> PAGE_SHIFT);
}

void arch_interrupt_cpu(const struct cpu *cpu)
{
    apic_send(cpu->arch.apic_id, VECTOR_WAKE);
}

void arch_set_timer(u64 delay)
{
    u64 longest = 60 * NS_PER_SECOND;
    u64 ticks = MIN(delay, longest) * (apic_timer_hz / TIMER_DIVISOR / 1000) / NS_PER_MS + 1;

    apic_write(APIC_TIMER_START, MIN(ticks, UINT32_MAX));
}

u64 apic_timer_remaining(void)
{
    return TIMER_DIVISOR * (cpu_features.x2apic ? msr_read(MSR_X2APIC + APIC_TIMER_COUNT)
                                                : *in_memory(APIC_TIMER_COUNT));
}
