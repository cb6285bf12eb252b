/* The system calls that make, name and connect sockets. */
#include "kernel/net/host_socket.h"
#include "kernel/net/ip.h"
#include "kernel/net/unix.h"
#include "kernel/task/syscall.h"

#define SOCKET_FLAGS (O_NONBLOCK | O_CLOEXEC)

static struct socket *or_no_memory(struct socket *socket)
{
    return socket ? socket : error_pointer(-ENOMEM);
}

static struct socket *open_unix(int type, int protocol)
{
    if (protocol && protocol != AF_UNIX)
        return error_pointer(-EPROTONOSUPPORT);
    switch (type) {
    case SOCK_STREAM:
        return or_no_memory(socket_create(&unix_stream_ops, AF_UNIX, type, 0));
    case SOCK_SEQPACKET:
        return or_no_memory(socket_create(&unix_seqpacket_ops, AF_UNIX, type, 0));
    case SOCK_DGRAM:
    case SOCK_RAW:
        return or_no_memory(socket_create(&unix_datagram_ops, AF_UNIX, SOCK_DGRAM, 0));
    default:
        return error_pointer(-ESOCKTNOSUPPORT);
    }
}

static struct socket *open_ip(int family, int type, int protocol)
{
    int usual = type == SOCK_STREAM ? IPPROTO_TCP : IPPROTO_UDP;

    if (protocol < 0 || protocol >= IPPROTO_MAX)
        return error_pointer(-EINVAL);
    if (type == SOCK_RAW)
        return error_pointer(protocol ? -EPERM : -EPROTONOSUPPORT);
    if (type != SOCK_STREAM && type != SOCK_DGRAM)
        return error_pointer(-ESOCKTNOSUPPORT);
    if (protocol && protocol != usual)
        return error_pointer(-EPROTONOSUPPORT);
    if (host_flag(HC_BOOT_HOST_NET))
        return host_socket_open(family, type, usual);
    return or_no_memory(loopback_socket_create(family, type, usual));
}

static struct socket *open_netlink(int type, int protocol)
{
    if (type != SOCK_RAW && type != SOCK_DGRAM)
        return error_pointer(-ESOCKTNOSUPPORT);
    if (protocol != NETLINK_ROUTE)
        return error_pointer(-EPROTONOSUPPORT);
    return or_no_memory(socket_create(&netlink_ops, AF_NETLINK, type, protocol));
}

static struct socket *open_socket(int family, int type_and_flags, int protocol)
{
    int type = type_and_flags & SOCK_TYPE_MASK;

    if ((type_and_flags & ~(SOCK_TYPE_MASK | SOCKET_FLAGS)) || type > SOCK_PACKET)
        return error_pointer(-EINVAL);
    switch (family) {
    case AF_UNIX:
        return open_unix(type, protocol);
    case AF_INET:
    case AF_INET6:
        return open_ip(family, type, protocol);
    case AF_NETLINK:
        return open_netlink(type, protocol);
    default:
        return error_pointer(-EAFNOSUPPORT);
    }
}

/* Gives the new descriptor, and the socket behind it. */
static int open_descriptor(int family, int type, int protocol, struct socket **socket)
{
    *socket = open_socket(family, type, protocol);
    if (pointer_error(*socket))
        return (int)pointer_error(*socket);

    int fd = socket_install(*socket, type);

    if (fd < 0)
        socket_close(*socket);
    return fd;
}

SYSCALL_LIMIT(socket, "Unix, TCP, UDP, and NETLINK_ROUTE for listing interfaces and addresses");
SYSCALL(socket, int, family, int, type, int, protocol)
{
    struct socket *socket;

    return open_descriptor(family, type, protocol, &socket);
}

SYSCALL(socketpair, int, family, int, type, int, protocol, int *, user_fds)
{
    struct socket *first, *second;
    int fds[2] = {open_descriptor(family, type, protocol, &first)};

    if (fds[0] < 0)
        return fds[0];
    fds[1] = family == AF_UNIX ? open_descriptor(family, type, protocol, &second) : -EOPNOTSUPP;
    if (fds[1] < 0) {
        fd_close(fds[0]);
        return fds[1];
    }
    unix_pair(first, second);
    if (copy_to_user(user_fds, fds, sizeof(fds))) {
        fd_close(fds[0]);
        fd_close(fds[1]);
        return -EFAULT;
    }
    return 0;
}

SYSCALL_LIMIT(bind, "on the private loopback anyone may take a port below 1024, and a closed "
                    "connection holds none (no TIME_WAIT)");
SYSCALL(bind, int, fd, const void *, user_address, int, length)
{
    struct socket *socket = socket_enter(fd);
    struct address address;

    if (pointer_error(socket))
        return pointer_error(socket);

    int error = address_from_user(&address, user_address, length);

    return socket_leave(socket, error ? error : socket->ops->bind(socket, &address));
}

SYSCALL_LIMIT(connect, "on the private loopback, 28,232 outgoing connections at a time");
SYSCALL(connect, int, fd, const void *, user_address, int, length)
{
    struct socket *socket = socket_enter(fd);
    struct address address;

    if (pointer_error(socket))
        return pointer_error(socket);

    u64 deadline = socket_deadline(socket, DIRECTION_SEND, 0);
    int error = address_from_user(&address, user_address, length);

    if (!error && address.length < sizeof(address.family))
        error = -EINVAL;
    if (!error)
        error = socket->ops->connect(socket, &address, deadline);
    return socket_leave(socket, socket_end_wait(error, deadline));
}

SYSCALL(listen, int, fd, int, backlog)
{
    struct socket *socket = socket_enter(fd);

    if (pointer_error(socket))
        return pointer_error(socket);
    socket->backlog_limit = MIN((unsigned)backlog, SOMAXCONN);
    return socket_leave(socket, socket->ops->listen ? socket->ops->listen(socket) : -EOPNOTSUPP);
}

static int report_address(struct socket *socket, enum address_kind kind, void *user, int *length)
{
    struct address address;
    int error = socket->ops->address(socket, kind, &address);

    return error ? error : address_to_user(&address, user, length);
}

static long accept_client(struct socket *listener, void *address, int *length, int flags)
{
    if (!listener->ops->await_client || listener->type == SOCK_DGRAM)
        return -EOPNOTSUPP;

    u64 deadline = socket_deadline(listener, DIRECTION_RECEIVE, 0);
    int error = listener->ops->await_client(listener, deadline);

    if (error)
        return socket_end_wait(error, deadline);

    /* With no descriptor to spare, the client stays in the backlog. */
    struct socket *client = TAILQ_FIRST(&listener->backlog);
    int fd = socket_install(client, flags);

    if (fd < 0)
        return fd;
    backlog_remove(listener, client);
    listener->ops->backlog_shrank(listener);
    error = address ? report_address(client, ADDRESS_CLIENT, address, length) : 0;
    if (error)
        fd_close(fd);
    return error ? error : fd;
}

SYSCALL(accept4, int, fd, void *, address, int *, length, int, flags)
{
    struct socket *socket = socket_enter(fd);

    if (pointer_error(socket))
        return pointer_error(socket);
    if (flags & ~SOCKET_FLAGS)
        return socket_leave(socket, -EINVAL);
    return socket_leave(socket, accept_client(socket, address, length, flags));
}

SYSCALL(accept, int, fd, void *, address, int *, length)
{
    return sys_accept4(fd, address, length, 0);
}

static long get_address(int fd, enum address_kind kind, void *address, int *length)
{
    struct socket *socket = socket_enter(fd);

    if (pointer_error(socket))
        return pointer_error(socket);
    return socket_leave(socket, report_address(socket, kind, address, length));
}

SYSCALL(getsockname, int, fd, void *, address, int *, length)
{
    return get_address(fd, ADDRESS_OWN, address, length);
}

SYSCALL(getpeername, int, fd, void *, address, int *, length)
{
    return get_address(fd, ADDRESS_PEER, address, length);
}

SYSCALL(shutdown, int, fd, int, how)
{
    static const enum direction directions[] = {
        [SHUT_RD] = DIRECTION_RECEIVE, [SHUT_WR] = DIRECTION_SEND, [SHUT_RDWR] = DIRECTION_BOTH};
    struct socket *socket = socket_enter(fd);

    if (pointer_error(socket))
        return pointer_error(socket);
    if (!socket->ops->shutdown)
        return socket_leave(socket, -EOPNOTSUPP);
    if ((unsigned)how >= ARRAY_SIZE(directions))
        return socket_leave(socket, -EINVAL);
    return socket_leave(socket, socket->ops->shutdown(socket, directions[how]));
}
