/* alarm, interval timers and POSIX timers. */
#include "tools.h"

#include <sys/time.h>

/* The kernel's sigevent, whose thread field the C libraries name differently. */
struct event {
    long value;
    int signal, notify, tid, padding[11];
};

static int timer_with(clockid_t clock, struct event *event)
{
    int timer;

    OK(syscall(SYS_timer_create, clock, event, &timer));
    return timer;
}

static int timer_for(clockid_t clock, int signal)
{
    block_signal(signal);
    return timer_with(clock,
                      &(struct event){.value = 77, .signal = signal, .notify = SIGEV_SIGNAL});
}

static void arm(int timer, int flags, int64_t first, int64_t interval)
{
    OK(syscall(SYS_timer_settime, timer, flags,
               &(struct itimerspec){timespec_of(interval), timespec_of(first)}, NULL));
}

static int64_t time_left(int timer)
{
    struct itimerspec setting;

    OK(syscall(SYS_timer_gettime, timer, &setting));
    return setting.it_value.tv_sec * SECOND + setting.it_value.tv_nsec;
}

TEST(alarm_is_the_real_interval_timer)
{
    struct itimerval setting;

    CHECK_EQ(alarm(1000), 0);
    OK(getitimer(ITIMER_REAL, &setting));
    CHECK_RANGE(setting.it_value.tv_sec, 900, 1000);
    CHECK_RANGE(alarm(0), 900, 1000);
    OK(getitimer(ITIMER_REAL, &setting));
    CHECK(!timerisset(&setting.it_value));
    CHECK_ERRNO(getitimer(3, &setting), EINVAL);
    CHECK_ERRNO(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 1000000}}, NULL),
                EINVAL);
}

TEST(real_interval_timer_repeats)
{
    int64_t start = clock_ns(CLOCK_MONOTONIC);
    struct itimerval old;

    block_signal(SIGALRM);
    OK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL));
    for (int i = 0; i < 4; i++)
        CHECK_EQ(take_signal(SIGALRM).si_code, SI_KERNEL);
    CHECK(clock_ns(CLOCK_MONOTONIC) - start >= 20 * MILLISECOND);
    OK(setitimer(ITIMER_REAL, &(struct itimerval){0}, &old));
    CHECK_EQ(old.it_interval.tv_usec, 5000);
}

static void check_fires_while_computing(int which, int signal)
{
    caught_count = 0;
    catch_signal(signal, 0);
    OK(setitimer(which, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL));
    while (caught_count < 2)
        continue;
    OK(setitimer(which, &(struct itimerval){0}, NULL));
}

TEST(cpu_interval_timers)
{
    check_fires_while_computing(ITIMER_VIRTUAL, SIGVTALRM);
    check_fires_while_computing(ITIMER_PROF, SIGPROF);
}

TEST(default_event_is_sigalrm_with_the_id)
{
    timer_with(CLOCK_MONOTONIC, NULL);

    int timer = timer_with(CLOCK_MONOTONIC, NULL);

    block_signal(SIGALRM);
    arm(timer, 0, 1, 0);

    siginfo_t info = take_signal(SIGALRM);

    CHECK(info.si_code == SI_TIMER && info.si_timerid == timer && info.si_value.sival_int == timer);
    CHECK_EQ(time_left(timer), 0);
}

TEST(absolute_and_relative_expiry_on_each_clock)
{
    static const clockid_t clocks[] = {CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_BOOTTIME};

    for (size_t i = 0; i < COUNT(clocks); i++)
        for (int flags = 0; flags <= TIMER_ABSTIME; flags++) {
            int64_t delay = 5 * MILLISECOND, deadline = clock_ns(clocks[i]) + delay;

            arm(timer_for(clocks[i], SIGUSR1), flags, flags ? deadline : delay, 0);
            CHECK_EQ(take_signal(SIGUSR1).si_value.sival_int, 77);
            CHECK(clock_ns(clocks[i]) >= deadline);
        }
}

TEST(missed_periods_count_as_overruns)
{
    int timer = timer_for(CLOCK_REALTIME, SIGRTMIN);

    arm(timer, TIMER_ABSTIME, clock_ns(CLOCK_REALTIME) - 5500 * SECOND, 1000 * SECOND);
    CHECK_EQ(take_signal(SIGRTMIN).si_overrun, 5);
    CHECK_EQ(syscall(SYS_timer_getoverrun, timer), 5);
    CHECK(!is_pending(SIGRTMIN));
    CHECK_RANGE(time_left(timer), 400 * SECOND, 500 * SECOND);
}

TEST(tiny_period_does_not_starve_the_program)
{
    arm(timer_for(CLOCK_MONOTONIC, SIGUSR1), 0, 1, 1);
    sleep_ms(10);
    CHECK(take_signal(SIGUSR1).si_overrun > 1000);
}

TEST(disarmed_and_deleted_timers_stay_silent)
{
    int disarmed = timer_for(CLOCK_MONOTONIC, SIGUSR1),
        deleted = timer_for(CLOCK_MONOTONIC, SIGUSR1);
    int64_t deadline = clock_ns(CLOCK_MONOTONIC) + 50 * MILLISECOND;

    arm(disarmed, TIMER_ABSTIME, deadline, 0);
    arm(deleted, TIMER_ABSTIME, deadline, 0);
    arm(disarmed, 0, 0, 0);
    OK(syscall(SYS_timer_delete, deleted));

    bool in_time = clock_ns(CLOCK_MONOTONIC) < deadline;

    CHECK_ERRNO(syscall(SYS_timer_delete, deleted), EINVAL);
    sleep_ms(60);
    CHECK(!in_time || !is_pending(SIGUSR1));
}

TEST(timer_without_a_signal_counts_down)
{
    int timer = timer_with(CLOCK_MONOTONIC, &(struct event){.notify = SIGEV_NONE});

    arm(timer, 0, 1000 * SECOND, 0);
    CHECK_RANGE(time_left(timer), 900 * SECOND, 1000 * SECOND);
    arm(timer, 0, MILLISECOND, 0);
    WAIT_UNTIL(time_left(timer) == 0);
}

static void take_the_timer_signal(void)
{
    CHECK_EQ(take_signal(SIGUSR1).si_code, SI_TIMER);
}

TEST(timer_may_name_a_thread)
{
    struct thread thread;

    block_signal(SIGUSR1);
    thread_start(&thread, take_the_timer_signal);
    unblock_signal(SIGUSR1);
    arm(timer_with(
            CLOCK_MONOTONIC,
            &(struct event){.signal = SIGUSR1, .notify = SIGEV_THREAD_ID, .tid = thread.tid}),
        0, 1, 0);
    thread_join(&thread);
}

TEST(cpu_time_timers)
{
    for (clockid_t clock = CLOCK_PROCESS_CPUTIME_ID; clock <= CLOCK_THREAD_CPUTIME_ID; clock++) {
        int64_t start = clock_ns(clock);

        arm(timer_for(clock, SIGUSR1), 0, 20 * MILLISECOND, 0);
        while (!is_pending(SIGUSR1))
            burn_cpu_ms(1);
        take_signal(SIGUSR1);
        CHECK(clock_ns(clock) - start >= 20 * MILLISECOND);
    }
}

TEST(bad_timers)
{
    struct event foreign = {.signal = SIGUSR1, .notify = SIGEV_THREAD_ID, .tid = getppid()};
    int timer;

    CHECK_ERRNO(syscall(SYS_timer_create, 99, NULL, &timer), EINVAL);
    CHECK_ERRNO(syscall(SYS_timer_create, CLOCK_REALTIME, &(struct event){.signal = 65}, &timer),
                EINVAL);
    CHECK_ERRNO(syscall(SYS_timer_create, CLOCK_REALTIME, &foreign, &timer), EINVAL);
    CHECK_ERRNO(syscall(SYS_timer_settime, timer_with(CLOCK_REALTIME, NULL), 0,
                        &(struct itimerspec){.it_value = {0, -1}}, NULL),
                EINVAL);
}
