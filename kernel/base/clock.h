/* The time, in nanoseconds. */
#pragma once

#include "kernel/base/machine.h"
#include "kernel/base/vdso_data.h"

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

/* Sets the rate of arch_counter. The clocks carry on from where they are. */
void clock_set_rate(u64 counter_hz);
u64 clock_counter_hz(void);
/* Holds struct vdso_data. */
struct page *clock_page(void);
