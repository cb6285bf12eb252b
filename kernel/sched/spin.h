/* Brief busy-waiting that gives up when it stops paying, as it does when host cores are short. */
#pragma once

#include "kernel/base/clock.h"

/* About what it costs to halt a virtual CPU and wake it again. */
#define SPIN_TIME (100 * NS_PER_US)

/* One for each kind of wait. All zero is a fresh one. */
struct spin_history {
    _Atomic unsigned failures;
};

/* Set where the host has no core to spare. */
extern bool spin_forbidden;

/* The deadline for a spin that starts now, or 0 if it should not be tried. */
u64 spin_begin(struct spin_history *history, u64 duration);

/* Pauses, and says whether to go on. */
static inline bool spin_continue(u64 deadline)
{
    arch_relax();
    return clock_monotonic() < deadline;
}

void spin_end(struct spin_history *history, bool succeeded);
