/* The clocks that programs name, and deadlines on them. */
#pragma once

#include "kernel/base/clock.h"
#include "kernel/sched/wait.h"

/* Reads any clock that clock_gettime takes. 0 or -EINVAL. */
int clock_read(int clock, u64 *now);
/* As that, in no task's name: a CPU-time clock must come from clock_pin or clock_of_process. */
int clock_read_pinned(int clock, u64 *now);
bool clock_is_wall(int clock);
bool clock_counts_cpu_time(int clock);
/* Linux neither sleeps nor sets timers on these. */
bool clock_is_only_for_reading(int clock);

enum cpu_time_kind {
    CPU_TIME_PROFILE,
    CPU_TIME_USER,
    CPU_TIME_SCHEDULED,
};

/* The CPU-time clock of a process, in Linux's encoding. */
int clock_of_process(int pid, enum cpu_time_kind kind);
/* The same clock under a name that does not depend on who reads it. */
int clock_pin(int clock);

/* Woken when the wall clock jumps. */
extern struct waitqueue wall_clock_steps;

/* The deadline at which `clock`, which is no CPU-time clock, will read `time`. */
u64 deadline_at(int clock, u64 time);

/*
 * A call with a relative timeout must not begin it again when it restarts. It passes its new
 * deadline through deadline_resume, and returns restart_with_deadline (-ERESTARTNOHAND) if
 * interrupted.
 */
u64 deadline_resume(u64 deadline);
long restart_with_deadline(u64 deadline);

/* The wall clock read `wall_ns` at some moment between `since` and now. */
void clock_set_wall(u64 wall_ns, u64 since);
