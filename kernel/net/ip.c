#include "kernel/net/ip.h"

/* A struct sockaddr_in6 may lack its scope. */
#define V6_ADDRESS_LEAST offsetof(struct sockaddr_in6, sin6_scope_id)
#define V6_MULTICAST_PREFIX 0xff
#define TCP_FIRST_SEND_BUFFER 16384
#define TCP_FIRST_RECEIVE_BUFFER 131072

struct in6_addr ip_loopback(bool v4)
{
    return v4 ? ip_from_v4(network32(INADDR_LOOPBACK))
              : (struct in6_addr){.s6_addr32 = {0, 0, 0, network32(1)}};
}

bool ip_is_local(const struct in6_addr *ip)
{
    struct in6_addr v6_loopback = ip_loopback(false);

    return ip_is_v4(ip) ? IN_LOOPBACK(network32(ip->s6_addr32[3])) : ip_equal(ip, &v6_loopback);
}

static bool ip_names_many(const struct in6_addr *ip)
{
    u32 v4 = network32(ip->s6_addr32[3]);

    if (ip_is_v4(ip))
        return IN_MULTICAST(v4) || v4 == INADDR_BROADCAST;
    return ip->s6_addr[0] == V6_MULTICAST_PREFIX;
}

static struct in6_addr ip_any(int family)
{
    return family == AF_INET ? ip_from_v4(INADDR_ANY) : (struct in6_addr){0};
}

struct endpoint endpoint_from_address(const void *address)
{
    const struct sockaddr_in *v4 = address;
    const struct sockaddr_in6 *v6 = address;

    if (v6->sin6_family == AF_INET6)
        return (struct endpoint){v6->sin6_addr, network16(v6->sin6_port)};
    return (struct endpoint){ip_from_v4(v4->sin_addr.s_addr), network16(v4->sin_port)};
}

void endpoint_to_address(const struct endpoint *endpoint, int family, struct address *address)
{
    u16 port = network16(endpoint->port);

    if (family == AF_INET) {
        address->length = sizeof(address->v4);
        address->v4 = (struct sockaddr_in){
            .sin_family = AF_INET, .sin_port = port, .sin_addr = {endpoint->ip.s6_addr32[3]}};
    } else {
        address->length = sizeof(address->v6);
        address->v6 = (struct sockaddr_in6){
            .sin6_family = AF_INET6, .sin6_port = port, .sin6_addr = endpoint->ip};
    }
}

struct socket *loopback_socket_create(int family, int type, int protocol)
{
    struct socket *socket =
        socket_create(type == SOCK_STREAM ? &tcp_ops : &udp_ops, family, type, protocol);

    if (!socket)
        return NULL;
    socket->ip.local.ip = ip_any(family);
    TAILQ_INIT(&socket->ip.admits);
    if (type == SOCK_STREAM) {
        socket_option(socket, SO_SNDBUF) = TCP_FIRST_SEND_BUFFER;
        socket_option(socket, SO_RCVBUF) = TCP_FIRST_RECEIVE_BUFFER;
    }
    return socket;
}

static int check_address(const struct address *address, int family)
{
    if (address->length < (family == AF_INET ? sizeof(address->v4) : V6_ADDRESS_LEAST))
        return -EINVAL;
    return address->family == family ? 0 : -EAFNOSUPPORT;
}

int loopback_bind(struct socket *socket, const struct address *address)
{
    struct endpoint wanted = endpoint_from_address(address->bytes);
    struct in6_addr before = socket->ip.local.ip;
    int error = check_address(address, socket->family);

    if (error == -EAFNOSUPPORT && socket->family == AF_INET && address->family == AF_UNSPEC &&
        ip_is_any(&wanted.ip))
        error = 0;
    if (error)
        return error;
    if (socket->ip.port || socket->state != SOCKET_UNCONNECTED ||
        (ip_is_v4(&wanted.ip) && socket_option(socket, IPV6_V6ONLY)))
        return -EINVAL;
    if (!ip_is_any(&wanted.ip) && !ip_is_local(&wanted.ip) && !ip_names_many(&wanted.ip) &&
        !socket_option(socket, IP_FREEBIND))
        return -EADDRNOTAVAIL;
    socket->ip.local.ip = wanted.ip;
    if (wanted.port || !socket_option(socket, IP_BIND_ADDRESS_NO_PORT))
        error = port_bind(socket, wanted.port);
    if (error) {
        socket->ip.local.ip = before;
        return error;
    }
    socket->ip.address_chosen = !ip_is_any(&wanted.ip);
    socket->ip.port_chosen = wanted.port;
    return 0;
}

int loopback_address(struct socket *socket, enum address_kind kind, struct address *address)
{
    if (kind == ADDRESS_PEER && (socket->state != SOCKET_CONNECTED || !socket->ip.remote.port))
        return -ENOTCONN;
    endpoint_to_address(kind == ADDRESS_OWN ? &socket->ip.local : &socket->ip.remote,
                        socket->family, address);
    return 0;
}

int loopback_route(const struct socket *socket, const struct address *address, struct endpoint *to)
{
    const struct in6_addr *own = &socket->ip.local.ip;
    bool plain_v4 = socket->type == SOCK_DGRAM && address->family == AF_INET;
    int error = check_address(address, plain_v4 ? AF_INET : socket->family);

    if (error)
        return error;
    *to = endpoint_from_address(address->bytes);
    if (ip_is_any(&to->ip))
        to->ip = socket->ip.address_chosen && ip_is_v4(own) ? *own : ip_loopback(ip_is_v4(&to->ip));
    if (ip_is_v4(&to->ip) && socket_option(socket, IPV6_V6ONLY))
        return plain_v4 ? -EAFNOSUPPORT : -ENETUNREACH;
    if (!ip_is_local(&to->ip))
        return -ENETUNREACH;
    if (socket->ip.address_chosen && ip_is_v4(own) != ip_is_v4(&to->ip))
        return ip_is_v4(own) ? -EAFNOSUPPORT : -ENETUNREACH;
    return 0;
}

struct in6_addr loopback_source(const struct socket *socket, const struct endpoint *to)
{
    const struct in6_addr *own = &socket->ip.local.ip;
    bool v4 = ip_is_v4(&to->ip);

    return ip_is_local(own) && ip_is_v4(own) == v4 ? *own : ip_loopback(v4);
}

void loopback_disconnect(struct socket *socket)
{
    socket->state = SOCKET_UNCONNECTED;
    socket->ip.remote = (struct endpoint){0};
    if (!socket->ip.address_chosen)
        socket->ip.local.ip = ip_any(socket->family);
    if (!socket->ip.port_chosen) {
        port_leave(socket);
        socket->ip.local.port = 0;
    }
}

enum tcp_state loopback_state(const struct socket *socket)
{
    switch (socket->state) {
    case SOCKET_LISTENING:
        return TCP_STATE_LISTEN;
    case SOCKET_CONNECTING:
        return TCP_STATE_SYN_SENT;
    case SOCKET_CONNECTED:
        if (socket->ip.peer_finished)
            return TCP_STATE_CLOSE_WAIT;
        return socket->shut & DIRECTION_SEND ? TCP_STATE_FIN_WAIT2 : TCP_STATE_ESTABLISHED;
    default:
        return TCP_STATE_CLOSE;
    }
}
