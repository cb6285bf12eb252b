/* UDP. These hold on the private loopback and on host sockets alike. */
#include "socket.h"

static int udp_at(const char *text)
{
    return bound_socket(SOCK_DGRAM, ip_address(text, 0));
}

static struct pair udp_pair(void)
{
    struct pair pair = {udp_at("127.0.0.1"), udp_at("127.0.0.1")};

    OK(connect_to(pair.client, own_address(pair.server)));
    OK(connect_to(pair.server, own_address(pair.client)));
    return pair;
}

static void check_round_trip(const char *text)
{
    int client = udp_at(text);
    int server = udp_at(text);
    struct address from = {.length = sizeof(from.local)};

    CHECK_EQ(send_to(client, "ping", own_address(server)), 4);
    CHECK_EQ(recvfrom(server, (char[8]){0}, 8, 0, &from.any, &from.length), 4);
    CHECK(same_address(from, own_address(client)));
    CHECK_EQ(send_to(server, "pong", from), 4);
    CHECK_STR(receive_text(client, 100, 0), "pong");
}

TEST(round_trip)
{
    check_round_trip("127.0.0.1");
    check_round_trip("::1");
    check_round_trip("::ffff:127.0.0.1");
}

TEST(keeps_boundaries)
{
    struct pair pair = udp_pair();
    char buffer[2];
    struct msghdr header = {.msg_iov = &(struct iovec){buffer, 2}, .msg_iovlen = 1};

    send_text(pair.client, "first");
    send_text(pair.client, "");
    send_text(pair.client, "third");
    CHECK_EQ(recv(pair.server, NULL, 0, MSG_PEEK | MSG_TRUNC), 5);
    CHECK_EQ(ioctl_number(pair.server, FIONREAD), 5);
    CHECK_EQ(recvmsg(pair.server, &header, 0), 2);
    CHECK_EQ(header.msg_flags, MSG_TRUNC);
    CHECK_STR(receive_text(pair.server, 100, 0), "");
    await_events(pair.server, POLLIN);
    CHECK_EQ(recv(pair.server, buffer, 2, MSG_TRUNC), 5);
    CHECK_EQ(events_now(pair.server), POLLOUT);
}

TEST(size_limit)
{
    static char data[65508];
    struct pair pair = udp_pair();

    CHECK_ERRNO(send(pair.client, data, sizeof(data), 0), EMSGSIZE);
    CHECK_EQ(send(pair.client, data, sizeof(data) - 1, 0), sizeof(data) - 1);
    CHECK_EQ(recv(pair.server, data, sizeof(data), 0), sizeof(data) - 1);
}

TEST(closed_port_is_reported)
{
    struct pair pair = udp_pair();

    /* It stays bound, so that nobody else gets the port, but hears only from itself. */
    OK(connect_to(pair.server, own_address(pair.server)));
    send_text(pair.client, "anyone?");
    await_events(pair.client, POLLERR);
    CHECK_ERRNO(recv(pair.client, &(char){0}, 1, 0), ECONNREFUSED);
    CHECK_EQ(events_now(pair.client), POLLOUT);
    CHECK_ERRNO(recv(pair.server, &(char){0}, 1, MSG_DONTWAIT), EAGAIN);
}

TEST(connect_and_disconnect)
{
    int server = udp_at("127.0.0.1");
    int client = OK(socket(AF_INET, SOCK_DGRAM, 0));

    CHECK_ERRNO(send(client, "x", 1, 0), EDESTADDRREQ);
    CHECK_ERRNO(listen(client, 1), EOPNOTSUPP);
    CHECK_ERRNO(accept(client, NULL, NULL), EOPNOTSUPP);
    OK(connect_to(client, own_address(server)));
    CHECK(same_address(own_address(client), ip_address("127.0.0.1", port_of(client))));
    CHECK(same_address(peer_address(client), own_address(server)));
    OK(connect(client, &(struct sockaddr){.sa_family = AF_UNSPEC}, sizeof(struct sockaddr)));
    CHECK_ERRNO(getpeername(client, &(struct sockaddr){0}, &(socklen_t){16}), ENOTCONN);
    CHECK(same_address(own_address(client), ip_address("0.0.0.0", 0)));
}

TEST(shutdown_ends_receiving)
{
    struct pair pair = udp_pair();

    OK(shutdown(pair.client, SHUT_RDWR));
    CHECK_EQ(recv(pair.client, &(char){0}, 1, 0), 0);
    CHECK_ERRNO(recv(pair.client, &(char){0}, 1, MSG_DONTWAIT), EAGAIN);
    CHECK_ERRNO(send(pair.client, "x", 1, 0), EPIPE);
}

TEST(full_receiver_drops)
{
    struct pair pair = udp_pair();
    int received = 0;

    OK(set_option(pair.server, SOL_SOCKET, SO_RCVBUF, 4096));
    for (int i = 0; i < 100; i++)
        send_text(pair.client, "flood");
    await_events(pair.server, POLLIN);
    while (recv(pair.server, &(char){0}, 1, MSG_DONTWAIT) == 1)
        received++;
    CHECK_RANGE(received, 1, 50);
}

TEST(more_joins_sends)
{
    struct pair pair = udp_pair();

    CHECK_EQ(send(pair.client, "head ", 5, MSG_MORE), 5);
    CHECK_EQ(events_now(pair.server), POLLOUT);
    send_text(pair.client, "tail");
    CHECK_STR(receive_text(pair.server, 100, 0), "head tail");
}

TEST(many_messages_in_one_call)
{
    struct pair pair = udp_pair();
    char texts[4][8] = {"a", "bb", "ccc"};
    struct iovec vectors[4];
    struct mmsghdr headers[4] = {0};

    for (size_t i = 0; i < COUNT(headers); i++) {
        vectors[i] = (struct iovec){texts[i], i + 1};
        headers[i].msg_hdr = (struct msghdr){.msg_iov = &vectors[i], .msg_iovlen = 1};
    }
    CHECK_EQ(syscall(SYS_sendmmsg, pair.client, headers, 3, 0), 3);
    CHECK_EQ(headers[2].msg_len, 3);
    memset(texts, 0, sizeof(texts));
    CHECK_EQ(recvmmsg(pair.server, headers, 2, 0, NULL), 2);
    CHECK_EQ(recvmmsg(pair.server, headers + 2, 2, MSG_WAITFORONE, NULL), 1);
    CHECK_STR(texts[1], "bb");
    CHECK_STR(texts[2], "ccc");
    CHECK_ERRNO(recvmmsg(pair.server, headers, 4, MSG_DONTWAIT, NULL), EAGAIN);
}
