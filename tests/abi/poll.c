#include "ready.h"

#include <sys/eventfd.h>
#include <sys/select.h>

#define CLOSED_FD 50

static int ends[2];

static fd_set set_with(int fd)
{
    fd_set set;

    FD_ZERO(&set);
    FD_SET(fd, &set);
    return set;
}

TEST(poll_reports_each_entry)
{
    OK(pipe(ends));
    put(ends[1], "x");
    struct pollfd entries[] = {
        {ends[0], POLLIN | POLLRDNORM | POLLOUT, -1},
        {ends[0], 0, -1},
        {-1, POLLIN, -1},
        {CLOSED_FD, 0, -1},
        {OK(open("file", O_CREAT, 0600)), POLLIN | POLLOUT | POLLPRI, -1},
    };
    const short expected[] = {POLLIN | POLLRDNORM, 0, 0, POLLNVAL, POLLIN | POLLOUT};

    CHECK_EQ(poll(entries, COUNT(entries), -1), 3);
    for (size_t i = 0; i < COUNT(entries); i++)
        CHECK_EQ(entries[i].revents, expected[i]);
    OK(close(ends[1]));
    CHECK_EQ(poll(&entries[1], 1, -1), 1);
    CHECK_EQ(entries[1].revents, POLLHUP);
}

TEST(poll_checks_its_arguments)
{
    struct pollfd entries[11] = {0};

    CHECK_ERRNO(syscall(SYS_poll, BAD_POINTER, 1, 0), EFAULT);
    CHECK_ERRNO(ppoll(NULL, 0, &(struct timespec){0, SECOND}, NULL), EINVAL);
    CHECK_ERRNO(syscall(SYS_ppoll, NULL, 0, NULL, entries, 7), EINVAL);
    set_limit(RLIMIT_NOFILE, 10);
    CHECK_ERRNO(poll(entries, 11, 0), EINVAL);
}

TEST(poll_wakes_for_one_of_many)
{
    struct pollfd entries[300];

    for (size_t i = 0; i < COUNT(entries); i++)
        entries[i] = (struct pollfd){OK(eventfd(0, 0)), POLLIN, 0};
    pid_t waiter = IN_CHILD(CHECK_EQ(poll(entries, COUNT(entries), -1), 1);
                            CHECK_EQ(entries[217].revents, POLLIN));

    wait_until_asleep(waiter);
    OK(eventfd_write(entries[217].fd, 1));
    CHECK_EXITS(waiter, 0);
}

TEST(timeouts_are_not_early_and_are_counted_down)
{
    struct timespec precise = {0, 5 * MILLISECOND};
    struct timeval coarse = {0, 5000};
    int64_t start = clock_ns(CLOCK_MONOTONIC);

    CHECK_EQ(poll(NULL, 0, 5), 0);
    CHECK_EQ(syscall(SYS_ppoll, NULL, 0, &precise, NULL, 0), 0);
    CHECK_EQ(syscall(SYS_select, 0, NULL, NULL, NULL, &coarse), 0);
    CHECK(clock_ns(CLOCK_MONOTONIC) - start >= 15 * MILLISECOND);
    CHECK_EQ(precise.tv_nsec + coarse.tv_usec, 0);

    fd_set writing = set_with(OK(eventfd(0, 0)));

    coarse = (struct timeval){100, 900000000};
    CHECK_EQ(syscall(SYS_select, CLOSED_FD, NULL, &writing, NULL, &coarse), 1);
    CHECK_RANGE(coarse.tv_sec, 900, 1000);
}

TEST(select_counts_bits_and_clears_the_rest)
{
    int both = OK(eventfd(1, 0));
    fd_set reading = set_with(both), writing = reading, exceptions = reading;

    OK(pipe(ends));
    FD_SET(ends[0], &reading);
    CHECK_EQ(select(ends[1], &reading, &writing, &exceptions, NULL), 2);
    CHECK(FD_ISSET(both, &reading) && FD_ISSET(both, &writing));
    CHECK(!FD_ISSET(both, &exceptions) && !FD_ISSET(ends[0], &reading));
}

TEST(select_takes_a_hang_up_as_readable_alone)
{
    OK(pipe(ends));
    OK(close(ends[1]));
    fd_set reading = set_with(ends[0]), writing = reading, exceptions = reading;

    CHECK_EQ(select(ends[1], NULL, &writing, &exceptions, &(struct timeval){0, 1000}), 0);
    CHECK_EQ(select(ends[1], &reading, NULL, NULL, NULL), 1);
}

TEST(select_checks_its_arguments)
{
    fd_set closed = set_with(CLOSED_FD);
    struct timeval now = {0};

    CHECK_ERRNO(select(CLOSED_FD + 1, &closed, NULL, NULL, &now), EBADF);
    CHECK_EQ(select(CLOSED_FD, &closed, NULL, NULL, &now), 0);
    CHECK_ERRNO(select(-1, NULL, NULL, NULL, &now), EINVAL);
    CHECK_ERRNO(syscall(SYS_select, 0, NULL, NULL, NULL, &(struct timeval){0, -1}), EINVAL);
    CHECK_ERRNO(syscall(SYS_select, 1, BAD_POINTER, NULL, NULL, &now), EFAULT);
}

TEST(select_reads_no_further_than_the_descriptor_table)
{
    char *pages = map_private(2 * PAGE);

    OK(munmap(pages + PAGE, PAGE));
    CHECK_EQ(syscall(SYS_select, 1 << 20, pages, NULL, NULL, &(struct timeval){0}), 0);
}

TEST(mask_holds_for_the_wait_alone)
{
    sigset_t none;

    sigemptyset(&none);
    catch_signal(SIGUSR1, SA_RESTART);
    block_signal(SIGUSR1);
    OK(raise(SIGUSR1));
    CHECK_EQ(ppoll(&(struct pollfd){OK(eventfd(1, 0)), POLLIN, 0}, 1, NULL, &none), 1);
    CHECK_EQ(caught_count, 0);
    CHECK_ERRNO(ppoll(NULL, 0, &(struct timespec){0}, &none), EINTR);
    OK(raise(SIGUSR1));
    CHECK_ERRNO(pselect(0, NULL, NULL, NULL, NULL, &none), EINTR);
    CHECK_EQ(caught_count, 2);
    CHECK(is_blocked(SIGUSR1));
}
