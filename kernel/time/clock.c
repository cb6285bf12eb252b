/* The clocks, and the calls that read them. */
#include "kernel/time/clock.h"

#include "kernel/task/syscall.h"

/* A CPU-time clock's ID is the complement of a process or thread ID, then these three bits. */
#define CPU_CLOCK_SHIFT 3
#define CPU_CLOCK_OF_THREAD 4
#define CPU_CLOCK_KIND 3
/* The wall clock is left alone while it is this close, so that it does not jitter. */
#define WALL_TOLERANCE NS_PER_MS

struct waitqueue wall_clock_steps;

void clock_set_wall(u64 wall_ns, u64 since)
{
    /* Erring ahead keeps the host's file times out of the guest's future. */
    u64 offset = wall_ns - since, least = wall_ns - clock_monotonic();

    if ((i64)(clock_data->wall_offset - least) >= -(i64)WALL_TOLERANCE &&
        (i64)(clock_data->wall_offset - offset) <= (i64)WALL_TOLERANCE)
        return;
    clock_data->sequence++;
    clock_data->wall_offset = offset;
    clock_data->sequence++;
    waitqueue_wake(&wall_clock_steps, 0);
}

bool clock_is_wall(int clock)
{
    return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ||
           clock == CLOCK_REALTIME_ALARM || clock == CLOCK_TAI;
}

bool clock_counts_cpu_time(int clock)
{
    return clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
}

bool clock_is_only_for_reading(int clock)
{
    return clock == CLOCK_MONOTONIC_RAW || clock == CLOCK_REALTIME_COARSE ||
           clock == CLOCK_MONOTONIC_COARSE;
}

int clock_of_process(int pid, enum cpu_time_kind kind)
{
    return (int)(~(unsigned)pid << CPU_CLOCK_SHIFT | kind);
}

/* The ID of its process or thread, or 0 for whoever reads it. */
static int cpu_clock_owner(int clock)
{
    return ~(clock >> CPU_CLOCK_SHIFT);
}

int clock_pin(int clock)
{
    if (clock == CLOCK_PROCESS_CPUTIME_ID)
        clock = clock_of_process(0, CPU_TIME_SCHEDULED);
    if (clock == CLOCK_THREAD_CPUTIME_ID)
        clock = clock_of_process(0, CPU_TIME_SCHEDULED) | CPU_CLOCK_OF_THREAD;
    if (clock >= 0 || cpu_clock_owner(clock))
        return clock;
    int id = clock & CPU_CLOCK_OF_THREAD ? current->pid->number : current->process->id;

    return clock_of_process(id, clock & CPU_CLOCK_KIND) | (clock & CPU_CLOCK_OF_THREAD);
}

static int read_cpu_time(int clock, u64 *now)
{
    const struct pid *pid = pid_find(cpu_clock_owner(clock));
    bool of_thread = clock & CPU_CLOCK_OF_THREAD;

    if (!pid || (of_thread ? !pid->task : !pid->process) ||
        (clock & CPU_CLOCK_KIND) > CPU_TIME_SCHEDULED)
        return -EINVAL;
    struct usage usage = of_thread ? task_usage(pid->task) : process_usage(pid->process);

    *now = usage.user_ns + ((clock & CPU_CLOCK_KIND) == CPU_TIME_USER ? 0 : usage.system_ns);
    return 0;
}

int clock_read_pinned(int clock, u64 *now)
{
    if (clock_counts_cpu_time(clock))
        return read_cpu_time(clock, now);
    if (clock > CLOCK_BOOTTIME_ALARM && clock != CLOCK_TAI)
        return -EINVAL;
    *now = clock_is_wall(clock) ? clock_wall() : clock_monotonic();
    return 0;
}

int clock_read(int clock, u64 *now)
{
    clock = clock_pin(clock);

    const struct task *thread =
        clock < 0 && clock & CPU_CLOCK_OF_THREAD ? task_find(cpu_clock_owner(clock)) : NULL;

    return thread && thread->process != current->process ? -EINVAL : clock_read_pinned(clock, now);
}

u64 deadline_at(int clock, u64 time)
{
    u64 offset = clock_is_wall(clock) ? clock_data->wall_offset : 0;

    /* 0 would mean "do not wait" to some callers. */
    return time > offset ? time - offset : 1;
}

u64 deadline_resume(u64 deadline)
{
    return current->resumed_deadline ? current->resumed_deadline : deadline;
}

long restart_with_deadline(u64 deadline)
{
    current->resumed_deadline = deadline;
    return -ERESTARTNOHAND;
}

SYSCALL(clock_gettime, int, clock, struct timespec *, time)
{
    u64 now;

    return clock_read(clock, &now) ? -EINVAL : put_user(time, timespec_from_ns(now));
}

SYSCALL(clock_getres, int, clock, struct timespec *, resolution)
{
    u64 now;

    if (clock_read(clock, &now))
        return -EINVAL;
    return resolution ? put_user(resolution, timespec_from_ns(1)) : 0;
}

SYSCALL(gettimeofday, struct timeval *, time, struct timezone *, zone)
{
    if (time && put_user(time, timeval_from_ns(clock_wall())))
        return -EFAULT;
    return zone ? put_user(zone, (struct timezone){0}) : 0;
}

SYSCALL(time, long *, seconds)
{
    long now = (long)(clock_wall() / NS_PER_SECOND);

    return seconds && put_user(seconds, now) ? -EFAULT : now;
}

SYSCALL_LIMIT(clock_settime, "EPERM: the wall clock is the host's");
SYSCALL(clock_settime, int, clock, const struct timespec *, time)
{
    u64 ns;

    if (clock != CLOCK_REALTIME && (clock >= 0 || clock_read(clock, &ns)))
        return -EINVAL;
    int error = timespec_from_user(time, &ns);

    return error ? error : -EPERM;
}

SYSCALL_LIMIT(settimeofday, "EPERM: the wall clock is the host's");
SYSCALL(settimeofday, const struct timeval *, time, const struct timezone *, zone)
{
    return -EPERM;
}
