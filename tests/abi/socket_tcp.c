/* TCP connections. These hold on the private loopback and on host sockets alike. */
#include "socket.h"

#define LOOPBACK ip_address("127.0.0.1", 0)

static int shared_listener;
static pid_t parent;

TEST(creation)
{
    int fd = OK(socket(AF_INET6, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));

    CHECK_EQ(fcntl(fd, F_GETFL), O_RDWR | O_NONBLOCK);
    CHECK_EQ(fcntl(fd, F_GETFD), FD_CLOEXEC);
    CHECK_EQ(get_option(fd, SOL_SOCKET, SO_DOMAIN), AF_INET6);
    CHECK_EQ(get_option(fd, SOL_SOCKET, SO_TYPE), SOCK_STREAM);
    CHECK_EQ(get_option(fd, SOL_SOCKET, SO_PROTOCOL), IPPROTO_TCP);
    CHECK_ERRNO(socket(AF_INET, SOCK_STREAM, IPPROTO_UDP), EPROTONOSUPPORT);
    CHECK_ERRNO(syscall(SYS_socket, AF_INET, SOCK_STREAM | 0x100, 0), EINVAL);
    CHECK_ERRNO(socket(200, SOCK_STREAM, 0), EAFNOSUPPORT);
    CHECK_ERRNO(socketpair(AF_INET, SOCK_STREAM, 0, (int[2]){0}), EOPNOTSUPP);
    CHECK_ERRNO(listen(OK(open(".", O_RDONLY)), 1), ENOTSOCK);
    CHECK_ERRNO(listen(999, 1), EBADF);
}

TEST(unconnected)
{
    int fd = OK(socket(AF_INET, SOCK_STREAM, 0));

    CHECK_EQ(events_now(fd), POLLOUT | POLLHUP);
    CHECK(same_address(own_address(fd), ip_address("0.0.0.0", 0)));
    CHECK_ERRNO(getpeername(fd, &(struct sockaddr){0}, &(socklen_t){16}), ENOTCONN);
    CHECK_ERRNO(read(fd, &(char){0}, 1), ENOTCONN);
    CHECK_ERRNO(send(fd, "x", 1, MSG_NOSIGNAL), EPIPE);
    CHECK_ERRNO(accept(fd, NULL, NULL), EINVAL);
    CHECK_ERRNO(bind(fd, &(struct sockaddr){.sa_family = AF_INET}, 4), EINVAL);
    CHECK_ERRNO(bind_to(fd, ip_address("::1", 0)), EAFNOSUPPORT);
    CHECK_ERRNO(shutdown(fd, SHUT_RDWR), ENOTCONN);
}

static void check_addresses(const char *text)
{
    int listener = listener_at(ip_address(text, 0));
    int client = connected_socket(SOCK_STREAM, own_address(listener));
    struct address from = {.length = sizeof(from.local)};
    int server = OK(accept4(listener, &from.any, &from.length, SOCK_NONBLOCK));

    CHECK(same_address(from, own_address(client)));
    CHECK(same_address(peer_address(server), from));
    CHECK(same_address(own_address(server), ip_address(text, port_of(listener))));
    CHECK(same_address(peer_address(client), own_address(listener)));
    CHECK_EQ(fcntl(server, F_GETFL), O_RDWR | O_NONBLOCK);
    CHECK_EQ(get_option(listener, SOL_SOCKET, SO_ACCEPTCONN), 1);
    CHECK_EQ(get_option(server, SOL_SOCKET, SO_ACCEPTCONN), 0);
    CHECK_ERRNO(connect_to(client, own_address(listener)), EISCONN);
    CHECK_ERRNO(listen(client, 1), EINVAL);
    CHECK_ERRNO(bind_to(listener, ip_address(text, 0)), EINVAL);
}

TEST(addresses)
{
    check_addresses("127.0.0.1");
    check_addresses("127.3.2.1");
    check_addresses("::1");
    check_addresses("::ffff:127.0.0.1");
}

TEST(refused)
{
    struct address deaf = own_address(bound_socket(SOCK_STREAM, LOOPBACK));
    int fd = OK(socket(AF_INET, SOCK_STREAM, 0));

    CHECK_ERRNO(connect_to(fd, deaf), ECONNREFUSED);
    OK(connect_to(fd, own_address(listener_at(LOOPBACK))));

    fd = OK(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0));
    CHECK_ERRNO(connect_to(fd, deaf), EINPROGRESS);
    await_events(fd, POLLIN | POLLOUT | POLLERR | POLLHUP);
    CHECK_EQ(get_option(fd, SOL_SOCKET, SO_ERROR), ECONNREFUSED);
    CHECK_EQ(get_option(fd, SOL_SOCKET, SO_ERROR), 0);
    CHECK_EQ(events_now(fd) & POLLERR, 0);
}

TEST(each_client_is_an_edge)
{
    int listener = bound_socket(SOCK_STREAM | SOCK_NONBLOCK, LOOPBACK);

    OK(listen(listener, 8));

    int epoll = watch_edges(listener, EPOLLIN);

    for (int i = 0; i < 3; i++) {
        int client = OK(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0));
        struct pollfd entry = {client, POLLWRNORM, 0};

        CHECK_ERRNO(connect_to(client, own_address(listener)), EINPROGRESS);
        CHECK_EQ(poll(&entry, 1, -1), 1);
        CHECK_EQ(entry.revents, POLLWRNORM);
        CHECK_EQ(get_option(client, SOL_SOCKET, SO_ERROR), 0);
        OK(connect_to(client, own_address(listener)));
        CHECK_ERRNO(connect_to(client, own_address(listener)), EISCONN);
        CHECK_EQ(next_edge(epoll, -1), EPOLLIN);
        OK(accept(listener, NULL, NULL));
        if (i)
            CHECK_ERRNO(accept(listener, NULL, NULL), EAGAIN);
    }
}

TEST(clients_are_accepted_in_order)
{
    int listener = listener_at(LOOPBACK);
    int clients[40];

    for (size_t i = 0; i < COUNT(clients); i++)
        clients[i] = connected_socket(SOCK_STREAM, own_address(listener));
    for (size_t i = 0; i < COUNT(clients); i++) {
        CHECK_EQ(events_now(listener), POLLIN);
        CHECK(
            same_address(peer_address(OK(accept(listener, NULL, NULL))), own_address(clients[i])));
    }
    CHECK_EQ(events_now(listener), 0);
}

HEAVY_TEST(full_backlog_delays)
{
    int listener = bound_socket(SOCK_STREAM, LOOPBACK);
    int late = OK(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0));

    OK(listen(listener, 0));
    connected_socket(SOCK_STREAM, own_address(listener));
    await_events(listener, POLLIN);
    CHECK_ERRNO(connect_to(late, own_address(listener)), EINPROGRESS);
    CHECK_ERRNO(connect_to(late, own_address(listener)), EALREADY);
    CHECK_EQ(events_now(late), 0);
    OK(accept(listener, NULL, NULL));
    await_events(late, POLLOUT);
    CHECK_EQ(get_option(late, SOL_SOCKET, SO_ERROR), 0);
}

TEST(connect_times_out)
{
    int listener = bound_socket(SOCK_STREAM, LOOPBACK);
    int late = OK(socket(AF_INET, SOCK_STREAM, 0));
    struct timeval timeout = {0, 20000};

    OK(listen(listener, 0));
    connected_socket(SOCK_STREAM, own_address(listener));
    await_events(listener, POLLIN);
    OK(setsockopt(late, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)));
    CHECK_ERRNO(connect_to(late, own_address(listener)), EINPROGRESS);
    CHECK_ERRNO(connect_to(late, own_address(listener)), EALREADY);
}

TEST(client_outlasts_a_lack_of_descriptors)
{
    int listener = listener_at(LOOPBACK);
    int client = connected_socket(SOCK_STREAM, own_address(listener));

    need_descriptors(client + 1);
    CHECK_ERRNO(accept(listener, NULL, NULL), EMFILE);
    need_descriptors(client + 2);
    send_text(OK(accept(listener, NULL, NULL)), "served");
    CHECK_STR(receive_text(client, 100, 0), "served");
}

TEST(closing_listener_resets_clients)
{
    int listener = listener_at(LOOPBACK);
    int client = connected_socket(SOCK_STREAM, own_address(listener));

    await_events(listener, POLLIN);
    OK(close(listener));
    CHECK_ERRNO(read(client, &(char){0}, 1), ECONNRESET);
}

static void shut_listener(void)
{
    wait_until_asleep(parent);
    OK(shutdown(shared_listener, SHUT_RDWR));
}

TEST(shutdown_wakes_accept)
{
    shared_listener = listener_at(LOOPBACK);
    parent = getpid();

    pid_t child = spawn(shut_listener);

    CHECK_ERRNO(accept(shared_listener, NULL, NULL), EINVAL);
    CHECK_EXITS(child, 0);
}

TEST(first_write_after_close_succeeds)
{
    struct pair pair = tcp_pair();

    OK(close(pair.server));
    await_events(pair.client, POLLRDHUP);
    CHECK_EQ(events_now(pair.client), POLLIN | POLLOUT | POLLRDHUP);
    send_text(pair.client, "lost");
    await_events(pair.client, POLLERR | POLLHUP);
    CHECK_EQ(read(pair.client, &(char){0}, 1), 0);
    CHECK_ERRNO(send(pair.client, "x", 1, MSG_NOSIGNAL), EPIPE);
    CHECK_ERRNO(getpeername(pair.client, &(struct sockaddr){0}, &(socklen_t){16}), ENOTCONN);
}

TEST(linger_zero_resets)
{
    struct pair pair = tcp_pair();
    struct linger linger = {1, 0};

    send_text(pair.server, "early");
    OK(setsockopt(pair.server, SOL_SOCKET, SO_LINGER, &linger, sizeof(linger)));
    OK(close(pair.server));
    await_events(pair.client, POLLERR);
    CHECK_STR(receive_text(pair.client, 100, 0), "early");
    CHECK_ERRNO(send(pair.client, "x", 1, 0), ECONNRESET);
}

static int socket_with(int option)
{
    int fd = OK(socket(AF_INET, SOCK_STREAM, 0));

    OK(set_option(fd, SOL_SOCKET, option, 1));
    return fd;
}

TEST(reuse_address)
{
    int first = socket_with(SO_REUSEADDR);
    int second = socket_with(SO_REUSEADDR);

    OK(bind_to(first, LOOPBACK));

    struct address address = own_address(first);

    OK(bind_to(second, address));
    OK(listen(first, 1));
    CHECK_ERRNO(listen(second, 1), EADDRINUSE);
    CHECK_ERRNO(bind_to(socket_with(SO_REUSEADDR), address), EADDRINUSE);
    OK(bind_to(socket_with(SO_KEEPALIVE), ip_address("127.0.0.2", port_of(first))));
    pair_through(first);
    OK(close(first));
    OK(close(second));
    CHECK_ERRNO(bind_to(socket_with(SO_KEEPALIVE), address), EADDRINUSE);
    OK(bind_to(socket_with(SO_REUSEADDR), address));
}

TEST(reuse_port_spreads_clients)
{
    int listeners[2] = {socket_with(SO_REUSEPORT), socket_with(SO_REUSEPORT)};

    OK(bind_to(listeners[0], LOOPBACK));
    OK(bind_to(listeners[1], own_address(listeners[0])));
    OK(listen(listeners[0], 128));
    OK(listen(listeners[1], 128));
    for (int i = 0; i < 40; i++)
        connected_socket(SOCK_STREAM, own_address(listeners[0]));
    await_events(listeners[0], POLLIN);
    await_events(listeners[1], POLLIN);
}

TEST(options)
{
    int listener = listener_at(LOOPBACK);

    CHECK_EQ(get_option(listener, IPPROTO_TCP, TCP_NODELAY), 0);
    OK(set_option(listener, IPPROTO_TCP, TCP_NODELAY, 7));
    OK(set_option(listener, IPPROTO_TCP, TCP_KEEPIDLE, 15));
    CHECK_ERRNO(set_option(listener, IPPROTO_TCP, TCP_KEEPIDLE, 0), EINVAL);
    CHECK_ERRNO(set_option(listener, IPPROTO_TCP, 9999, 1), ENOPROTOOPT);
    CHECK_ERRNO(set_option(listener, IPPROTO_IPV6, IPV6_V6ONLY, 1), ENOPROTOOPT);
    CHECK_ERRNO(setsockopt(listener, SOL_SOCKET, SO_KEEPALIVE, "x", 1), EINVAL);

    struct pair pair = pair_through(listener);

    CHECK_EQ(get_option(pair.server, IPPROTO_TCP, TCP_NODELAY), 1);
    CHECK_EQ(get_option(pair.server, IPPROTO_TCP, TCP_KEEPIDLE), 15);
    OK(set_option(pair.client, SOL_SOCKET, SO_KEEPALIVE, 1));
    CHECK_EQ(get_option(pair.client, SOL_SOCKET, SO_KEEPALIVE), 1);

    struct tcp_info info;

    OK(getsockopt(pair.client, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof(info)}));
    CHECK_EQ(info.tcpi_state, TCP_ESTABLISHED);
}

TEST(truncation_discards)
{
    struct pair pair = tcp_pair();
    char buffer[4] = "old";

    send_text(pair.client, "abcdef");
    CHECK_EQ(recv(pair.server, buffer, 3, MSG_TRUNC), 3);
    CHECK_STR(buffer, "old");
    CHECK_STR(receive_text(pair.server, 100, 0), "def");
}
