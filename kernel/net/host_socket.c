/* Making, connecting and ending host sockets. The host keeps their state; the guest waits. */
#include "kernel/net/host_socket.h"

#include "kernel/net/host_batch.h"
#include "kernel/net/ip.h"

static void attach_handle(struct socket *socket, u32 handle)
{
    socket->ip.stream.handle = handle;
    socket->ip.stream.short_read_drains = socket->type == SOCK_STREAM;
}

struct socket *host_socket_open(int family, int type, int protocol)
{
    struct socket *socket = socket_create(&host_socket_ops, family, type, protocol);
    long handle = socket ? host_call(HC_SOCKET, hc_value(family), hc_value(type)) : -ENOMEM;

    if (handle < 0) {
        kfree(socket);
        return error_pointer(handle);
    }
    attach_handle(socket, handle);
    return socket;
}

static void host_socket_close(struct socket *socket)
{
    host_socket_set_drained(NULL);
    host_client_sends += !socket->ip.is_accepted;
    batch_forget(socket);
    host_options_forget(socket);
    port_leave(socket);
    host_stream_close(&socket->ip.stream);
}

static int host_socket_bind(struct socket *socket, const struct address *address)
{
    return (int)host_socket_call(socket, HC_BIND, hc_bytes(address->bytes, address->length));
}

static int host_socket_address(struct socket *socket, enum address_kind kind,
                               struct address *address)
{
    const struct endpoint *known = kind == ADDRESS_OWN ? &socket->ip.local : &socket->ip.remote;

    /* Only the host knows whether a connection still has a peer. */
    if (known->port && (kind != ADDRESS_PEER || socket->ip.is_published)) {
        endpoint_to_address(known, socket->family, address);
        return 0;
    }

    long length = host_socket_call(socket, HC_ADDRESS, hc_value(kind != ADDRESS_OWN),
                                   hc_bytes(address->bytes, HC_ADDRESS_SIZE));

    address->length = MAX(length, 0);
    return (int)MIN(length, 0);
}

static int try_connect(struct socket *socket, const struct address *address)
{
    if (address->family == AF_UNSPEC)
        batch_forget(socket);
    int result =
        (int)host_socket_call(socket, HC_CONNECT, hc_bytes(address->bytes, address->length));

    if (result == -EISCONN || result == -EPERM)
        return result;
    if (!result && address->family == AF_UNSPEC) {
        port_leave(socket);
        socket->state = SOCKET_UNCONNECTED;
        socket->ip.local.port = socket->ip.remote.port = 0;
    }
    host_stream_doubt(&socket->ip.stream, ALL_EVENTS);
    return result;
}

/* Once the attempt is over, asking again gives its result. */
static int host_socket_connect(struct socket *socket, const struct address *address, u64 deadline)
{
    struct host_stream *stream = &socket->ip.stream;
    int result = try_connect(socket, address);

    if (!deadline || (result != -EINPROGRESS && result != -EALREADY))
        return result;
    host_stream_poll(stream); /* From now on the host reports edges. */

    int outcome;

    while ((outcome = try_connect(socket, address)) == -EALREADY) {
        int error = socket_wait(&stream->waiters, 0, deadline);

        if (error)
            return error == -EAGAIN ? result : error;
    }
    return outcome;
}

/* So that published ports can find it. */
static int register_listener(struct socket *socket)
{
    struct address address;
    int error = host_socket_address(socket, ADDRESS_OWN, &address);

    if (error)
        return error;

    struct endpoint own = endpoint_from_address(address.bytes);

    socket->ip.local.ip = own.ip;
    return port_join(socket, own.port);
}

static int host_socket_listen(struct socket *socket)
{
    host_options_flush(socket);

    int error = (int)host_socket_call(socket, HC_LISTEN, hc_value(socket->backlog_limit));

    if (error)
        return error;
    socket->state = SOCKET_LISTENING;
    host_stream_doubt(&socket->ip.stream, ALL_EVENTS);
    if (!socket->ip.port && published_any())
        error = register_listener(socket);
    published_admit(socket);
    return error;
}

int host_accept(struct host_stream *stream, size_t room, client_taker *take, void *context)
{
    struct hc_connection connections[HC_ACCEPT_BATCH] = {0};
    long count = host_call(HC_ACCEPT, hc_value(stream->handle),
                           hc_bytes(connections, room * sizeof(connections[0])));
    int error = count < 0 ? (int)count : -EAGAIN;
    bool taken = false;

    for (long i = 0; i < count; i++) {
        if (connections[i].handle < 0) {
            error = connections[i].handle;
        } else if (take(&connections[i], context)) {
            taken = true;
        } else {
            host_call(HC_CLOSE, hc_value(connections[i].handle));
            error = -ENOBUFS;
        }
    }
    if (error == -EAGAIN && count < room)
        host_stream_not_ready(stream, POLL_READABLE);
    else
        host_stream_doubt(stream, POLL_READABLE);
    return taken ? 0 : error;
}

struct socket *host_socket_adopt(const struct socket *listener,
                                 const struct hc_connection *connection)
{
    struct socket *socket = socket_create_accepted(listener, &host_socket_ops);

    if (!socket)
        return NULL;
    attach_handle(socket, connection->handle);
    socket->ip.is_accepted = true;
    socket->ip.is_tuned = listener->ip.is_tuned;
    socket->ip.local = endpoint_from_address(connection->local);
    socket->ip.remote = endpoint_from_address(connection->peer);
    return socket;
}

static bool take_client(const struct hc_connection *connection, void *listener)
{
    struct socket *client = host_socket_adopt(listener, connection);

    if (client)
        backlog_add(listener, client);
    return client;
}

static int host_socket_await_client(struct socket *listener, u64 deadline)
{
    struct host_stream *stream = &listener->ip.stream;
    int error = 0;

    while (!error && !listener->backlog_length) {
        if (listener->state != SOCKET_LISTENING)
            return -EINVAL;
        error =
            host_socket_is_drained(listener)
                ? -EAGAIN
                : host_accept(host_socket_use(listener), HC_ACCEPT_BATCH, take_client, listener);
        if (listener->backlog_length < HC_ACCEPT_BATCH && (!error || error == -EAGAIN))
            host_socket_set_drained(listener);
        if (error == -EAGAIN && deadline)
            error = host_stream_poll(stream) & POLLIN
                        ? 0
                        : socket_wait(&stream->waiters, POLL_READABLE | POLLHUP, deadline);
    }
    return error;
}

static int host_socket_shutdown(struct socket *socket, enum direction direction)
{
    const struct host_stream *stream = host_socket_use(socket);

    if (socket->ip.batch.is_broken)
        return -ENOTCONN;
    int result = (int)host_call(HC_SHUTDOWN, hc_value(stream->handle), hc_value(direction - 1));

    host_client_sends += !socket->ip.is_accepted;
    if (socket->state != SOCKET_LISTENING) {
        socket->ip.stream.reading_ended |=
            socket->type == SOCK_DGRAM && (direction & DIRECTION_RECEIVE);
    } else if (direction & DIRECTION_RECEIVE) {
        socket->state = SOCKET_UNCONNECTED;
        socket->ip.local.port = 0;
        port_leave(socket);
        backlog_clear(socket);
    }
    host_stream_doubt(&socket->ip.stream, ALL_EVENTS);
    socket_wake(socket, 0);
    return result;
}

void *host_table(enum hc_op op, size_t *size)
{
    long needed = host_call(op, hc_bytes(NULL, 0));
    void *table = needed > 0 ? kmalloc(needed) : NULL;

    *size = table ? host_call(op, hc_bytes(table, needed)) : 0;
    return table;
}

const struct socket_ops host_socket_ops = {
    .bind = host_socket_bind,
    .connect = host_socket_connect,
    .address = host_socket_address,
    .send = host_socket_send,
    .receive = host_socket_receive,
    .close = host_socket_close,
    .shutdown = host_socket_shutdown,
    .listen = host_socket_listen,
    .await_client = host_socket_await_client,
    .backlog_shrank = published_admit,
};
