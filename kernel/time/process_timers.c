#include "kernel/time/process_timers.h"

#include "kernel/lib/radix.h"
#include "kernel/signal/signal.h"
#include "kernel/task/syscall.h"
#include "kernel/time/alarm.h"

#define INTERVAL_TIMERS 3

/* A repeating one is armed again only when its signal is taken, so none can flood the kernel. */
struct signal_timer {
    struct alarm alarm;
    struct process *process;
    struct pid *thread; /* For SIGEV_THREAD_ID. */
    bool silent;
    int overruns; /* At the last signal. */
    struct queued_signal signal;
};

struct process_timers {
    struct signal_timer interval[INTERVAL_TIMERS];
    struct alarm cpu_limit;
    struct radix posix;
    unsigned posix_count;
    int next_id;
};

static void signal_taken(struct queued_signal *entry, siginfo_t *info)
{
    struct signal_timer *timer = CONTAINER_OF(entry, struct signal_timer, signal);

    if (!info)
        return;
    u64 expirations = alarm_collect(&timer->alarm);

    timer->overruns = expirations ? (int)MIN(expirations - 1, INT32_MAX) : 0;
    if (info->si_code == SI_TIMER)
        info->si_overrun = timer->overruns;
}

static void timer_ring(struct alarm *alarm)
{
    struct signal_timer *timer = CONTAINER_OF(alarm, struct signal_timer, alarm);
    struct task *thread = timer->thread ? timer->thread->task : NULL;

    if (!alarm->interval)
        alarm_collect(alarm);
    if (!timer->silent && !timer->signal.queue && (!timer->thread || (thread && !thread->exiting)))
        signal_queue_entry(timer->process, thread, &timer->signal);
}

static void timer_init(struct signal_timer *timer, struct process *process, int clock, int signal)
{
    timer->alarm = (struct alarm){.clock = clock, .ring = timer_ring};
    timer->process = process;
    timer->signal =
        (struct queued_signal){.taken = signal_taken, .info = signal_from_kernel(signal)};
}

static void timer_stop(struct signal_timer *timer)
{
    alarm_set(&timer->alarm, 0, 0, false);
    signal_unqueue_entry(&timer->signal);
}

static void cpu_limit_reached(struct alarm *alarm)
{
    struct process *process =
        CONTAINER_OF(alarm, struct process_timers, cpu_limit)->interval->process;
    struct rlimit *limit = &process->limits[RLIMIT_CPU];
    siginfo_t info = signal_from_kernel(limit->rlim_cur < limit->rlim_max ? SIGXCPU : SIGKILL);

    signal_process(process, &info);
    if (info.si_signo == SIGXCPU) {
        limit->rlim_cur++;
        timers_apply_cpu_limit(process);
    }
}

static void timer_resume(struct signal_timer *timer, int signal)
{
    if (timer->signal.info.si_signo == signal && !timer->signal.queue && !timer->alarm.timer.cpu)
        alarm_collect(&timer->alarm);
}

/* Restarts those that stopped while the signal was ignored. */
static void timers_resume(struct process *process, int signal)
{
    struct process_timers *timers = process->timers;
    struct signal_timer *timer;

    for (int i = 0; i < INTERVAL_TIMERS; i++)
        timer_resume(&timers->interval[i], signal);
    for (u64 id = 0; (timer = radix_next(&timers->posix, &id)); id++)
        timer_resume(timer, signal);
}

static struct process_timers *timers_of(struct process *process)
{
    struct process_timers *timers = process->timers;
    int profile = clock_of_process(process->id, CPU_TIME_PROFILE);

    if (timers || !(timers = kzalloc(sizeof *timers)))
        return timers;
    timer_init(&timers->interval[ITIMER_REAL], process, CLOCK_MONOTONIC, SIGALRM);
    timer_init(&timers->interval[ITIMER_VIRTUAL], process,
               clock_of_process(process->id, CPU_TIME_USER), SIGVTALRM);
    timer_init(&timers->interval[ITIMER_PROF], process, profile, SIGPROF);
    timers->cpu_limit = (struct alarm){.clock = profile, .ring = cpu_limit_reached};
    process->signals.heeded = timers_resume;
    return process->timers = timers;
}

int timers_apply_cpu_limit(struct process *process)
{
    u64 seconds = process->limits[RLIMIT_CPU].rlim_cur;
    bool limited = seconds < TIME_MAX / NS_PER_SECOND;

    if (!limited && !process->timers)
        return 0;
    if (!timers_of(process))
        return -ENOMEM;
    alarm_set(&process->timers->cpu_limit, limited ? seconds * NS_PER_SECOND + 1 : 0, 0, true);
    return 0;
}

static void posix_timer_delete(struct process_timers *timers, u64 id)
{
    struct signal_timer *timer = radix_remove(&timers->posix, id);

    timer_stop(timer);
    if (timer->thread)
        pid_put(timer->thread);
    timers->posix_count--;
    kfree(timer);
}

void timers_delete_posix(struct process *process)
{
    for (u64 id = 0; process->timers && radix_next(&process->timers->posix, &id);)
        posix_timer_delete(process->timers, id);
}

void timers_free(struct process *process)
{
    if (!process->timers)
        return;
    timers_delete_posix(process);
    for (int i = 0; i < INTERVAL_TIMERS; i++)
        timer_stop(&process->timers->interval[i]);
    alarm_set(&process->timers->cpu_limit, 0, 0, false);
    kfree(process->timers);
    process->timers = NULL;
}

static struct itimerval interval_timer_get(int which)
{
    const struct process_timers *timers = current->process->timers;
    struct itimerspec spec =
        timers ? alarm_get(&timers->interval[which].alarm) : (struct itimerspec){0};

    /* A running timer must not read as 0, which means stopped. */
    if (!spec.it_value.tv_sec && spec.it_value.tv_nsec)
        spec.it_value.tv_nsec = MAX(spec.it_value.tv_nsec, (long)NS_PER_US);
    return (struct itimerval){{spec.it_interval.tv_sec, spec.it_interval.tv_nsec / (long)NS_PER_US},
                              {spec.it_value.tv_sec, spec.it_value.tv_nsec / (long)NS_PER_US}};
}

static int interval_timer_set(int which, u64 value, u64 interval)
{
    struct process_timers *timers = timers_of(current->process);

    if (!timers)
        return -ENOMEM;
    alarm_set(&timers->interval[which].alarm, value, value ? interval : 0, false);
    return 0;
}

SYSCALL(getitimer, unsigned, which, struct itimerval *, setting)
{
    return which < INTERVAL_TIMERS ? put_user(setting, interval_timer_get(which)) : -EINVAL;
}

SYSCALL(setitimer, unsigned, which, const struct itimerval *, user, struct itimerval *, old)
{
    struct itimerval setting = {0};
    u64 value, interval;

    if (user && get_user(&setting, user))
        return -EFAULT;
    if (which >= INTERVAL_TIMERS || timeval_to_ns(&setting.it_value, &value) ||
        timeval_to_ns(&setting.it_interval, &interval))
        return -EINVAL;
    setting = interval_timer_get(which);
    int error = interval_timer_set(which, value, interval);

    return error || !old ? error : put_user(old, setting);
}

SYSCALL(alarm, unsigned, seconds)
{
    struct timeval left = interval_timer_get(ITIMER_REAL).it_value;
    bool rounds_up =
        left.tv_usec >= NS_PER_SECOND / NS_PER_US / 2 || (!left.tv_sec && left.tv_usec);
    int error = interval_timer_set(ITIMER_REAL, seconds * NS_PER_SECOND, 0);

    return error ? error : left.tv_sec + rounds_up;
}

static int check_event(const struct sigevent *event)
{
    const struct task *thread = task_find(event->sigev_notify_thread_id);

    if (event->sigev_notify == SIGEV_NONE)
        return 0;
    if (event->sigev_signo < 1 || event->sigev_signo > SIGNAL_COUNT)
        return -EINVAL;
    if (event->sigev_notify == SIGEV_THREAD_ID)
        return thread && thread->process == current->process ? 0 : -EINVAL;
    return event->sigev_notify == SIGEV_SIGNAL || event->sigev_notify == SIGEV_THREAD ? 0 : -EINVAL;
}

SYSCALL(timer_create, int, clock, const struct sigevent *, user_event, int *, user_id)
{
    struct process_timers *timers = timers_of(current->process);
    u64 now;

    if (!timers || timers->posix_count >= current_limit(RLIMIT_SIGPENDING))
        return -EAGAIN;
    while (radix_get(&timers->posix, timers->next_id))
        timers->next_id = (timers->next_id + 1) & INT32_MAX;
    int id = timers->next_id;
    struct sigevent event = {.sigev_value.sival_int = id, .sigev_signo = SIGALRM};

    if (user_event && get_user(&event, user_event))
        return -EFAULT;
    if (clock_read(clock, &now) || check_event(&event))
        return -EINVAL;
    if (clock_is_only_for_reading(clock))
        return -EOPNOTSUPP;
    if (put_user(user_id, id))
        return -EFAULT;
    struct signal_timer *timer = kzalloc(sizeof *timer);

    if (!timer || radix_set(&timers->posix, id, timer)) {
        kfree(timer);
        return -EAGAIN;
    }
    timers->posix_count++;
    timers->next_id = (id + 1) & INT32_MAX;
    timer_init(timer, current->process, clock_pin(clock), event.sigev_signo);
    timer->silent = event.sigev_notify == SIGEV_NONE;
    if (event.sigev_notify == SIGEV_THREAD_ID)
        timer->thread = pid_get(pid_find(event.sigev_notify_thread_id));
    timer->signal.info.si_code = SI_TIMER;
    timer->signal.info.si_tid = id;
    timer->signal.info.si_value = event.sigev_value;
    return 0;
}

static struct signal_timer *posix_timer_find(unsigned id)
{
    return current->process->timers ? radix_get(&current->process->timers->posix, id) : NULL;
}

SYSCALL(timer_settime, int, id, int, flags, const struct itimerspec *, user, struct itimerspec *,
        old)
{
    struct signal_timer *timer = posix_timer_find(id);
    struct itimerspec setting;

    if (user && get_user(&setting, user))
        return -EFAULT;
    if (!timer || !user)
        return -EINVAL;
    struct itimerspec previous = alarm_get(&timer->alarm);

    if (alarm_set_spec(&timer->alarm, &setting, flags & TIMER_ABSTIME))
        return -EINVAL;
    if (!timer->alarm.expiry)
        timer->alarm.interval = 0;
    timer->overruns = 0;
    return old ? put_user(old, previous) : 0;
}

SYSCALL(timer_gettime, int, id, struct itimerspec *, setting)
{
    const struct signal_timer *timer = posix_timer_find(id);

    return timer ? put_user(setting, alarm_get(&timer->alarm)) : -EINVAL;
}

SYSCALL(timer_getoverrun, int, id)
{
    const struct signal_timer *timer = posix_timer_find(id);

    return timer ? timer->overruns : -EINVAL;
}

SYSCALL(timer_delete, int, id)
{
    if (!posix_timer_find(id))
        return -EINVAL;
    posix_timer_delete(current->process->timers, id);
    return 0;
}
