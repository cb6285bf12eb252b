/*
 * --publish. The host listens from the start, and its clients wait in its backlog until a guest
 * listener has room. They then stay host sockets, so their data is never copied twice.
 */
#include "kernel/net/host_socket.h"
#include "kernel/net/ip.h"

struct published_port {
    struct host_stream stream;
    struct waiter waiter;
    u16 number; /* In the guest. */
};

static struct published_port *ports;
static size_t port_count;

bool published_any(void)
{
    static bool asked;
    size_t size;

    if (asked)
        return port_count;

    struct hc_published *table = host_table(HC_PUBLISHED, &size);

    ports = table ? kzalloc(size / sizeof(*table) * sizeof(*ports)) : NULL;
    asked = ports || !table;
    for (; ports && port_count < size / sizeof(*table); port_count++) {
        ports[port_count].stream.handle = table[port_count].handle;
        ports[port_count].number = table[port_count].port;
    }
    kfree(table);
    return port_count;
}

/* The guest's loopback address of the client's own family is tried first. */
static struct socket *find_listener(const struct published_port *port, const struct endpoint *from,
                                    struct endpoint *to)
{
    *to = (struct endpoint){ip_loopback(ip_is_v4(&from->ip)), port->number};

    struct socket *listener = port_find(IPPROTO_TCP, from, to);

    if (listener)
        return listener;
    to->ip = ip_loopback(!ip_is_v4(&from->ip));
    return port_find(IPPROTO_TCP, from, to);
}

static bool take_client(const struct hc_connection *connection, void *port)
{
    struct endpoint from = endpoint_from_address(connection->peer);
    struct endpoint to;
    struct socket *listener = find_listener(port, &from, &to);
    struct socket *client = listener ? host_socket_adopt(listener, connection) : NULL;

    if (!client)
        return false;
    client->ip.is_published = true;
    client->ip.local = to;
    if (ip_is_v4(&from.ip) != ip_is_v4(&to.ip))
        client->ip.remote.ip = to.ip;
    /* The host's listener has none of the guest's options to pass on. */
    for (unsigned number = 0; number < OPTION_COUNT; number++)
        if ((option_rules[number].traits & OPTION_LAZY) &&
            client->options.numbers[number] != default_socket_options.numbers[number])
            host_option_defer(client, number);
    backlog_add(listener, client);
    return true;
}

static void take_clients(struct published_port *port)
{
    for (;;) {
        struct endpoint to;
        struct socket *listener = find_listener(port, &(struct endpoint){0}, &to);

        if (!listener || backlog_is_full(listener) || !(host_stream_poll(&port->stream) & POLLIN))
            return;

        size_t room = listener->backlog_limit + 1 - listener->backlog_length;

        if (host_accept(&port->stream, MIN(room, HC_ACCEPT_BATCH), take_client, port))
            return;
    }
}

static bool port_woken(struct waiter *waiter, u32 events)
{
    take_clients(CONTAINER_OF(waiter, struct published_port, waiter));
    return false;
}

void published_admit(struct socket *listener)
{
    if (!published_any())
        return;
    for (struct published_port *port = ports; port < ports + port_count; port++) {
        if (port->number != listener->ip.local.port)
            continue;
        port->waiter.wake = port_woken;
        if (!port->waiter.queue)
            waitqueue_add(&port->stream.waiters, &port->waiter, false);
        take_clients(port);
    }
}
