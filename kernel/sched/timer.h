/* One-shot kernel timers. */
#pragma once

#include "kernel/base/clock.h"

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
