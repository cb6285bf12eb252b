/* Which sockets have each TCP and UDP port. Finding a receiver never walks the connections. */
#include "kernel/lib/radix.h"
#include "kernel/lib/random.h"
#include "kernel/net/ip.h"
#include "kernel/task/task.h"

#define EPHEMERAL_COUNT (EPHEMERAL_LAST - EPHEMERAL_FIRST + 1)
#define HASH_MULTIPLIER 0x9e3779b97f4a7c15ULL

LIST_HEAD(socket_list, socket);

enum port_list {
    PORT_RECEIVERS, /* Listeners and UDP sockets. */
    PORT_OTHERS,
    PORT_LISTS,
};

struct port {
    struct socket_list lists[PORT_LISTS];
};

static struct radix tcp_ports, udp_ports;

static struct radix *ports_of(int protocol)
{
    return protocol == IPPROTO_TCP ? &tcp_ports : &udp_ports;
}

static enum port_list list_for(const struct socket *socket)
{
    bool receives = socket->protocol == IPPROTO_UDP || socket->state == SOCKET_LISTENING;

    return receives ? PORT_RECEIVERS : PORT_OTHERS;
}

static void port_insert(struct socket *socket)
{
    LIST_INSERT_HEAD(&socket->ip.port->lists[list_for(socket)], socket, ip.port_link);
}

void port_update(struct socket *socket)
{
    LIST_REMOVE(socket, ip.port_link);
    port_insert(socket);
}

int port_join(struct socket *socket, u16 number)
{
    struct radix *ports = ports_of(socket->protocol);
    struct port *port = radix_get(ports, number);

    if (!port) {
        port = kzalloc(sizeof(*port));
        if (!port || radix_set(ports, number, port)) {
            kfree(port);
            return -ENOMEM;
        }
    }
    socket->ip.port = port;
    socket->ip.local.port = number;
    port_insert(socket);
    return 0;
}

void port_leave(struct socket *socket)
{
    struct port *port = socket->ip.port;

    if (!port)
        return;
    LIST_REMOVE(socket, ip.port_link);
    socket->ip.port = NULL;
    if (LIST_EMPTY(&port->lists[PORT_RECEIVERS]) && LIST_EMPTY(&port->lists[PORT_OTHERS]))
        kfree(radix_remove(ports_of(socket->protocol), socket->ip.local.port));
}

/* Whether what is sent to `ip` is also for this socket. */
static bool covers(const struct socket *socket, const struct in6_addr *ip)
{
    const struct in6_addr *own = &socket->ip.local.ip;

    if (!ip_is_any(own))
        return ip_equal(own, ip);
    if (ip_is_v4(own))
        return ip_is_v4(ip);
    return !ip_is_v4(ip) || !socket_option(socket, IPV6_V6ONLY);
}

static bool may_share(const struct socket *socket, const struct socket *other)
{
    if (!covers(socket, &other->ip.local.ip) && !covers(other, &socket->ip.local.ip))
        return true;
    if (socket_option(socket, SO_REUSEADDR) && socket_option(other, SO_REUSEADDR) &&
        other->state != SOCKET_LISTENING)
        return true;
    return socket_option(socket, SO_REUSEPORT) && socket_option(other, SO_REUSEPORT) &&
           socket->ip.owner == other->ip.owner;
}

bool port_is_contested(const struct socket *socket)
{
    const struct socket *other;

    for (int list = 0; list < PORT_LISTS; list++)
        LIST_FOREACH(other, &socket->ip.port->lists[list], ip.port_link)
            if (other != socket && !may_share(socket, other))
                return true;
    return false;
}

bool port_has_connection(const struct socket *socket, const struct endpoint *to)
{
    const struct socket *other;

    LIST_FOREACH(other, &socket->ip.port->lists[PORT_OTHERS], ip.port_link)
        if (other != socket && endpoint_equal(&other->ip.remote, to) &&
            endpoint_equal(&other->ip.local, &socket->ip.local))
            return true;
    return false;
}

/* They go round in turn, so a port that was just freed rests for as long as can be. */
static u16 find_free_port(const struct radix *ports)
{
    static u64 cursor;

    if (!cursor)
        cursor = random_u64() % EPHEMERAL_COUNT;
    for (unsigned tried = 0; tried < EPHEMERAL_COUNT; tried++) {
        u16 number = EPHEMERAL_FIRST + ++cursor % EPHEMERAL_COUNT;

        if (!radix_get(ports, number))
            return number;
    }
    return 0;
}

int port_bind(struct socket *socket, u16 number)
{
    if (!number)
        number = find_free_port(ports_of(socket->protocol));

    int error = number ? port_join(socket, number) : -EADDRINUSE;

    socket->ip.owner = current->cred->user.fs;
    if (error || !port_is_contested(socket))
        return error;
    port_leave(socket);
    socket->ip.local.port = 0;
    return -EADDRINUSE;
}

/*
 * Higher is better, and 0 is no match: connected before unconnected, an address before a wildcard,
 * IPv4 before IPv6. The low half spreads senders over an SO_REUSEPORT group, each always to one.
 */
static u64 score(const struct socket *socket, const struct endpoint *from,
                 const struct endpoint *to)
{
    bool connected = socket->state == SOCKET_CONNECTED && socket->ip.remote.port;
    u64 rank =
        1 + (socket->family == AF_INET) + 2 * !ip_is_any(&socket->ip.local.ip) + 4 * connected;
    u64 hash = ((uintptr_t)socket * HASH_MULTIPLIER >> 32 ^ from->port) * HASH_MULTIPLIER;

    if (!covers(socket, &to->ip) || (connected && !endpoint_equal(&socket->ip.remote, from)))
        return 0;
    return rank * BIT(32) | (socket_option(socket, SO_REUSEPORT) ? hash >> 32 : 0);
}

struct socket *port_find(int protocol, const struct endpoint *from, const struct endpoint *to)
{
    struct port *port = radix_get(ports_of(protocol), to->port);
    struct socket *socket, *best = NULL;
    u64 best_score = 0;

    if (!port)
        return NULL;
    LIST_FOREACH(socket, &port->lists[PORT_RECEIVERS], ip.port_link) {
        u64 points = score(socket, from, to);

        if (points > best_score) {
            best = socket;
            best_score = points;
        }
    }
    return best;
}

const struct socket *port_next_socket(int protocol, const struct socket *socket)
{
    const struct socket *next = socket ? LIST_NEXT(socket, ip.port_link) : NULL;
    u64 number = socket ? socket->ip.local.port + 1 : 0;

    if (!next && socket && list_for(socket) == PORT_RECEIVERS)
        next = LIST_FIRST(&socket->ip.port->lists[PORT_OTHERS]);

    const struct port *port = next ? NULL : radix_next(ports_of(protocol), &number);

    for (int list = 0; port && !next && list < PORT_LISTS; list++)
        next = LIST_FIRST(&port->lists[list]);
    return next;
}
