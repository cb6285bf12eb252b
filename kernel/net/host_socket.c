/* The host keeps the state of these sockets. The guest does their waiting. */
#include "kernel/net/host_socket.h"

#include "kernel/net/host_batch.h"
#include "kernel/net/ip.h"

#include <asm/ioctls.h>
#include <linux/sockios.h>

#define DATAGRAM_MAX 65535
#define ALL_EVENTS (POLL_READABLE | POLL_WRITABLE | POLLPRI | POLLERR | POLLHUP | POLLRDHUP)

/*
 * Event loops read and accept until EAGAIN, and memory can give that answer for the socket that was
 * drained last. But once another is used, that may be its peer, with the event still to come.
 */
static const struct socket *just_drained;
u64 host_client_sends;

struct host_stream *host_socket_use(struct socket *socket)
{
    batch_send_replies();
    just_drained = NULL;
    return &socket->ip.stream;
}

static bool is_known_empty(const struct socket *socket)
{
    const struct host_stream *stream = &socket->ip.stream;

    return socket == just_drained && stream->cookie &&
           !(stream->ready & ALL_EVENTS & ~POLL_WRITABLE);
}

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
    just_drained = NULL;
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
        error = is_known_empty(listener) ? -EAGAIN
                                         : host_accept(host_socket_use(listener), HC_ACCEPT_BATCH,
                                                       take_client, listener);
        if (listener->backlog_length < HC_ACCEPT_BATCH && (!error || error == -EAGAIN))
            just_drained = listener;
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

static long send_bytes(struct socket *socket, struct host_transfer *transfer,
                       struct message *message)
{
    struct batch_state *batch = &socket->ip.batch;

    host_client_sends += !socket->ip.is_accepted;
    if (socket->ip.sends++)
        host_options_flush(socket);
    if (just_drained != socket)
        just_drained = NULL;
    long length = (long)message->data->remaining;

    if (!transfer->message_flags && !socket->error && batch_hold(socket, message->data))
        return length;
    /* Not by host_socket_use: a socket's own send leaves it drained. */
    batch_send_replies();
    batch->may_hold = false;
    if (socket->error || batch->is_broken)
        return socket->error ? socket_take_error(socket) : -EPIPE;
    batch->calls++;
    long result =
        host_stream_io_all(&socket->ip.stream, transfer, message->data, message->deadline);

    batch->calls--;
    return result;
}

static long host_socket_send(struct socket *socket, struct message *message)
{
    struct host_transfer transfer = {
        .op = HC_SEND, .message_flags = message->flags & (MSG_OOB | MSG_EOR | MSG_MORE)};

    if (message->flags & MSG_FASTOPEN)
        return -EOPNOTSUPP;
    if (socket->type == SOCK_STREAM)
        return send_bytes(socket, &transfer, message);
    if (message->data->remaining > DATAGRAM_MAX)
        return -EMSGSIZE;
    if (message->address) {
        transfer.destination = message->address->bytes;
        transfer.destination_length = MIN(message->address->length, HC_ADDRESS_SIZE);
    }
    return host_stream_io(host_socket_use(socket), &transfer, message->data, message->deadline);
}

static long receive_datagram(struct socket *socket, struct host_transfer *transfer,
                             struct message *message)
{
    struct hc_sender sender = {0};

    transfer->sender = &sender;

    long result = host_stream_io(&socket->ip.stream, transfer, message->data, message->deadline);

    if (result < 0)
        return result;
    message->result_flags = sender.flags & MSG_TRUNC;
    if (message->address) {
        message->address->length = MIN(sender.length, HC_ADDRESS_SIZE);
        memcpy(message->address->bytes, sender.address, HC_ADDRESS_SIZE);
    }
    return result;
}

/* Peeking always starts over, so wait until all is there. */
static int await_all(struct socket *socket, const struct message *message)
{
    struct host_stream *stream = &socket->ip.stream;
    int error = 0;

    while (!error && !(host_stream_poll(stream) & (POLLRDHUP | POLLHUP | POLLERR)) &&
           host_socket_call(socket, HC_PENDING, hc_value(false)) < message->data->remaining)
        error = socket_wait(&stream->waiters, 0, message->deadline);
    return error == -EAGAIN ? 0 : error;
}

static long receive_from_host(struct socket *socket, struct message *message)
{
    struct host_transfer transfer = {
        .op = HC_RECEIVE, .message_flags = message->flags & (MSG_OOB | MSG_PEEK | MSG_TRUNC)};

    if (!socket->error && !message->deadline && !transfer.message_flags && is_known_empty(socket))
        return -EAGAIN;

    struct host_stream *stream = host_socket_use(socket);

    if (socket->error)
        return socket_take_error(socket);
    if (socket->type == SOCK_DGRAM)
        return receive_datagram(socket, &transfer, message);
    if (message->flags & MSG_TRUNC)
        transfer.options = HOST_DISCARD;
    if (message->flags & MSG_OOB) {
        message->result_flags = MSG_OOB;
        transfer.handle = stream->handle;
        return host_io(&transfer, message->data);
    }
    if ((message->flags & MSG_WAITALL) && !(message->flags & MSG_PEEK))
        return host_stream_io_all(stream, &transfer, message->data, message->deadline);

    long assured = (long)MIN(message->data->remaining, HOST_IO_ASSURED);
    long result = message->flags & MSG_WAITALL ? await_all(socket, message) : 0;

    if (!result)
        result = host_stream_io(stream, &transfer, message->data, message->deadline);
    if (!transfer.message_flags && (result == -EAGAIN || (result > 0 && result < assured)))
        just_drained = socket;
    return result;
}

/* One read goes on from what was read ahead to what the host has, except across the urgent mark. */
static long receive_ahead(struct socket *socket, struct message *message)
{
    const struct host_stream *stream = &socket->ip.stream;
    bool is_current = socket->ip.batch.client_sends == host_client_sends;
    size_t expected = MIN(batch_unread(socket), message->data->remaining);
    long count = batch_take(socket, message->data, message->flags);

    just_drained = is_current && !batch_unread(socket) ? socket : NULL;
    if (count != expected || !message->data->remaining || socket->error ||
        stream->ready & POLLPRI || !(stream->ready & POLLIN || message->flags & MSG_WAITALL))
        return count;
    if (!(message->flags & MSG_WAITALL))
        message->deadline = 0;
    long more = receive_from_host(socket, message);

    if (more == -ECONNRESET || more == -ETIMEDOUT)
        socket->error = (int)more;
    return count + MAX(more, 0);
}

static long host_socket_receive(struct socket *socket, struct message *message)
{
    struct batch_state *batch = &socket->ip.batch;
    bool urgent = message->flags & MSG_OOB;

    if (!urgent)
        batch_read_ahead(socket);
    batch->calls++;
    long result = batch_unread(socket) && !urgent ? receive_ahead(socket, message)
                                                  : receive_from_host(socket, message);

    batch->calls--;
    if (result > 0)
        batch->is_bulky = result >= HC_EXCHANGE_SIZE;
    return result;
}

u32 host_socket_poll(struct socket *socket, u32 wanted)
{
    /* These are rare, and many kinds of call clear them, so the host always confirms them. */
    host_stream_doubt(&socket->ip.stream, POLLPRI | POLLERR);
    u32 own = (socket->backlog_length || batch_unread(socket) ? POLL_READABLE : 0) |
              (socket->error ? POLLERR : 0);
    u32 events = host_stream_poll_for(&socket->ip.stream, wanted & ~own);

    if (events & wanted & POLLIN)
        batch_note_readable(socket);
    return events | own;
}

long host_socket_measure(struct socket *socket, unsigned request)
{
    if (request == SIOCATMARK)
        return batch_unread(socket) ? 0 : host_socket_call(socket, HC_AT_MARK);
    long count = host_socket_call(socket, HC_PENDING, hc_value(request == SIOCOUTQ));

    return count < 0 || request == SIOCOUTQ ? count : count + (long)batch_unread(socket);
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
