/* The timers that programs set, which may repeat and run on any clock. */
#pragma once

#include "kernel/sched/timer.h"
#include "kernel/time/clock.h"

/* The core of setitimer, POSIX timers and timerfd. Zero it and set `clock` and `ring`. */
struct alarm {
    int clock;
    /* Called as a timer's `expire` is, and not again until after alarm_collect or alarm_set. */
    void (*ring)(struct alarm *alarm);
    u64 expiry; /* On `clock`; 0 when disarmed. */
    u64 interval;
    struct timer timer;
    struct waiter wall_step;
};

/* A zero `value` disarms it, as is needed before it is freed. */
void alarm_set(struct alarm *alarm, u64 value, u64 interval, bool absolute);
/* As alarm_set; 0 or -EINVAL. */
int alarm_set_spec(struct alarm *alarm, const struct itimerspec *spec, bool absolute);
struct itimerspec alarm_get(const struct alarm *alarm);
/* How often it has expired since it was set or last collected. Arms it for the next time. */
u64 alarm_collect(struct alarm *alarm);
