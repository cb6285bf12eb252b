/* What a handler does to the system call that it interrupts. */
#include "tools.h"

#include <linux/futex.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

static int ends[2];
static int word;
static pid_t parent;
static struct timespec long_time = {1000, 0};

static void interrupt_parent(void)
{
    wait_until_asleep(parent);
    OK(kill(parent, SIGUSR1));
}

static void release(int number, siginfo_t *info, void *context)
{
    CHECK_EQ(write(ends[1], "x", 1), 1);
    word = 1;
}

/* A child interrupts the next call that sleeps. The handler makes `ends[0]` readable. */
static pid_t interrupt_next_sleep(int flags)
{
    word = 0;
    parent = getpid();
    OK(pipe(ends));
    on_signal(SIGUSR1, release, flags);
    return spawn(interrupt_parent);
}

TEST(read_restarts_only_on_request)
{
    char byte;

    interrupt_next_sleep(0);
    CHECK_ERRNO(read(ends[0], &byte, 1), EINTR);
    interrupt_next_sleep(SA_RESTART);
    CHECK_EQ(read(ends[0], &byte, 1), 1);
}

TEST(partial_write_returns_its_count)
{
    int full[2];

    OK(pipe(full));
    interrupt_next_sleep(SA_RESTART);
    CHECK_EQ(write(full[1], map_private(MIB), MIB), fcntl(full[1], F_GETPIPE_SZ));
}

static pid_t victim;

static void kill_victim(int number, siginfo_t *info, void *context)
{
    OK(kill(victim, SIGKILL));
}

TEST(wait_restarts_only_on_request)
{
    victim = spawn(sleep_forever);
    interrupt_next_sleep(0);
    CHECK_ERRNO(waitpid(victim, NULL, 0), EINTR);
    on_signal(SIGUSR1, kill_victim, SA_RESTART);
    spawn(interrupt_parent);
    CHECK_EQ(waitpid(victim, NULL, 0), victim);
}

TEST(futex_restarts_only_without_a_timeout)
{
    interrupt_next_sleep(0);
    CHECK_ERRNO(syscall(SYS_futex, &word, FUTEX_WAIT, 0, NULL), EINTR);
    interrupt_next_sleep(SA_RESTART);
    CHECK_ERRNO(syscall(SYS_futex, &word, FUTEX_WAIT, 0, NULL), EAGAIN);
    interrupt_next_sleep(SA_RESTART);
    CHECK_ERRNO(syscall(SYS_futex, &word, FUTEX_WAIT, 0, &long_time), EINTR);
}

TEST(waits_for_events_never_restart)
{
    sigset_t other = set_of(SIGUSR2);
    struct epoll_event event;

    interrupt_next_sleep(SA_RESTART);
    CHECK_ERRNO(pause(), EINTR);
    interrupt_next_sleep(SA_RESTART);
    CHECK_ERRNO(poll(NULL, 0, -1), EINTR);
    interrupt_next_sleep(SA_RESTART);
    CHECK_ERRNO(select(0, NULL, NULL, NULL, NULL), EINTR);
    interrupt_next_sleep(SA_RESTART);
    CHECK_ERRNO(epoll_wait(epoll_create1(0), &event, 1, -1), EINTR);
    interrupt_next_sleep(SA_RESTART);
    CHECK_ERRNO(syscall(SYS_rt_sigtimedwait, &other, NULL, NULL, sizeof(long)), EINTR);
}

TEST(relative_sleep_reports_the_time_left)
{
    struct timespec left = {0}, deadline = timespec_of(clock_ns(CLOCK_MONOTONIC) + 1000 * SECOND);

    interrupt_next_sleep(SA_RESTART);
    CHECK_ERRNO(nanosleep(&long_time, &left), EINTR);
    CHECK_RANGE(left.tv_sec, 800, 1000);
    left.tv_sec = -1;
    interrupt_next_sleep(SA_RESTART);
    CHECK_EQ(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, &left), EINTR);
    CHECK_EQ(left.tv_sec, -1);
}

static void send_harmless_signals(void)
{
    for (;;) {
        OK(kill(parent, SIGWINCH));
        OK(kill(parent, SIGSTOP));
        sleep_ms(1);
        OK(kill(parent, SIGCONT));
        sleep_ms(5);
    }
}

/* A sleep that began again from its start each time would never end. */
TEST(signals_without_a_handler_neither_cut_nor_renew_a_timeout)
{
    struct timespec time = {0, 100 * MILLISECOND};
    int64_t start = clock_ns(CLOCK_MONOTONIC);

    parent = getpid();
    spawn(send_harmless_signals);
    OK(nanosleep(&time, NULL));
    CHECK_EQ(poll(NULL, 0, 100), 0);
    CHECK_ERRNO(syscall(SYS_futex, &word, FUTEX_WAIT, 0, &time), ETIMEDOUT);
    CHECK(clock_ns(CLOCK_MONOTONIC) - start >= 300 * MILLISECOND);
}
