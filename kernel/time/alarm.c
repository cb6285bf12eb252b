#include "kernel/time/alarm.h"

#include "kernel/sched/sched.h"

/* A CPU-time alarm is checked no more often than this. */
#define CPU_TIME_RESOLUTION NS_PER_MS

/* A relative time on the wall clock does not move when that is set. */
static int alarm_clock(const struct alarm *alarm)
{
    return clock_is_wall(alarm->clock) && !alarm->wall_step.queue ? CLOCK_MONOTONIC : alarm->clock;
}

/* 0 if the clock's thread is gone. */
static u64 alarm_now(const struct alarm *alarm)
{
    u64 now;

    return clock_read_pinned(alarm_clock(alarm), &now) ? 0 : now;
}

static void alarm_schedule(struct alarm *alarm)
{
    u64 now;

    if (!clock_counts_cpu_time(alarm->clock))
        timer_start(&alarm->timer, deadline_at(alarm_clock(alarm), alarm->expiry));
    else if (!clock_read_pinned(alarm->clock, &now))
        /* The soonest that it could be due is with every CPU working toward it. */
        timer_start(&alarm->timer,
                    deadline_after(now >= alarm->expiry ? 0
                                                        : MAX((alarm->expiry - now) / cpu_count,
                                                              CPU_TIME_RESOLUTION)));
}

static void alarm_check(struct timer *timer)
{
    struct alarm *alarm = CONTAINER_OF(timer, struct alarm, timer);

    if (alarm_now(alarm) >= alarm->expiry)
        alarm->ring(alarm);
    else
        alarm_schedule(alarm);
}

static bool alarm_follow_step(struct waiter *waiter, u32 events)
{
    struct alarm *alarm = CONTAINER_OF(waiter, struct alarm, wall_step);

    if (alarm->timer.cpu)
        alarm_schedule(alarm);
    return false;
}

void alarm_set(struct alarm *alarm, u64 value, u64 interval, bool absolute)
{
    timer_cancel(&alarm->timer);
    waiter_remove(&alarm->wall_step);
    alarm->timer.expire = alarm_check;
    alarm->wall_step.wake = alarm_follow_step;
    alarm->expiry = value;
    alarm->interval = interval;
    if (!value)
        return;
    if (!absolute)
        alarm->expiry += alarm_now(alarm);
    else if (clock_is_wall(alarm->clock))
        waitqueue_add(&wall_clock_steps, &alarm->wall_step, false);
    alarm->expiry = MIN(alarm->expiry, TIME_MAX);
    alarm_schedule(alarm);
}

int alarm_set_spec(struct alarm *alarm, const struct itimerspec *spec, bool absolute)
{
    u64 value, interval;

    if (timespec_to_ns(&spec->it_value, &value) || timespec_to_ns(&spec->it_interval, &interval))
        return -EINVAL;
    alarm_set(alarm, value, interval, absolute);
    return 0;
}

struct itimerspec alarm_get(const struct alarm *alarm)
{
    u64 now = alarm_now(alarm), left = 0;

    if (alarm->expiry > now)
        left = alarm->expiry - now;
    else if (alarm->expiry && alarm->interval)
        left = alarm->interval - (now - alarm->expiry) % alarm->interval;
    else if (alarm->timer.cpu)
        left = NS_PER_US; /* Due, but it has yet to ring. */
    return (struct itimerspec){timespec_from_ns(alarm->interval), timespec_from_ns(left)};
}

u64 alarm_collect(struct alarm *alarm)
{
    u64 now = alarm_now(alarm);

    if (!alarm->expiry || now < alarm->expiry)
        return 0;
    if (!alarm->interval) {
        alarm_set(alarm, 0, 0, false);
        return 1;
    }
    u64 count = (now - alarm->expiry) / alarm->interval + 1;

    alarm->expiry = MIN(alarm->expiry + count * alarm->interval, TIME_MAX);
    alarm_schedule(alarm);
    return count;
}
