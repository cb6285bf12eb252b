/*
 * A server with several clients ready at once. On host sockets picket then reads ahead and holds
 * replies, and none of that may show.
 */
#include "socket.h"

#define CLIENTS 3

static struct pair pairs[CLIENTS];
static volatile bool *answered;

static void connect_all(void)
{
    for (int i = 0; i < CLIENTS; i++) {
        pairs[i] = tcp_pair();
        events_now(pairs[i].server);
    }
}

/* Every client asks, the server sees that, and it reads the first. Gives the last. */
static struct pair begin_round(const char *request)
{
    for (int i = 0; i < CLIENTS; i++)
        send_text(pairs[i].client, request);
    for (int i = 0; i < CLIENTS; i++) {
        WAIT_UNTIL(ioctl_number(pairs[i].server, FIONREAD) == (int)strlen(request));
        await_events(pairs[i].server, POLLIN);
    }
    CHECK_EQ(recv(pairs[0].server, NULL, strlen(request), MSG_TRUNC), strlen(request));
    return pairs[CLIENTS - 1];
}

static struct pair first_round(const char *request)
{
    connect_all();
    return begin_round(request);
}

static void reset(int fd)
{
    OK(setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger)));
    OK(close(fd));
}

TEST(request_can_be_read_in_every_way)
{
    int server = first_round("abcdef").server;

    CHECK_EQ(ioctl_number(server, FIONREAD), 6);
    CHECK_STR(receive_text(server, 100, MSG_PEEK), "abcdef");
    CHECK_ERRNO(syscall(SYS_read, server, BAD_POINTER, 2), EFAULT);
    CHECK_STR(receive_text(server, 2, 0), "ab");
    CHECK_EQ(recv(server, NULL, 1, MSG_TRUNC), 1);
    CHECK_EQ(events_now(server), POLLIN | POLLOUT);
    CHECK_STR(receive_text(server, 100, 0), "def");
    CHECK_EQ(events_now(server), POLLOUT);
    CHECK_ERRNO(recv(server, &(char){0}, 1, MSG_DONTWAIT), EAGAIN);
}

TEST(one_read_takes_what_came_later_too)
{
    struct pair last = first_round("early");
    int epoll = watch_edges(last.server, EPOLLIN);

    CHECK_EQ(next_edge(epoll, 0), EPOLLIN);
    send_text(last.client, ", late");
    WAIT_UNTIL(next_edge(epoll, -1) && ioctl_number(last.server, FIONREAD) == 11);
    CHECK_STR(receive_text(last.server, 100, MSG_PEEK), "early, late");
    CHECK_STR(receive_text(last.server, 100, 0), "early, late");
}

TEST(own_client_is_heard_at_once)
{
    struct pair last = first_round("one");

    send_text(last.client, "two");
    CHECK_STR(receive_text(last.server, 3, MSG_DONTWAIT), "one");
    CHECK_STR(receive_text(last.server, 3, MSG_DONTWAIT), "two");
}

TEST(waiting_for_all)
{
    struct pair last = first_round("one");

    send_text(last.client, "two");
    CHECK_STR(receive_text(last.server, 6, MSG_WAITALL | MSG_PEEK), "onetwo");
    CHECK_STR(receive_text(last.server, 6, MSG_WAITALL), "onetwo");
}

TEST(long_request_comes_whole)
{
    static char sent[9001], got[2 * sizeof(sent)];

    for (size_t i = 0; i < sizeof(sent) - 1; i++)
        sent[i] = (char)('a' + i % 23);
    CHECK_EQ(read(first_round(sent).server, got, sizeof(got)), sizeof(sent) - 1);
    CHECK_STR(got, sent);
}

TEST(end_comes_after_the_request)
{
    struct pair last = first_round("last words");

    OK(close(last.client));
    await_events(last.server, POLLRDHUP);
    CHECK_STR(receive_text(last.server, 100, 0), "last words");
    CHECK_STR(receive_text(last.server, 100, 0), "");
}

TEST(reset_comes_after_the_request)
{
    struct pair last = first_round("last words");

    reset(last.client);
    await_events(last.server, POLLHUP);
    CHECK_STR(receive_text(last.server, 100, 0), "last words");
    CHECK(events_now(last.server) & POLLERR);
    CHECK_ERRNO(read(last.server, &(char){0}, 1), ECONNRESET);
}

TEST(read_stops_at_the_urgent_byte)
{
    struct pair last = first_round("before");

    CHECK_EQ(send(last.client, "!", 1, MSG_OOB), 1);
    send_text(last.client, "after");
    await_events(last.server, POLLPRI);
    CHECK_EQ(ioctl_number(last.server, SIOCATMARK), 0);
    CHECK_STR(receive_text(last.server, 100, 0), "before");
    CHECK_EQ(ioctl_number(last.server, SIOCATMARK), 1);
    CHECK_STR(receive_text(last.server, 1, MSG_OOB), "!");
    CHECK_STR(receive_text(last.server, 100, 0), "after");
}

TEST(closing_on_an_unread_request_resets)
{
    struct pair last = first_round("unread");

    OK(close(last.server));
    CHECK_ERRNO(read(last.client, &(char){0}, 1), ECONNRESET);
}

TEST(replies_keep_their_order)
{
    static char large[5000], got[sizeof(large)];

    memset(large, 'x', sizeof(large));
    connect_all();
    for (int round = 0; round < 20; round++) {
        begin_round("?");
        for (int i = 0; i < CLIENTS; i++) {
            if (i)
                CHECK_STR(receive_text(pairs[i].server, 100, 0), "?");
            send_text(pairs[i].server, "head");
            CHECK_ERRNO(syscall(SYS_write, pairs[i].server, BAD_POINTER, 2), EFAULT);
            send_text(pairs[i].server, "er");
        }
        CHECK_EQ(write(pairs[1].server, large, sizeof(large)), sizeof(large));
        for (int i = 0; i < CLIENTS; i++)
            CHECK_STR(receive_text(pairs[i].client, 6, MSG_WAITALL), "header");
        CHECK_EQ(recv(pairs[1].client, got, sizeof(got), MSG_WAITALL), sizeof(got));
        CHECK(!memcmp(got, large, sizeof(got)));
    }
}

TEST(reply_comes_before_the_end)
{
    for (int round = 0; round < 20; round++) {
        first_round("?");
        send_text(pairs[0].server, "bye");
        OK(round % 2 ? close(pairs[0].server) : shutdown(pairs[0].server, SHUT_WR));
        CHECK_STR(receive_text(pairs[0].client, 100, MSG_WAITALL), "bye");
    }
}

static void await_reply(void)
{
    await_events(pairs[0].client, POLLIN);
    *answered = true;
}

TEST(reply_goes_while_the_server_computes)
{
    answered = map_shared(PAGE);
    for (int round = 0; round < 10; round++) {
        connect_all();
        *answered = false;
        pid_t client = spawn(await_reply);

        begin_round("?");
        send_text(pairs[0].server, "reply");
        while (!*answered) {
        }
        CHECK_EXITS(client, 0);
    }
}
