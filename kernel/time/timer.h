/* One-shot kernel timers, and the repeating ones that programs set. */
#pragma once

#include "kernel/time/clock.h"

struct cpu;

/* Zero it and set `expire`, which runs under the lock in no task's name, and cannot sleep. */
struct timer {
    void (*expire)(struct timer *timer);
    u64 deadline;
    struct cpu *cpu; /* NULL when not started. */
    RB_ENTRY(timer) node;
};

/* Moves it if it is already started. */
void timer_start(struct timer *timer, u64 deadline);
void timer_cancel(struct timer *timer);

/* Runs this CPU's due timers. */
void timer_interrupt(void);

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
