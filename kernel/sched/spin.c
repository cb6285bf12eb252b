#include "kernel/sched/spin.h"

#include <stdatomic.h>

#define FAILURES_TO_STOP 4
#define RETRY_PERIOD 16

bool spin_forbidden;

u64 spin_begin(struct spin_history *history, u64 duration)
{
    unsigned failures = history->failures;

    if (spin_forbidden || (failures >= FAILURES_TO_STOP && failures % RETRY_PERIOD))
        return 0;
    return clock_monotonic() + duration;
}

void spin_end(struct spin_history *history, bool succeeded)
{
    atomic_store_explicit(&history->failures, succeeded ? 0 : history->failures + 1,
                          memory_order_relaxed);
}
