/* Seeding the random generator from all that the machine has. A bad source does no harm. */
#include "arch/x86_64/standalone/pc.h"
#include "kernel/lib/random.h"

#define CPUID_RDRAND BIT(30)
#define CPUID_RDSEED BIT(18)
/* Either instruction may have nothing to give, so this is more than a key needs. */
#define HARDWARE_WORDS 16
#define TIMINGS 2048

static void gather_from_cpu(void)
{
    bool has_rdrand = cpuid(1, 0).ecx & CPUID_RDRAND;
    bool has_rdseed = cpuid(0, 0).eax >= 7 && cpuid(7, 0).ebx & CPUID_RDSEED;

    for (int i = 0; i < HARDWARE_WORDS; i++) {
        u64 words[] = {0, 0, arch_counter(), clock_wall()};

        if (has_rdrand)
            __asm__ volatile("rdrand %0" : "=r"(words[0])::"cc");
        if (has_rdseed)
            __asm__ volatile("rdseed %0" : "=r"(words[1])::"cc");
        random_seed(words, sizeof words);
    }
}

/* How long the host takes over a port varies with its caches, its interrupts and its other work. */
static void gather_jitter(void)
{
    u8 timings[TIMINGS];

    for (int i = 0; i < TIMINGS; i++) {
        u64 before = arch_counter();

        port_read8(SERIAL_LINE_STATUS);
        timings[i] = arch_counter() - before;
    }
    random_seed(timings, sizeof timings);
}

void entropy_gather(void)
{
    gather_from_cpu();
    gather_jitter();
}
