/* UDP on the private loopback. */
#include "kernel/net/inbox.h"
#include "kernel/net/ip.h"

/* What is left of 65,535 bytes after the headers that count. */
#define V4_PAYLOAD_MAX 65507
#define V6_PAYLOAD_MAX 65527

/* A datagram that MSG_MORE or UDP_CORK keeps open. */
struct corked_datagram {
    struct endpoint to;
    struct envelope envelope;
    size_t length;
    char data[V6_PAYLOAD_MAX];
};

static int ensure_port(struct socket *socket)
{
    return socket->ip.port || !port_bind(socket, 0) ? 0 : -EAGAIN;
}

static int udp_connect(struct socket *socket, const struct address *address, u64 deadline)
{
    struct endpoint to;

    if (address->family == AF_UNSPEC) {
        loopback_disconnect(socket);
        return 0;
    }

    int error = loopback_route(socket, address, &to);

    if (!error)
        error = ensure_port(socket);
    if (error)
        return error;
    socket->ip.local.ip = loopback_source(socket, &to);
    socket->ip.remote = to;
    socket->state = SOCKET_CONNECTED;
    return 0;
}

static int choose_destination(const struct socket *socket, const struct address *address,
                              struct endpoint *to)
{
    if (!address || (socket->family == AF_INET6 && address->family == AF_UNSPEC)) {
        *to = socket->ip.remote;
        return socket->state == SOCKET_CONNECTED ? 0 : -EDESTADDRREQ;
    }

    int error = loopback_route(socket, address, to);

    if (error == -EAFNOSUPPORT && socket->family == AF_INET6)
        return address->family == AF_INET ? -ENETUNREACH : -EINVAL;
    return error || to->port ? error : -EINVAL;
}

/* Completes what control messages left open. */
static int address_envelope(const struct socket *socket, const struct endpoint *to,
                            struct envelope *envelope)
{
    struct in6_addr *source = &envelope->source.ip;
    bool v4 = ip_is_v4(&to->ip);

    if (ip_is_any(source))
        *source = loopback_source(socket, to);
    else if (!ip_is_local(source) || ip_is_v4(source) != v4)
        return v4 ? -ENETUNREACH : -EINVAL;
    envelope->source.port = socket->ip.local.port;
    envelope->destination = to->ip;
    if (envelope->hop_limit < 0)
        envelope->hop_limit =
            v4 ? socket_option(socket, IP_TTL) : socket_option(socket, IPV6_UNICAST_HOPS);
    if (envelope->traffic_class < 0)
        envelope->traffic_class =
            v4 ? socket_option(socket, IP_TOS) : socket_option(socket, IPV6_TCLASS);
    return 0;
}

/* The sender hears that a port is closed only if it is connected there. A full inbox drops it. */
static long transmit(struct socket *socket, const struct endpoint *to, struct iter *data,
                     struct envelope *envelope)
{
    struct socket *receiver = port_find(IPPROTO_UDP, &envelope->source, to);

    if (receiver && inbox_cost(&receiver->inbox) < socket_option(receiver, SO_RCVBUF))
        return datagram_deliver(receiver, NULL, data, envelope);
    if (!receiver && socket->state == SOCKET_CONNECTED && endpoint_equal(to, &socket->ip.remote)) {
        socket->error = -ECONNREFUSED;
        socket_wake(socket, 0);
    }

    size_t length = data->remaining;

    iter_advance(data, length);
    return (long)length;
}

static size_t payload_max(const struct endpoint *to)
{
    return ip_is_v4(&to->ip) ? V4_PAYLOAD_MAX : V6_PAYLOAD_MAX;
}

static void drop_corked(struct socket *socket)
{
    kfree(socket->ip.corked);
    socket->ip.corked = NULL;
}

void udp_uncork(struct socket *socket)
{
    struct corked_datagram *corked = socket->ip.corked;

    if (!corked)
        return;

    struct iter data = iter_kernel(corked->data, corked->length);

    transmit(socket, &corked->to, &data, &corked->envelope);
    drop_corked(socket);
}

static bool more_follows(const struct socket *socket, const struct message *message)
{
    return (message->flags & MSG_MORE) || socket_option(socket, UDP_CORK);
}

static long extend_corked(struct socket *socket, struct message *message)
{
    struct corked_datagram *corked = socket->ip.corked;
    size_t length = message->data->remaining;
    int error = corked->length + length > payload_max(&corked->to) ? -EMSGSIZE : 0;

    if (!error && iter_copy_in(corked->data + corked->length, message->data, length) != length)
        error = -EFAULT;
    if (error) {
        drop_corked(socket);
        return error;
    }
    corked->length += length;
    if (!more_follows(socket, message))
        udp_uncork(socket);
    return (long)length;
}

static long udp_send(struct socket *socket, struct message *message)
{
    struct endpoint to;

    if (message->flags & MSG_OOB)
        return -EOPNOTSUPP;
    if (socket->ip.corked)
        return extend_corked(socket, message);

    int error = ensure_port(socket);

    if (!error)
        error = choose_destination(socket, message->address, &to);
    if (!error)
        error = address_envelope(socket, &to, &message->envelope);
    if (error)
        return error;
    if (message->data->remaining > payload_max(&to))
        return -EMSGSIZE;
    if (socket->error)
        return socket_take_error(socket);
    if (socket->shut & DIRECTION_SEND)
        return -EPIPE;
    if (!more_follows(socket, message))
        return transmit(socket, &to, message->data, &message->envelope);
    socket->ip.corked = kmalloc(sizeof(struct corked_datagram));
    if (!socket->ip.corked)
        return -ENOBUFS;
    socket->ip.corked->to = to;
    socket->ip.corked->envelope = message->envelope;
    socket->ip.corked->length = 0;
    return extend_corked(socket, message);
}

static u32 udp_poll(struct socket *socket)
{
    return datagram_poll(socket) | POLL_WRITABLE | POLLWRBAND;
}

static int udp_shutdown(struct socket *socket, enum direction direction)
{
    socket->shut |= direction;
    socket_wake(socket, 0);
    return socket->state == SOCKET_CONNECTED ? 0 : -ENOTCONN;
}

static void udp_close(struct socket *socket)
{
    drop_corked(socket);
    port_leave(socket);
}

const struct socket_ops udp_ops = {
    .bind = loopback_bind,
    .connect = udp_connect,
    .address = loopback_address,
    .send = udp_send,
    .receive = datagram_receive,
    .poll = udp_poll,
    .close = udp_close,
    .shutdown = udp_shutdown,
};
