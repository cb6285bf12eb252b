/* Sending and receiving on host sockets, and knowing when they are ready. */
#include "kernel/net/host_batch.h"
#include "kernel/net/host_socket.h"

#include <asm/ioctls.h>
#include <linux/sockios.h>

#define DATAGRAM_MAX 65535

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

bool host_socket_is_drained(const struct socket *socket)
{
    const struct host_stream *stream = &socket->ip.stream;

    return socket == just_drained && stream->cookie &&
           !(stream->ready & ALL_EVENTS & ~POLL_WRITABLE);
}

void host_socket_set_drained(const struct socket *socket)
{
    just_drained = socket;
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

long host_socket_send(struct socket *socket, struct message *message)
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

    if (!socket->error && !message->deadline && !transfer.message_flags &&
        host_socket_is_drained(socket))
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

long host_socket_receive(struct socket *socket, struct message *message)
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
