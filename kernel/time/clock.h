/* Clocks, in nanoseconds. */
#pragma once

#include "kernel/machine.h"
#include "kernel/sched/wait.h"
#include "kernel/time/vdso_data.h"

#include <linux/time.h>

#define NS_PER_US 1000UL
#define NS_PER_MS 1000000UL
#define NS_PER_SECOND 1000000000UL
/* Later times are cut to this, so that two can be added. */
#define TIME_MAX ((u64)INT64_MAX)
/* The unit of times() and /proc. */
#define TICKS_PER_SECOND 100
#define NS_PER_TICK (NS_PER_SECOND / TICKS_PER_SECOND)

extern struct vdso_data *const clock_data;

static inline u64 clock_monotonic(void)
{
    return vdso_monotonic(clock_data, arch_counter());
}

u64 clock_wall(void);

/* Reads any clock that clock_gettime takes. 0 or -EINVAL. */
int clock_read(int clock, u64 *now);
/* As that, in no task's name: a CPU-time clock must come from clock_pin or clock_of_process. */
int clock_read_pinned(int clock, u64 *now);
bool clock_is_wall(int clock);
bool clock_counts_cpu_time(int clock);
/* Linux neither sleeps nor sets timers on these. */
bool clock_is_only_for_reading(int clock);

enum cpu_time_kind {
    CPU_TIME_PROFILE,
    CPU_TIME_USER,
    CPU_TIME_SCHEDULED,
};

/* The CPU-time clock of a process, in Linux's encoding. */
int clock_of_process(int pid, enum cpu_time_kind kind);
/* The same clock under a name that does not depend on who reads it. */
int clock_pin(int clock);

/* Woken when the wall clock jumps. */
extern struct waitqueue wall_clock_steps;

static inline struct timespec timespec_from_ns(u64 ns)
{
    return (struct timespec){(long)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};
}

static inline struct timeval timeval_from_ns(u64 ns)
{
    return (struct timeval){(long)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND / NS_PER_US)};
}

/* 0, or -EINVAL for a negative or unnormalized time; the last also -EFAULT. */
int timespec_to_ns(const struct timespec *time, u64 *ns);
int timeval_to_ns(const struct timeval *time, u64 *ns);
int timespec_from_user(const struct timespec *user, u64 *ns);

u64 deadline_after(u64 duration);
/* The deadline at which `clock`, which is no CPU-time clock, will read `time`. */
u64 deadline_at(int clock, u64 time);

/*
 * A call with a relative timeout must not begin it again when it restarts. It passes its new
 * deadline through deadline_resume, and returns restart_with_deadline (-ERESTARTNOHAND) if
 * interrupted.
 */
u64 deadline_resume(u64 deadline);
long restart_with_deadline(u64 deadline);

/* Sets the rate of arch_counter. The clocks carry on from where they are. */
void clock_set_rate(u64 counter_hz);
u64 clock_counter_hz(void);
/* The wall clock read `wall_ns` at some moment between `since` and now. */
void clock_set_wall(u64 wall_ns, u64 since);
/* Holds struct vdso_data. */
struct page *clock_page(void);
