#include "kernel/sched/load.h"

#include "kernel/sched/sched.h"

#define SAMPLE_PERIOD (5 * NS_PER_SECOND)
#define ONE 65536UL
/* After this many like samples, even the slowest average has settled. */
#define SAMPLES_TO_SETTLE 2048

/* exp(-5 s / period), for 1, 5 and 15 minutes. */
static const u64 decays[] = {60296, 64453, 65173};
static u64 averages[ARRAY_SIZE(decays)];
static u64 next_sample = SAMPLE_PERIOD;

void load_update(u64 now, unsigned runnable)
{
    if (likely(now < next_sample))
        return;
    u64 samples = (now - next_sample) / SAMPLE_PERIOD + 1;

    next_sample += samples * SAMPLE_PERIOD;
    for (samples = MIN(samples, SAMPLES_TO_SETTLE); samples; samples--)
        for (size_t i = 0; i < ARRAY_SIZE(decays); i++)
            averages[i] = (averages[i] * decays[i] + runnable * ONE * (ONE - decays[i])) / ONE;
}

void sched_load_averages(u64 loads[3])
{
    load_update(clock_monotonic(), sched_runnable_count());
    memcpy(loads, averages, sizeof averages);
}
