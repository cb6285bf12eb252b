/* What Unix streams and TCP have in common. Each case runs on both. */
#include "socket.h"

#include <sys/sendfile.h>

#define STREAM_TEST(id)               \
    static void id(struct pair pair); \
    TEST(unix_##id)                   \
    {                                 \
        id(unix_pair(SOCK_STREAM));   \
    }                                 \
    TEST(tcp_##id)                    \
    {                                 \
        id(tcp_pair());               \
    }                                 \
    static void id(struct pair pair)

static struct pair shared;
static pid_t parent;

STREAM_TEST(has_no_boundaries)
{
    send_text(pair.client, "one");
    send_text(pair.client, "two");
    WAIT_UNTIL(ioctl_number(pair.server, FIONREAD) == 6);
    CHECK_STR(receive_text(pair.server, 4, MSG_PEEK), "onet");
    CHECK_STR(receive_text(pair.server, 100, MSG_PEEK), "onetwo");
    CHECK_EQ(events_now(pair.server), POLLIN | POLLOUT);
    CHECK_STR(receive_text(pair.server, 2, 0), "on");
    CHECK_STR(receive_text(pair.server, 100, 0), "etwo");
    CHECK_ERRNO(recv(pair.server, &(char){0}, 1, MSG_DONTWAIT), EAGAIN);
    CHECK_EQ(read(pair.server, NULL, 0), 0);
    CHECK_EQ(write(pair.server, "", 0), 0);
    CHECK_ERRNO(lseek(pair.server, 0, SEEK_CUR), ESPIPE);
}

static void send_late(void)
{
    wait_until_asleep(parent);
    send_text(shared.client, "def");
}

STREAM_TEST(waits_for_all)
{
    shared = pair;
    parent = getpid();
    send_text(pair.client, "abc");

    pid_t child = spawn(send_late);

    CHECK_STR(receive_text(pair.server, 5, MSG_WAITALL), "abcde");
    CHECK_EXITS(child, 0);
    OK(close(pair.client));
    CHECK_STR(receive_text(pair.server, 5, MSG_WAITALL), "f");
}

STREAM_TEST(half_close)
{
    send_text(pair.client, "last");
    OK(shutdown(pair.client, SHUT_WR));
    await_events(pair.server, POLLRDHUP);
    CHECK_EQ(events_now(pair.server), POLLIN | POLLOUT | POLLRDHUP);
    CHECK_STR(receive_text(pair.server, 100, 0), "last");
    CHECK_STR(receive_text(pair.server, 100, MSG_DONTWAIT), "");
    CHECK_ERRNO(send(pair.client, "x", 1, MSG_NOSIGNAL), EPIPE);
    send_text(pair.server, "reply");
    CHECK_STR(receive_text(pair.client, 100, 0), "reply");
    OK(shutdown(pair.server, SHUT_WR));
    await_events(pair.client, POLLIN | POLLHUP);
    CHECK_ERRNO(shutdown(pair.server, 3), EINVAL);
}

STREAM_TEST(unread_data_resets)
{
    send_text(pair.client, "ignored");
    await_events(pair.server, POLLIN);
    OK(close(pair.server));
    await_events(pair.client, POLLERR | POLLHUP);
    CHECK_ERRNO(read(pair.client, &(char){0}, 1), ECONNRESET);
    CHECK_EQ(read(pair.client, &(char){0}, 1), 0);
    CHECK_EQ(events_now(pair.client), POLLIN | POLLOUT | POLLRDHUP | POLLHUP);
}

STREAM_TEST(sigpipe)
{
    catch_signal(SIGPIPE, 0);
    OK(shutdown(pair.client, SHUT_WR));
    CHECK_ERRNO(write(pair.client, "x", 1), EPIPE);
    CHECK_EQ(caught_count, 1);
    CHECK_ERRNO(send(pair.client, "x", 1, MSG_NOSIGNAL), EPIPE);
    CHECK_EQ(caught_count, 1);
}

STREAM_TEST(each_arrival_is_an_edge)
{
    int epoll = watch_edges(pair.server, EPOLLIN);

    for (int i = 0; i < 3; i++) {
        CHECK_EQ(next_edge(epoll, 0), 0);
        send_text(pair.client, "x");
        CHECK_EQ(next_edge(epoll, -1), EPOLLIN);
    }
}

STREAM_TEST(full_then_writable)
{
    static char buffer[65536];

    OK(set_option(pair.client, SOL_SOCKET, SO_SNDBUF, 16384));
    CHECK_EQ(get_option(pair.client, SOL_SOCKET, SO_SNDBUF), 32768);

    long queued = fill_socket(pair.client, 8192);
    int epoll = watch_edges(pair.client, EPOLLOUT);

    while (queued)
        queued -= OK(read(pair.server, buffer, sizeof(buffer)));
    CHECK_EQ(next_edge(epoll, -1), EPOLLOUT);
}

enum {
    BULK_SIZE = 3 * MIB + 17,
};

static unsigned char bulk[BULK_SIZE], copy[BULK_SIZE];

static void send_bulk(void)
{
    struct iovec parts[] = {{bulk, 5}, {bulk + 5, 0}, {bulk + 5, BULK_SIZE - 5}};

    OK(set_option(shared.client, SOL_SOCKET, SO_SNDBUF, 65536));
    CHECK_EQ(sendmsg(shared.client, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 3}, 0),
             BULK_SIZE);
}

STREAM_TEST(bulk_arrives_whole)
{
    for (size_t i = 0; i < BULK_SIZE; i += 509)
        bulk[i] = i % 251;
    shared = pair;

    pid_t child = spawn(send_bulk);

    CHECK_EQ(recv(pair.server, copy, BULK_SIZE, MSG_WAITALL), BULK_SIZE);
    CHECK_EQ(memcmp(bulk, copy, BULK_SIZE), 0);
    CHECK_EXITS(child, 0);
}

STREAM_TEST(takes_sendfile)
{
    write_file("file", "from a file");
    CHECK_EQ(sendfile(pair.client, OK(open("file", O_RDONLY)), &(off_t){5}, 100), 6);
    CHECK_STR(receive_text(pair.server, 100, 0), "a file");
}

STREAM_TEST(times_out)
{
    struct timeval timeout = {0, 20000};
    int64_t start = clock_ns(CLOCK_MONOTONIC);

    OK(setsockopt(pair.server, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)));
    CHECK_ERRNO(read(pair.server, &(char){0}, 1), EAGAIN);
    CHECK(clock_ns(CLOCK_MONOTONIC) - start >= 10 * MILLISECOND);
    send_text(pair.client, "ab");
    await_events(pair.server, POLLIN);
    CHECK_STR(receive_text(pair.server, 5, MSG_WAITALL), "ab");
    timeout.tv_usec = 1000000;
    CHECK_ERRNO(setsockopt(pair.server, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)), EDOM);
}

static void interrupt_parent(void)
{
    wait_until_asleep(parent);
    OK(kill(parent, SIGUSR1));
}

STREAM_TEST(timeout_forbids_restart)
{
    struct timeval timeout = {1000, 0};

    parent = getpid();
    catch_signal(SIGUSR1, SA_RESTART);
    OK(setsockopt(pair.server, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)));

    pid_t child = spawn(interrupt_parent);

    CHECK_ERRNO(read(pair.server, &(char){0}, 1), EINTR);
    CHECK_EXITS(child, 0);
}

static void shut_down_late(void)
{
    wait_until_asleep(parent);
    OK(shutdown(shared.server, SHUT_RD));
}

STREAM_TEST(shutdown_wakes_reader)
{
    shared = pair;
    parent = getpid();

    pid_t child = spawn(shut_down_late);

    CHECK_EQ(read(pair.server, &(char){0}, 1), 0);
    CHECK_EXITS(child, 0);
}

STREAM_TEST(urgent_byte)
{
    CHECK_ERRNO(recv(pair.server, &(char){0}, 1, MSG_OOB), EINVAL);
    if (send(pair.client, "ab!", 3, MSG_OOB) < 0 && errno == EOPNOTSUPP)
        skip("this Linux has no urgent data on Unix sockets");
    send_text(pair.client, "cd");
    OK(shutdown(pair.client, SHUT_WR));
    await_events(pair.server, POLLPRI | POLLRDHUP);
    CHECK_EQ(sockatmark(pair.server), 0);
    CHECK_STR(receive_text(pair.server, 100, 0), "ab");
    CHECK_EQ(sockatmark(pair.server), 1);
    CHECK_STR(receive_text(pair.server, 100, MSG_OOB), "!");
    CHECK_EQ(events_now(pair.server) & POLLPRI, 0);
    CHECK_STR(receive_text(pair.server, 100, 0), "cd");
}

STREAM_TEST(bad_buffers)
{
    void *volatile bad = BAD_POINTER;

    CHECK_ERRNO(send(pair.client, bad, 10, 0), EFAULT);
    send_text(pair.client, "kept");
    CHECK_ERRNO(recv(pair.server, bad, 10, 0), EFAULT);
    CHECK_STR(receive_text(pair.server, 100, 0), "kept");
    CHECK_ERRNO(syscall(SYS_recvmsg, pair.server, bad, 0), EFAULT);
    CHECK_ERRNO(getsockname(pair.server, bad, &(socklen_t){16}), EFAULT);
    CHECK_ERRNO(getsockname(pair.server, &(struct sockaddr){0}, &(socklen_t){-1}), EINVAL);
}
