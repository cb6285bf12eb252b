#include "ready.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

static int set, ends[2];

static int control(int in, int operation, int fd, uint32_t events)
{
    return epoll_ctl(in, operation, fd, &(struct epoll_event){events, {.fd = fd}});
}

static void watch(int fd, uint32_t events)
{
    if (!set)
        set = OK(epoll_create1(0));
    OK(control(set, EPOLL_CTL_ADD, fd, events));
}

/* The events of the one ready item, or 0. */
static uint32_t next_events(int timeout)
{
    struct epoll_event events[2] = {0};

    CHECK_RANGE(epoll_wait(set, events, 2, timeout), 0, 1);
    return events[0].events;
}

TEST(level_repeats_while_it_holds)
{
    OK(pipe(ends));
    watch(ends[0], EPOLLIN);
    CHECK_EQ(next_events(2), 0);
    put(ends[1], "x");
    CHECK_EQ(next_events(0), EPOLLIN);
    CHECK_EQ(next_events(0), EPOLLIN);
    take(ends[0]);
    CHECK_EQ(next_events(0), 0);
    OK(control(set, EPOLL_CTL_MOD, ends[0], 0));
    OK(close(ends[1]));
    CHECK_EQ(next_events(0), EPOLLHUP);
}

TEST(each_write_is_one_edge_though_nothing_is_read)
{
    int counter = OK(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC));

    OK(pipe(ends));
    watch(counter, EPOLLIN | EPOLLET);
    watch(ends[0], EPOLLIN | EPOLLET);
    for (int i = 0; i < 3; i++) {
        OK(eventfd_write(counter, 1));
        CHECK_EQ(next_events(0), EPOLLIN);
        CHECK_EQ(next_events(0), 0);
        put(ends[1], "x");
        CHECK_EQ(next_events(0), EPOLLIN);
        CHECK_EQ(next_events(0), 0);
    }
    OK(control(set, EPOLL_CTL_MOD, counter, EPOLLIN | EPOLLET));
    CHECK_EQ(next_events(0), EPOLLIN);
}

TEST(half_close_and_close_are_separate_edges)
{
    OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    watch(ends[0], EPOLLIN | EPOLLRDHUP | EPOLLET);
    OK(shutdown(ends[1], SHUT_WR));
    CHECK_EQ(next_events(0), EPOLLIN | EPOLLRDHUP);
    OK(close(ends[1]));
    CHECK_EQ(next_events(0), EPOLLIN | EPOLLRDHUP | EPOLLHUP);
}

static void await_one_shot(void)
{
    CHECK_EQ(next_events(-1), EPOLLIN);
    CHECK_EQ(next_events(0), 0);
}

TEST(adding_or_rearming_wakes_a_waiter)
{
    struct thread waiter;

    OK(pipe(ends));
    put(ends[1], "x");
    set = OK(epoll_create(1));
    for (int round = 0; round < 2; round++) {
        thread_start(&waiter, await_one_shot);
        wait_until_asleep(waiter.tid);
        OK(control(set, round ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, ends[0], EPOLLIN | EPOLLONESHOT));
        thread_join(&waiter);
    }
    OK(close(ends[1]));
    CHECK_EQ(next_events(0), 0);
}

TEST(level_reaches_every_waiter)
{
    pid_t waiters[3];

    OK(pipe(ends));
    watch(ends[0], EPOLLIN);
    for (size_t i = 0; i < COUNT(waiters); i++)
        wait_until_asleep(waiters[i] = IN_CHILD(CHECK_EQ(next_events(-1), EPOLLIN)));
    put(ends[1], "x");
    for (size_t i = 0; i < COUNT(waiters); i++)
        CHECK_EXITS(waiters[i], 0);
}

TEST(exclusive_wakes_one_set)
{
    int counter = OK(eventfd(0, 0));
    pid_t waiters[2];

    for (size_t i = 0; i < COUNT(waiters); i++) {
        set = 0;
        watch(counter, EPOLLIN | EPOLLEXCLUSIVE);
        wait_until_asleep(waiters[i] = IN_CHILD(next_events(-1)));
    }
    OK(eventfd_write(counter, 1));
    CHECK_EXITS(waiters[0], 0);
    CHECK_EQ(next_events(0), 0);
    CHECK_ERRNO(control(set, EPOLL_CTL_MOD, counter, EPOLLIN), EINVAL);
    OK(eventfd_write(counter, 1));
    CHECK_EXITS(waiters[1], 0);
}

TEST(ready_items_take_turns)
{
    struct epoll_event event;
    int first = OK(eventfd(1, 0)), second = OK(eventfd(1, 0));

    watch(first, EPOLLIN);
    watch(second, EPOLLIN);
    for (int i = 0; i < 4; i++) {
        CHECK_EQ(epoll_wait(set, &event, 1, 0), 1);
        CHECK_EQ(event.data.fd, i % 2 ? second : first);
    }
}

TEST(item_lasts_as_long_as_its_open_file)
{
    int counter = OK(eventfd(1, 0)), copy = OK(dup(counter));

    watch(counter, EPOLLIN);
    CHECK_ERRNO(control(set, EPOLL_CTL_DEL, copy, 0), ENOENT);
    OK(close(counter));
    CHECK_EQ(next_events(0), EPOLLIN);
    OK(close(copy));
    CHECK_EQ(next_events(0), 0);
}

TEST(bad_buffer_keeps_the_event)
{
    watch(OK(eventfd(1, 0)), EPOLLIN | EPOLLET);
    CHECK_ERRNO(syscall(SYS_epoll_wait, set, BAD_POINTER, 1, 0), EFAULT);
    CHECK_EQ(next_events(0), EPOLLIN);
}

TEST(errors)
{
    struct epoll_event event;

    OK(pipe(ends));
    watch(ends[0], EPOLLIN);
    CHECK_ERRNO(syscall(SYS_epoll_create, 0), EINVAL);
    CHECK_ERRNO(epoll_create1(1), EINVAL);
    CHECK_ERRNO(control(set, EPOLL_CTL_ADD, ends[0], EPOLLIN), EEXIST);
    CHECK_ERRNO(control(set, EPOLL_CTL_MOD, ends[1], EPOLLIN), ENOENT);
    CHECK_ERRNO(control(set, EPOLL_CTL_ADD, set, EPOLLIN), EINVAL);
    CHECK_ERRNO(control(set, 0, ends[1], EPOLLIN), EINVAL);
    CHECK_ERRNO(control(ends[0], EPOLL_CTL_ADD, ends[1], EPOLLIN), EINVAL);
    CHECK_ERRNO(control(set, EPOLL_CTL_ADD, -1, EPOLLIN), EBADF);
    CHECK_ERRNO(control(set, EPOLL_CTL_ADD, OK(creat("file", 0600)), EPOLLIN), EPERM);
    CHECK_ERRNO(control(set, EPOLL_CTL_ADD, OK(open("/dev/null", O_RDONLY)), EPOLLIN), EPERM);
    CHECK_ERRNO(control(set, EPOLL_CTL_ADD, ends[1], EPOLLEXCLUSIVE | EPOLLONESHOT), EINVAL);
    CHECK_ERRNO(epoll_wait(set, &event, 0, 0), EINVAL);
    CHECK_ERRNO(epoll_wait(ends[0], &event, 1, 0), EINVAL);
    OK(epoll_ctl(set, EPOLL_CTL_DEL, ends[0], NULL));
}

TEST(sets_nest_five_deep_and_never_in_a_loop)
{
    OK(pipe(ends));
    watch(ends[0], EPOLLIN);
    int innermost = set;

    for (int depth = 1; depth < 5; depth++) {
        int inner = set;

        set = 0;
        watch(inner, EPOLLIN);
        CHECK_ERRNO(control(innermost, EPOLL_CTL_ADD, set, EPOLLIN), ELOOP);
    }
    CHECK_ERRNO(control(OK(epoll_create1(0)), EPOLL_CTL_ADD, set, EPOLLIN), ELOOP);
    pid_t waiter = IN_CHILD(CHECK_EQ(next_events(-1), EPOLLIN));

    wait_until_asleep(waiter);
    put(ends[1], "x");
    CHECK_EXITS(waiter, 0);
    CHECK_EQ(ready(set), POLLIN);
    take(ends[0]);
    CHECK_EQ(ready(set), 0);
}

TEST(masks_and_fine_timeouts)
{
    struct epoll_event event;
    sigset_t none;
    int64_t start = clock_ns(CLOCK_MONOTONIC);

    set = OK(epoll_create1(0));
    CHECK_EQ(syscall(SYS_epoll_pwait2, set, &event, 1, &(struct timespec){0, 2500000}, NULL, 0), 0);
    CHECK(clock_ns(CLOCK_MONOTONIC) - start >= 2500000);
    sigemptyset(&none);
    catch_signal(SIGUSR1, SA_RESTART);
    block_signal(SIGUSR1);
    OK(raise(SIGUSR1));
    CHECK_ERRNO(epoll_pwait(set, &event, 1, -1, &none), EINTR);
    CHECK(caught_count == 1 && is_blocked(SIGUSR1));
}
