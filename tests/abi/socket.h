/* What the socket tests share. Every address is on the loopback. */
#pragma once

#include "tools.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>

struct address {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
        struct sockaddr_un local;
    };
    socklen_t length;
};

struct pair {
    int client, server;
};

static inline struct address ip_address(const char *text, int port)
{
    struct address address = {.v4 = {AF_INET, htons(port), {0}, {0}}, .length = sizeof(address.v4)};

    if (inet_pton(AF_INET, text, &address.v4.sin_addr) != 1) {
        address.v6.sin6_family = AF_INET6;
        address.length = sizeof(address.v6);
        CHECK_EQ(inet_pton(AF_INET6, text, &address.v6.sin6_addr), 1);
    }
    return address;
}

/* A leading @ makes it abstract. */
static inline struct address unix_address(const char *name)
{
    struct address address = {.local.sun_family = AF_UNIX};

    memcpy(address.local.sun_path, name, strlen(name));
    address.length = offsetof(struct sockaddr_un, sun_path) + strlen(name);
    if (*name == '@')
        address.local.sun_path[0] = '\0';
    return address;
}

static inline struct address own_address(int fd)
{
    struct address address = {.length = sizeof(address.local)};

    OK(getsockname(fd, &address.any, &address.length));
    return address;
}

static inline struct address peer_address(int fd)
{
    struct address address = {.length = sizeof(address.local)};

    OK(getpeername(fd, &address.any, &address.length));
    return address;
}

static inline bool same_address(struct address a, struct address b)
{
    return a.length == b.length && !memcmp(&a.any, &b.any, a.length);
}

static inline int port_of(int fd)
{
    return ntohs(own_address(fd).v4.sin_port);
}

static inline int bind_to(int fd, struct address address)
{
    return bind(fd, &address.any, address.length);
}

static inline int connect_to(int fd, struct address address)
{
    return connect(fd, &address.any, address.length);
}

static inline ssize_t send_to(int fd, const char *text, struct address address)
{
    return sendto(fd, text, strlen(text), 0, &address.any, address.length);
}

static inline int bound_socket(int type, struct address address)
{
    int fd = OK(socket(address.any.sa_family, type, 0));

    OK(bind_to(fd, address));
    return fd;
}

static inline int listener_at(struct address address)
{
    int fd = bound_socket(SOCK_STREAM, address);

    OK(listen(fd, 128));
    return fd;
}

static inline int connected_socket(int type, struct address address)
{
    int fd = OK(socket(address.any.sa_family, type, 0));

    OK(connect_to(fd, address));
    return fd;
}

static inline struct pair pair_through(int listener)
{
    int client = connected_socket(SOCK_STREAM, own_address(listener));

    return (struct pair){client, OK(accept(listener, NULL, NULL))};
}

static inline struct pair tcp_pair(void)
{
    int listener = listener_at(ip_address("127.0.0.1", 0));
    struct pair pair = pair_through(listener);

    OK(close(listener));
    return pair;
}

static inline struct pair unix_pair(int type)
{
    int fds[2];

    OK(socketpair(AF_UNIX, type, 0, fds));
    return (struct pair){fds[0], fds[1]};
}

static inline int set_option(int fd, int level, int name, int value)
{
    return setsockopt(fd, level, name, &value, sizeof(value));
}

static inline int get_option(int fd, int level, int name)
{
    int value;

    OK(getsockopt(fd, level, name, &value, &(socklen_t){sizeof(value)}));
    return value;
}

static inline int ioctl_number(int fd, int request)
{
    int value;

    OK(ioctl(fd, request, &value));
    return value;
}

static inline int events_now(int fd)
{
    struct pollfd entry = {fd, POLLIN | POLLOUT | POLLPRI | POLLRDHUP, 0};

    OK(poll(&entry, 1, 0));
    return entry.revents;
}

static inline void await_events(int fd, int events)
{
    WAIT_UNTIL((events_now(fd) & events) == events);
}

static inline void send_text(int fd, const char *text)
{
    CHECK_EQ(send(fd, text, strlen(text), MSG_NOSIGNAL), strlen(text));
}

/* One receive of at most `length` bytes, in a buffer that lasts until the next. */
static inline const char *receive_text(int fd, size_t length, int flags)
{
    static char text[256];

    text[OK(recv(fd, text, length, flags))] = '\0';
    return text;
}

/* Sends until it would block, and gives the count. */
static inline long fill_socket(int fd, size_t piece)
{
    static const char zeros[65536];
    long total = 0;

    for (long count; (count = send(fd, zeros, piece, MSG_DONTWAIT)) > 0;)
        total += count;
    CHECK_EQ(errno, EAGAIN);
    return total;
}

static inline int watch_edges(int fd, uint32_t events)
{
    int epoll = OK(epoll_create1(0));

    OK(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = events | EPOLLET}));
    return epoll;
}

/* 0 if there is none in time. */
static inline uint32_t next_edge(int epoll, int milliseconds)
{
    struct epoll_event event = {0};

    OK(epoll_wait(epoll, &event, 1, milliseconds));
    return event.events;
}

static inline void need_descriptors(rlim_t count)
{
    struct rlimit limit;

    OK(getrlimit(RLIMIT_NOFILE, &limit));
    if (limit.rlim_max < count)
        skip("the hard limit on descriptors is too low");
    limit.rlim_cur = count;
    OK(setrlimit(RLIMIT_NOFILE, &limit));
}
