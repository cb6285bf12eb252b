/* The vDSO: clocks and the CPU's number, without a system call. This runs in the program. */
#include "kernel/base/vdso_data.h"
#include "layout.h"

#include <asm/unistd.h>
#include <linux/time.h>
#include <stdbool.h>

#define NS_PER_SECOND 1000000000
#define EXPORTED __attribute__((visibility("default")))

extern const struct vdso_data vdso_data;

EXPORTED int __vdso_clock_gettime(int clock, struct timespec *time);
EXPORTED int __vdso_clock_getres(int clock, struct timespec *resolution);
EXPORTED int __vdso_gettimeofday(struct timeval *time, struct timezone *zone);
EXPORTED long __vdso_time(long *seconds);
EXPORTED int __vdso_getcpu(unsigned *cpu, unsigned *node);

static inline uint64_t read_clock(bool wall)
{
    for (;;) {
        uint32_t sequence = vdso_data.sequence;

        /* Or the counter could be read before a load that another thread's reading preceded. */
        __asm__ volatile("lfence" ::: "memory");
        uint64_t now = vdso_monotonic(&vdso_data, __builtin_ia32_rdtsc());

        now += wall ? vdso_data.wall_offset : 0;
        __asm__ volatile("" ::: "memory");
        if (!(sequence & 1) && sequence == vdso_data.sequence)
            return now;
    }
}

static bool is_wall(int clock)
{
    return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE;
}

static bool follows_counter(int clock)
{
    return is_wall(clock) || clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_COARSE ||
           clock == CLOCK_MONOTONIC_RAW || clock == CLOCK_BOOTTIME;
}

static int ask_kernel(long number, int clock, struct timespec *time)
{
    __asm__ volatile("syscall" : "+a"(number) : "D"(clock), "S"(time) : "rcx", "r11", "memory");
    return (int)number;
}

int __vdso_clock_gettime(int clock, struct timespec *time)
{
    if (!follows_counter(clock))
        return ask_kernel(__NR_clock_gettime, clock, time);
    uint64_t now = read_clock(is_wall(clock));

    *time = (struct timespec){(long)(now / NS_PER_SECOND), (long)(now % NS_PER_SECOND)};
    return 0;
}

int __vdso_clock_getres(int clock, struct timespec *resolution)
{
    return ask_kernel(__NR_clock_getres, clock, resolution);
}

int __vdso_gettimeofday(struct timeval *time, struct timezone *zone)
{
    uint64_t now = read_clock(true);

    if (time)
        *time = (struct timeval){(long)(now / NS_PER_SECOND), (long)(now % NS_PER_SECOND / 1000)};
    if (zone)
        *zone = (struct timezone){0};
    return 0;
}

long __vdso_time(long *seconds)
{
    long now = (long)(read_clock(true) / NS_PER_SECOND);

    if (seconds)
        *seconds = now;
    return now;
}

int __vdso_getcpu(unsigned *cpu, unsigned *node)
{
    unsigned number;

    __asm__ volatile("lsl %1, %0" : "=r"(number) : "r"(CPU_NUMBER_SELECTOR));
    if (cpu)
        *cpu = number;
    if (node)
        *node = 0;
    return 0;
}
