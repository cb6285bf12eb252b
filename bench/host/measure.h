/* Timing for the benchmarks of the host kernel. Under the lab's --icount, time is instructions. */
#pragma once

#include <stdlib.h>
#include <time.h>

/* Each figure is the median of this many rounds, in which the sides take turns. */
#define ROUNDS 9

static inline double now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static inline int compare_samples(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;

    return (a > b) - (a < b);
}

static inline double median(double samples[ROUNDS])
{
    qsort(samples, ROUNDS, sizeof(*samples), compare_samples);
    return samples[ROUNDS / 2];
}
