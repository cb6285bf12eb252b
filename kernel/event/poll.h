/* The one wait behind poll and select. */
#pragma once

#include "kernel/event/event.h"
#include "kernel/time/clock.h"

/*
 * Sleeps. Fills in each `revents`, and gives how many are not 0; 0 at the deadline, -ENOMEM, or
 * -ERESTARTNOHAND. Only bits in an entry's `events` or in `always` count, and POLLNVAL.
 */
long poll_entries(struct pollfd *entries, size_t count, u32 always, u64 deadline);

/* The deadline for a timeout. One of 0 gives 0, and reads no clock. */
static inline u64 poll_deadline(u64 timeout)
{
    return timeout ? deadline_after(timeout) : 0;
}

static inline u64 poll_deadline_ms(int milliseconds)
{
    return milliseconds < 0 ? NO_DEADLINE : poll_deadline(milliseconds * NS_PER_MS);
}

/* With NULL there is no deadline. 0, -EFAULT or -EINVAL. */
int poll_deadline_from_user(const struct timespec *user, u64 *deadline);
u64 poll_time_left(u64 deadline);
/* Ends ppoll or pselect: puts the signal mask back, and tells the program how much time is left. */
long poll_finish(long result, struct timespec *user_timeout, u64 deadline);
