#include "kernel/lib/spin.h"

#include "hypercall/hostcall.h"

#include <stdatomic.h>

/* About what it costs to halt a virtual CPU and wake it again. */
#define SPIN_TIME (100 * NS_PER_US)
#define FAILURES_TO_STOP 4
#define RETRY_PERIOD 16

u64 spin_begin(struct spin_history *history)
{
    unsigned failures = history->failures;

    if (host_flag(HC_BOOT_NO_POLL) || (failures >= FAILURES_TO_STOP && failures % RETRY_PERIOD))
        return 0;
    return clock_monotonic() + SPIN_TIME;
}

void spin_end(struct spin_history *history, bool succeeded)
{
    atomic_store_explicit(&history->failures, succeeded ? 0 : history->failures + 1,
                          memory_order_relaxed);
}
