/* Unix sockets: names, connections and datagrams. */
#include "socket.h"

#include <sys/stat.h>

static int shared_fd;
static pid_t parent;

static struct address abstract_address(void)
{
    char name[32];

    snprintf(name, sizeof(name), "@picket-test-%d", getpid());
    return unix_address(name);
}

TEST(path_names)
{
    int listener = listener_at(unix_address("name"));
    int other = OK(socket(AF_UNIX, SOCK_STREAM, 0));
    struct stat status;

    OK(stat("name", &status));
    CHECK_EQ(status.st_mode, S_IFSOCK | 0755);
    CHECK_ERRNO(open("name", O_RDONLY), ENXIO);
    CHECK_STR(own_address(listener).local.sun_path, "name");
    CHECK_EQ(own_address(listener).length, 7);
    CHECK_EQ(own_address(other).length, 2);
    CHECK_ERRNO(bind_to(other, unix_address("name")), EADDRINUSE);
    CHECK_ERRNO(bind_to(other, unix_address("absent/name")), ENOENT);
    CHECK_ERRNO(connect_to(other, unix_address("absent")), ENOENT);
    CHECK_ERRNO(connect_to(other, unix_address(".")), ECONNREFUSED);
    CHECK_ERRNO(connect_to(OK(socket(AF_UNIX, SOCK_DGRAM, 0)), unix_address("name")), EPROTOTYPE);

    OK(rename("name", "moved"));
    OK(symlink("moved", "link"));
    OK(connect_to(other, unix_address("link")));
    CHECK_STR(peer_address(other).local.sun_path, "name");
    OK(close(listener));
    CHECK_ERRNO(connect_to(OK(socket(AF_UNIX, SOCK_STREAM, 0)), unix_address("moved")),
                ECONNREFUSED);
    CHECK_ERRNO(read(other, &(char){0}, 1), ECONNRESET);
}

TEST(abstract_names)
{
    struct address name = abstract_address();
    int listener = listener_at(name);
    int other = OK(socket(AF_UNIX, SOCK_STREAM, 0));

    CHECK(same_address(own_address(pair_through(listener).server), name));
    CHECK_ERRNO(bind_to(other, name), EADDRINUSE);
    bound_socket(SOCK_DGRAM, name);
    OK(close(listener));
    OK(bind_to(other, name));
    CHECK_EQ(own_address(bound_socket(SOCK_DGRAM, unix_address(""))).length, 8);
}

TEST(wrong_states)
{
    int fd = OK(socket(AF_UNIX, SOCK_STREAM, 0));
    struct pair pair = unix_pair(SOCK_STREAM);

    CHECK_EQ(events_now(fd), POLLOUT | POLLHUP);
    CHECK_ERRNO(listen(fd, 1), EINVAL);
    CHECK_ERRNO(accept(fd, NULL, NULL), EINVAL);
    CHECK_ERRNO(write(fd, "x", 1), ENOTCONN);
    CHECK_ERRNO(read(fd, &(char){0}, 1), EINVAL);
    CHECK_ERRNO(send_to(pair.client, "x", unix_address("name")), EISCONN);
    CHECK_ERRNO(connect_to(pair.client, own_address(listener_at(unix_address("name")))), EISCONN);
    CHECK_ERRNO(set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1), EOPNOTSUPP);
}

static void accept_late(void)
{
    wait_until_asleep(parent);
    OK(accept(shared_fd, NULL, NULL));
}

TEST(full_backlog_blocks)
{
    shared_fd = bound_socket(SOCK_STREAM, unix_address("name"));
    parent = getpid();
    OK(listen(shared_fd, 1));
    connected_socket(SOCK_STREAM, unix_address("name"));
    connected_socket(SOCK_STREAM, unix_address("name"));
    CHECK_ERRNO(
        connect_to(OK(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0)), unix_address("name")),
        EAGAIN);

    pid_t child = spawn(accept_late);

    connected_socket(SOCK_STREAM, unix_address("name"));
    CHECK_EXITS(child, 0);
}

TEST(half_close_and_close_are_edges)
{
    struct pair pair = unix_pair(SOCK_STREAM);
    int epoll = watch_edges(pair.server, EPOLLIN | EPOLLRDHUP);

    OK(shutdown(pair.client, SHUT_WR));
    CHECK_EQ(next_edge(epoll, 0), EPOLLIN | EPOLLRDHUP);
    OK(close(pair.client));
    CHECK_EQ(next_edge(epoll, 0), EPOLLIN | EPOLLRDHUP | EPOLLHUP);
}

static void write_to_nobody(void)
{
    struct pair pair = unix_pair(SOCK_STREAM);

    OK(close(pair.server));
    OK(write(pair.client, "x", 1));
}

TEST(closed_peer_kills_writer)
{
    CHECK_KILLED(spawn(write_to_nobody), SIGPIPE);
}

static void connect_and_leave(void)
{
    connected_socket(SOCK_STREAM, unix_address("name"));
}

TEST(peer_credentials)
{
    int listener = listener_at(unix_address("name"));
    pid_t child = spawn(connect_and_leave);
    struct ucred peer;

    OK(getsockopt(OK(accept(listener, NULL, NULL)), SOL_SOCKET, SO_PEERCRED, &peer,
                  &(socklen_t){sizeof(peer)}));
    CHECK_EQ(peer.pid, child);
    CHECK_EQ(peer.uid, geteuid());
    CHECK_EQ(peer.gid, getegid());
    CHECK_EXITS(child, 0);
}

TEST(datagrams_name_their_sender)
{
    int server = bound_socket(SOCK_DGRAM, unix_address("server"));
    int named = bound_socket(SOCK_DGRAM, unix_address("client"));
    int nameless = OK(socket(AF_UNIX, SOCK_DGRAM, 0));
    struct address from = {.length = sizeof(from.local)};

    OK(send_to(named, "one", unix_address("server")));
    OK(send_to(nameless, "three", unix_address("server")));
    CHECK_EQ(ioctl_number(server, FIONREAD), 3);
    CHECK_EQ(recvfrom(server, (char[8]){0}, 8, 0, &from.any, &from.length), 3);
    CHECK_STR(from.local.sun_path, "client");
    CHECK_EQ(recvfrom(server, (char[8]){0}, 2, MSG_TRUNC, &from.any, &from.length), 5);
    CHECK_EQ(from.length, 0);

    OK(connect_to(server, unix_address("client")));
    CHECK_ERRNO(send_to(nameless, "x", unix_address("server")), EPERM);
    OK(close(named));
    CHECK_ERRNO(write(server, "x", 1), ECONNREFUSED);
    CHECK_ERRNO(write(server, "x", 1), ENOTCONN);
}

TEST(datagram_senders_wait)
{
    static char huge[MIB];
    int server = bound_socket(SOCK_DGRAM, unix_address("server"));
    int client = connected_socket(SOCK_DGRAM, unix_address("server"));

    for (long size = 4096; size <= 4 * MIB; size *= 1024) {
        OK(set_option(client, SOL_SOCKET, SO_SNDBUF, size));

        long count = fill_socket(client, 1);
        int epoll = watch_edges(client, EPOLLOUT);

        CHECK_EQ(next_edge(epoll, 0), 0);
        while (count)
            count -= OK(recv(server, huge, 10, MSG_DONTWAIT));
        CHECK_EQ(next_edge(epoll, 0), EPOLLOUT);
    }
    OK(set_option(client, SOL_SOCKET, SO_SNDBUF, 4096));
    CHECK_ERRNO(write(client, huge, sizeof(huge)), EMSGSIZE);
}

TEST(sequenced_packets)
{
    int listener = bound_socket(SOCK_SEQPACKET, unix_address("name"));

    OK(listen(listener, 1));

    int client = connected_socket(SOCK_SEQPACKET, unix_address("name"));

    send_text(client, "first");
    send_text(client, "second");

    int server = OK(accept(listener, NULL, NULL));

    CHECK_EQ(ioctl_number(server, FIONREAD), 11);
    CHECK_STR(receive_text(server, 2, 0), "fi");
    OK(close(client));
    CHECK_STR(receive_text(server, 100, 0), "second");
    CHECK_STR(receive_text(server, 100, MSG_DONTWAIT), "");
    CHECK_ERRNO(send(server, "x", 1, MSG_NOSIGNAL), EPIPE);
    CHECK_EQ(events_now(server), POLLIN | POLLOUT | POLLRDHUP | POLLHUP);
}
