/* timerfd: an alarm that is read as a file. */
#include "kernel/event/event.h"
#include "kernel/task/syscall.h"
#include "kernel/time/alarm.h"

#include <linux/timerfd.h>

struct timerfd {
    struct alarm alarm;
    bool rung;
    u64 expirations;         /* Collected, and not yet read. */
    bool cancelled;          /* The wall clock was set, and the reader has yet to hear of it. */
    struct waiter wall_step; /* Queued while TFD_TIMER_CANCEL_ON_SET holds. */
    struct waitqueue waiters;
};

static void timerfd_ring(struct alarm *alarm)
{
    struct timerfd *timer = CONTAINER_OF(alarm, struct timerfd, alarm);

    timer->rung = true;
    waitqueue_wake(&timer->waiters, POLLIN);
}

static bool timerfd_cancel(struct waiter *waiter, u32 events)
{
    struct timerfd *timer = CONTAINER_OF(waiter, struct timerfd, wall_step);

    timer->cancelled = true;
    timerfd_ring(&timer->alarm);
    return false;
}

static long timerfd_read(struct file *file, struct iter *to, u64 *position)
{
    struct timerfd *timer = file->data;

    if (to->remaining < sizeof(u64))
        return -EINVAL;
    while (!(timer->expirations += alarm_collect(&timer->alarm)) && !timer->cancelled) {
        int error = file_wait(file, &timer->waiters, POLLIN);

        if (error)
            return error;
    }
    long result =
        timer->cancelled ? -ECANCELED : iter_copy_out(to, &timer->expirations, sizeof(u64));

    if (!timer->cancelled && result != sizeof(u64))
        return -EFAULT;
    timer->rung = timer->cancelled = false;
    timer->expirations = 0;
    return result;
}

static u32 timerfd_poll(struct file *file, struct poller *poller)
{
    struct timerfd *timer = file->data;

    poller_add(poller, &timer->waiters);
    return timer->rung ? POLLIN : 0;
}

static void timerfd_release(struct file *file)
{
    struct timerfd *timer = file->data;

    alarm_set(&timer->alarm, 0, 0, false);
    waiter_remove(&timer->wall_step);
    kfree(timer);
}

static const struct file_ops timerfd_ops = {
    .read = timerfd_read,
    .seek = file_seek_nowhere,
    .poll = timerfd_poll,
    .release = timerfd_release,
};

SYSCALL(timerfd_create, int, clock, int, flags)
{
    bool wakes_machine = clock == CLOCK_REALTIME_ALARM || clock == CLOCK_BOOTTIME_ALARM;

    if (flags & ~(TFD_CLOEXEC | TFD_NONBLOCK))
        return -EINVAL;
    if (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC && clock != CLOCK_BOOTTIME &&
        !wakes_machine)
        return -EINVAL;
    if (wakes_machine && !capable(CAP_WAKE_ALARM))
        return -EPERM;
    struct timerfd *timer = kzalloc(sizeof(*timer));

    if (!timer)
        return -ENOMEM;
    timer->alarm.clock = clock;
    timer->alarm.ring = timerfd_ring;
    timer->wall_step.wake = timerfd_cancel;
    return event_file_install("[timerfd]", &timerfd_ops, timer, flags);
}

static int timerfd_set(struct timerfd *timer, u64 value, u64 interval, int flags)
{
    bool absolute = flags & TFD_TIMER_ABSTIME;
    bool cancellable =
        absolute && (flags & TFD_TIMER_CANCEL_ON_SET) && clock_is_wall(timer->alarm.clock);
    bool was_cancelled = timer->cancelled;

    timer->rung = timer->cancelled = false;
    timer->expirations = 0;
    waiter_remove(&timer->wall_step);
    if (cancellable)
        waitqueue_add(&wall_clock_steps, &timer->wall_step, false);
    alarm_set(&timer->alarm, value, interval, absolute);
    return was_cancelled && cancellable && value ? -ECANCELED : 0;
}

SYSCALL(timerfd_settime, int, fd, int, flags, const struct itimerspec *, user_new,
        struct itimerspec *, user_old)
{
    struct itimerspec spec;
    u64 value, interval;

    if (get_user(&spec, user_new))
        return -EFAULT;
    if ((flags & ~(TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET)) ||
        timespec_to_ns(&spec.it_value, &value) || timespec_to_ns(&spec.it_interval, &interval))
        return -EINVAL;
    struct file *file = event_file_get(fd, &timerfd_ops);

    if (pointer_error(file))
        return pointer_error(file);
    struct timerfd *timer = file->data;

    spec = alarm_get(&timer->alarm);
    int error = timerfd_set(timer, value, interval, flags);

    file_put(file);
    return error || !user_old ? error : put_user(user_old, spec);
}

SYSCALL(timerfd_gettime, int, fd, struct itimerspec *, user_spec)
{
    struct file *file = event_file_get(fd, &timerfd_ops);

    if (pointer_error(file))
        return pointer_error(file);
    struct timerfd *timer = file->data;
    struct itimerspec spec = alarm_get(&timer->alarm);

    file_put(file);
    return put_user(user_spec, spec);
}
