/* Sleeping on a clock. */
#include "kernel/task/syscall.h"
#include "kernel/time/alarm.h"

struct sleep_alarm {
    struct alarm alarm;
    struct task *task; /* NULL once it has rung. */
};

static void ring(struct alarm *alarm)
{
    struct sleep_alarm *sleep = CONTAINER_OF(alarm, struct sleep_alarm, alarm);

    task_wake(sleep->task);
    sleep->task = NULL;
}

/* Whether it lasted until `clock` read `end`. */
static bool sleep_until(int clock, u64 end)
{
    struct sleep_alarm sleep = {{.clock = clock, .ring = ring}, current};

    alarm_set(&sleep.alarm, end, 0, true);
    while (sleep.task && !task_sleep(SLEEP_INTERRUPTIBLE, NO_DEADLINE)) {
    }
    alarm_set(&sleep.alarm, 0, 0, false);
    return !sleep.task;
}

SYSCALL(clock_nanosleep, int, clock, int, flags, const struct timespec *, request,
        struct timespec *, remaining)
{
    bool relative = !(flags & TIMER_ABSTIME);
    u64 now, end;

    if (clock_is_only_for_reading(clock) || clock == CLOCK_THREAD_CPUTIME_ID)
        return -EOPNOTSUPP;
    clock = relative && clock_is_wall(clock) ? CLOCK_MONOTONIC : clock_pin(clock);
    if (clock == clock_pin(CLOCK_THREAD_CPUTIME_ID) || clock_read(clock, &now))
        return -EINVAL;
    int error = timespec_from_user(request, &end);

    if (error)
        return error;
    if (relative)
        end = deadline_resume(MIN(now + end, TIME_MAX));
    if (end <= now || sleep_until(clock, end))
        return 0;
    if (!relative)
        return -ERESTARTNOHAND;
    if (!clock_read(clock, &now) && now >= end)
        return 0;
    if (remaining && put_user(remaining, timespec_from_ns(end - now)))
        return -EFAULT;
    return restart_with_deadline(end);
}

SYSCALL(nanosleep, const struct timespec *, request, struct timespec *, remaining)
{
    return sys_clock_nanosleep(CLOCK_MONOTONIC, 0, request, remaining);
}
