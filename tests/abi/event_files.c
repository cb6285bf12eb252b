/* eventfd, timerfd and signalfd. */
#include "ready.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/sendfile.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>

#define HOUR (3600 * SECOND)

static uint64_t count_from(int fd)
{
    uint64_t count;

    CHECK_EQ(read(fd, &count, sizeof(count)), sizeof(count));
    return count;
}

static void arm(int fd, int flags, int64_t value, int64_t interval)
{
    OK(timerfd_settime(fd, flags, &(struct itimerspec){timespec_of(interval), timespec_of(value)},
                       NULL));
}

static int signals_file(int number, int flags)
{
    sigset_t set = set_of(number);

    block_signal(number);
    return OK(signalfd(-1, &set, flags));
}

static struct signalfd_siginfo record_from(int fd)
{
    struct signalfd_siginfo record;

    CHECK_EQ(read(fd, &record, sizeof(record)), sizeof(record));
    return record;
}

TEST(eventfd_adds_up)
{
    int fd = OK(eventfd(3, EFD_NONBLOCK));
    uint64_t count;

    OK(eventfd_write(fd, 4));
    CHECK_EQ(ready(fd), POLLIN | POLLOUT);
    CHECK_ERRNO(read(fd, &count, 7), EINVAL);
    CHECK_EQ(count_from(fd), 7);
    CHECK_ERRNO(eventfd_read(fd, &count), EAGAIN);
    CHECK_ERRNO(eventfd_write(fd, UINT64_MAX), EINVAL);
    OK(eventfd_write(fd, UINT64_MAX - 1));
    CHECK_EQ(ready(fd), POLLIN);
    CHECK_ERRNO(eventfd_write(fd, 1), EAGAIN);
    CHECK_ERRNO(eventfd(0, 2), EINVAL);
}

TEST(eventfd_as_a_semaphore_blocks_both_ways)
{
    int fd = OK(eventfd(0, EFD_SEMAPHORE));
    pid_t child = IN_CHILD(CHECK_EQ(count_from(fd), 1));

    wait_until_asleep(child);
    OK(eventfd_write(fd, UINT64_MAX - 1));
    CHECK_EXITS(child, 0);
    wait_until_asleep(child = IN_CHILD(OK(eventfd_write(fd, 2))));
    CHECK_EQ(count_from(fd), 1);
    CHECK_EXITS(child, 0);
}

TEST(timerfd_rings_once)
{
    int fd = OK(timerfd_create(CLOCK_MONOTONIC, 0));
    int64_t start = clock_ns(CLOCK_MONOTONIC);
    struct itimerspec left;

    arm(fd, 0, 3 * MILLISECOND, 0);
    CHECK_EQ(count_from(fd), 1);
    CHECK(clock_ns(CLOCK_MONOTONIC) - start >= 3 * MILLISECOND);
    CHECK_EQ(ready(fd), 0);
    OK(timerfd_gettime(fd, &left));
    CHECK_EQ(left.it_value.tv_sec + left.it_value.tv_nsec, 0);
}

TEST(timerfd_counts_missed_periods)
{
    int fd = OK(timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK));
    struct itimerspec left;

    arm(fd, TFD_TIMER_ABSTIME, clock_ns(CLOCK_REALTIME) - 5 * HOUR / 2, HOUR);
    CHECK_EQ(poll(&(struct pollfd){fd, POLLIN, 0}, 1, -1), 1);
    OK(timerfd_gettime(fd, &left));
    CHECK_RANGE(left.it_value.tv_sec, 1600, 1800);
    CHECK_EQ(left.it_interval.tv_sec, 3600);
    CHECK_EQ(count_from(fd), 3);
    CHECK_ERRNO(read(fd, &left, sizeof(uint64_t)), EAGAIN);
}

TEST(timerfd_forgets_expiries_when_set)
{
    int fd = OK(timerfd_create(CLOCK_BOOTTIME, 0));
    struct itimerspec old;

    arm(fd, 0, 1, 0);
    WAIT_UNTIL(ready(fd) == POLLIN);
    arm(fd, 0, HOUR, 0);
    CHECK_EQ(ready(fd), 0);
    OK(timerfd_settime(fd, 0, &(struct itimerspec){0}, &old));
    CHECK_RANGE(old.it_value.tv_sec, 3400, 3600);
}

TEST(timerfd_errors)
{
    int fd = OK(timerfd_create(CLOCK_MONOTONIC, 0));
    struct itimerspec spec = {.it_value.tv_nsec = SECOND};

    CHECK_ERRNO(timerfd_create(CLOCK_PROCESS_CPUTIME_ID, 0), EINVAL);
    CHECK_ERRNO(timerfd_settime(fd, 0, &spec, NULL), EINVAL);
    CHECK_ERRNO(timerfd_settime(fd, 4, &(struct itimerspec){0}, NULL), EINVAL);
    CHECK_ERRNO(timerfd_gettime(OK(eventfd(0, 0)), &spec), EINVAL);
    CHECK_ERRNO(timerfd_gettime(-1, &spec), EBADF);
    CHECK_ERRNO(write(fd, &spec, sizeof(uint64_t)), EINVAL);
}

TEST(signalfd_takes_queued_signals_in_order)
{
    int fd = signals_file(SIGRTMIN, SFD_NONBLOCK);
    struct signalfd_siginfo records[3];

    CHECK_ERRNO(read(fd, records, sizeof(records)), EAGAIN);
    for (int i = 1; i <= 2; i++)
        OK(sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_int = i}));
    CHECK_EQ(ready(fd), POLLIN);
    CHECK_ERRNO(read(fd, records, sizeof(*records) - 1), EINVAL);
    CHECK_EQ(read(fd, records, sizeof(records)), 2 * sizeof(*records));
    CHECK(records[0].ssi_int == 1 && records[1].ssi_int == 2);
    CHECK_EQ(records[0].ssi_code, SI_QUEUE);
    CHECK_EQ(records[0].ssi_pid, getpid());
    CHECK(!is_pending(SIGRTMIN));
}

TEST(signalfd_describes_a_child_and_can_change_its_set)
{
    int fd = signals_file(SIGUSR1, 0);
    sigset_t set = set_of(SIGCHLD);

    block_signal(SIGCHLD);
    CHECK_EQ(signalfd(fd, &set, 0), fd);
    CHECK_ERRNO(signalfd(OK(eventfd(0, 0)), &set, 0), EINVAL);
    pid_t parent = getpid(), child = IN_CHILD(wait_until_asleep(parent); _exit(7));
    struct signalfd_siginfo record = record_from(fd);

    CHECK_EQ(record.ssi_pid, child);
    CHECK_EQ(record.ssi_code, CLD_EXITED);
    CHECK_EQ(record.ssi_status, 7);
}

TEST(signalfd_wakes_epoll_and_outlives_who_added_it)
{
    int fd = signals_file(SIGUSR1, 0), set = OK(epoll_create1(0));
    struct epoll_event event = {.events = EPOLLIN};
    pid_t child = IN_CHILD(OK(epoll_ctl(set, EPOLL_CTL_ADD, fd, &event));
                           CHECK_EQ(epoll_wait(set, &event, 1, -1), 1);
                           CHECK_EQ(record_from(fd).ssi_pid, getppid()));

    wait_until_asleep(child);
    OK(kill(child, SIGUSR1));
    CHECK_EXITS(child, 0);
    OK(epoll_ctl(set, EPOLL_CTL_DEL, fd, NULL));
}

static void check_sends_no_signal(int fd)
{
    OK(fcntl(fd, F_SETOWN, getpid()));
    OK(fcntl(fd, F_SETSIG, SIGRTMIN));
    OK(fcntl(fd, F_SETFL, O_ASYNC));
    OK(raise(SIGUSR1));
    take_signal(SIGUSR1);
    CHECK(!is_pending(SIGRTMIN));
    CHECK_EQ(fcntl(fd, F_GETFL) & O_ASYNC, 0);
    CHECK_ERRNO(ioctl(fd, FIOASYNC, &(int){1}), ENOTTY);
}

/* Otherwise each signal would make a signalfd send the next. */
TEST(no_signal_driven_io)
{
    sigset_t set = set_of(SIGUSR1);
    int signals = OK(signalfd(-1, &set, 0)), watcher = OK(epoll_create1(0));

    block_signal(SIGUSR1);
    block_signal(SIGRTMIN);
    OK(epoll_ctl(watcher, EPOLL_CTL_ADD, signals, &(struct epoll_event){.events = EPOLLIN}));
    check_sends_no_signal(signals);
    check_sends_no_signal(watcher);
    check_sends_no_signal(OK(eventfd(0, 0)));
    check_sends_no_signal(OK(open("file", O_CREAT | O_RDWR, 0600)));
}

TEST(no_position)
{
    int fd = OK(eventfd(1, 0));
    uint64_t count = 1;

    CHECK_EQ(lseek(fd, 8, SEEK_SET), 0);
    CHECK_ERRNO(pread(fd, &count, sizeof(count), 0), ESPIPE);
    CHECK_ERRNO(pwrite(fd, &count, sizeof(count), 0), ESPIPE);
    CHECK_ERRNO(sendfile(OK(open("file", O_CREAT | O_RDWR, 0600)), fd, NULL, 8), EINVAL);
    CHECK_EQ(count_from(fd), 1);
}
