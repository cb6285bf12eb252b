/* The data of Unix stream sockets and of TCP on the private loopback. */
#include "kernel/base/page.h"
#include "kernel/net/inbox.h"
#include "kernel/net/ip.h"

/* A stream that is not full takes this much in one piece, so that a small write is never split. */
#define LEAST_PIECE (32UL << 10)

static size_t stream_capacity(const struct socket *socket)
{
    size_t capacity = socket_option(socket, SO_SNDBUF);

    return socket_is_ip(socket) ? capacity + socket_option(socket->peer, SO_RCVBUF) : capacity;
}

static size_t stream_room(const struct socket *socket)
{
    size_t queued = inbox_cost(&socket->peer->inbox);
    size_t capacity = stream_capacity(socket);

    if (queued >= capacity || (queued && memory_is_short()))
        return 0;
    return MAX(capacity - queued, LEAST_PIECE);
}

/* Linux's thresholds: a writer is woken only once there is room for a good deal. */
static bool stream_is_writable(const struct socket *socket)
{
    if (!socket->peer)
        return true;

    size_t capacity = stream_capacity(socket);

    return stream_room(socket) && inbox_cost(&socket->peer->inbox) <=
                                      (socket_is_ip(socket) ? capacity * 2 / 3 : capacity / 4);
}

/* Bytes that have the same credentials as the last ones, and no descriptors, share their record. */
static long append(struct socket *peer, struct message *message, size_t length)
{
    struct inbox *inbox = &peer->inbox;
    struct envelope *envelope = &message->envelope;

    if (!envelope->rights && !envelope->credentials.pid)
        return byte_queue_write(&inbox->bytes, message->data, length);

    struct record *last = STAILQ_LAST(&inbox->records, record, link);

    if (envelope->rights || !last || last->envelope.rights || last->end != inbox_end(inbox) ||
        memcmp(&last->envelope.credentials, &envelope->credentials, sizeof(struct ucred)))
        return inbox_add_record(peer, message->data, length, envelope);

    long count = byte_queue_write(&inbox->bytes, message->data, length);

    last->end = inbox_end(inbox);
    return count;
}

/* An older urgent byte becomes ordinary data, unless it is next to be read. */
static void mark_urgent(struct socket *socket)
{
    struct inbox *inbox = &socket->inbox;

    if (inbox_at_mark(inbox) && !socket_option(socket, SO_OOBINLINE))
        inbox_discard(inbox, 1);
    inbox->urgency = URGENT_UNREAD;
    inbox->urgent_at = inbox_end(inbox) - 1;
    if (socket->file)
        file_signal_owner(socket->file, SIGURG);
    socket_wake(socket, POLLPRI);
}

/* Gives the count, which is 0 after a wait. */
static long send_piece(struct socket *socket, struct message *message)
{
    struct socket *peer = socket->peer;
    size_t length = message->data->remaining;

    if (peer->closed) {
        /* Only TCP comes here: one buffer's worth goes out, and a reset comes back. */
        length = MIN(length, stream_capacity(socket));
        iter_advance(message->data, length);
        tcp_reset(socket);
        return (long)length;
    }

    size_t room = stream_room(socket);

    if (!room) {
        socket->wants_room = true;
        return socket_wait(&socket->waiters, POLL_WRITABLE, message->deadline);
    }

    long count = append(peer, message, MIN(length, room));

    if (count == length && (message->flags & MSG_OOB))
        mark_urgent(peer);
    if (count > 0)
        socket_wake(peer, POLL_READABLE);
    return count;
}

long stream_send(struct socket *socket, struct message *message)
{
    size_t done = 0;
    long result;

    do {
        if (socket->error && socket_is_ip(socket) && !done)
            return socket_take_error(socket);
        if ((socket->shut & DIRECTION_SEND) || !socket->peer)
            result = -EPIPE;
        else
            result = message->data->remaining ? send_piece(socket, message) : 0;
        if (result > 0)
            done += result;
    } while (result >= 0 && message->data->remaining);
    return done ? (long)done : result;
}

static long receive_urgent(struct socket *socket, struct message *message)
{
    struct inbox *inbox = &socket->inbox;

    if (inbox->urgency != URGENT_UNREAD || socket_option(socket, SO_OOBINLINE))
        return -EINVAL;
    if (!(message->flags & MSG_PEEK))
        inbox->urgency = URGENT_READ;
    message->result_flags |= MSG_OOB | (message->data->remaining ? 0 : MSG_TRUNC);
    return byte_queue_peek(&inbox->bytes, inbox->urgent_at - inbox->consumed, message->data, 1);
}

/* The progress of one receive. */
struct reading {
    struct socket *socket;
    struct message *message;
    size_t done;
    size_t offset; /* Into the inbox. It stays 0 unless peeking. */
    bool at_boundary;
};

static void reading_advance(struct reading *reading, size_t count)
{
    struct inbox *inbox = &reading->socket->inbox;
    struct socket *peer = reading->socket->peer;

    if (reading->message->flags & MSG_PEEK) {
        reading->offset += count;
        return;
    }
    inbox_discard(inbox, count);
    while (inbox->record_count && STAILQ_FIRST(&inbox->records)->end <= inbox->consumed)
        inbox_drop_record(inbox);
    if (peer && (peer->wants_room || !socket_is_ip(peer)) && stream_is_writable(peer)) {
        peer->wants_room = false;
        socket_wake(peer, POLL_WRITABLE | POLLWRBAND);
    }
}

/* The record at `position`, if any. Lowers `end` to where that answer changes. */
static struct record *record_at(struct inbox *inbox, u64 position, u64 *end)
{
    struct record *record;

    STAILQ_FOREACH(record, &inbox->records, link) {
        if (record->end > position) {
            *end = MIN(*end, record->start > position ? record->start : record->end);
            return record->start > position ? NULL : record;
        }
    }
    return NULL;
}

static bool sender_differs(const struct reading *reading, const struct record *record)
{
    const struct ucred *first = &reading->message->envelope.credentials;

    if (!reading->done || !socket_option(reading->socket, SO_PASSCRED))
        return false;
    return record ? memcmp(&record->envelope.credentials, first, sizeof(*first)) : first->pid;
}

static long copy_run(struct reading *reading, size_t length)
{
    struct iter *to = reading->message->data;

    if (!(reading->message->flags & MSG_TRUNC) || !socket_is_ip(reading->socket))
        return byte_queue_peek(&reading->socket->inbox.bytes, reading->offset, to, length);
    length = MIN(length, to->remaining);
    iter_advance(to, length);
    return (long)length;
}

/* Reads as far as the next urgent byte or change of record. */
static int read_run(struct reading *reading)
{
    struct inbox *inbox = &reading->socket->inbox;
    u64 position = inbox->consumed + reading->offset;
    u64 end = inbox_end(inbox);

    if (inbox->urgency != URGENT_NONE && inbox->urgent_at > position) {
        end = inbox->urgent_at;
    } else if (inbox->urgency != URGENT_NONE && inbox->urgent_at == position) {
        reading->at_boundary = reading->done;
        if (reading->at_boundary)
            return 0;
        if (!socket_option(reading->socket, SO_OOBINLINE)) {
            reading_advance(reading, 1);
            return 0;
        }
    }

    struct record *record = record_at(inbox, position, &end);

    reading->at_boundary = sender_differs(reading, record);
    if (reading->at_boundary)
        return 0;

    long count = copy_run(reading, end - position);
    int error = count < 0 ? (int)count : record ? record_open(record, reading->message) : 0;

    if (error)
        return error;
    reading->done += count;
    reading->at_boundary = reading->message->envelope.rights || !reading->message->data->remaining;
    reading_advance(reading, count);
    return 0;
}

static int await_data(struct reading *reading)
{
    struct socket *socket = reading->socket;
    bool finished = socket_is_ip(socket) && socket->ip.peer_finished;

    if (socket->error && !finished && !reading->done)
        return socket_take_error(socket);
    if (socket->shut & DIRECTION_RECEIVE) {
        reading->at_boundary = true;
        return 0;
    }
    if (socket->state == SOCKET_UNCONNECTED)
        return -ENOTCONN;
    return socket_wait(&socket->waiters, POLL_READABLE, reading->message->deadline);
}

static size_t least_to_read(const struct socket *socket, const struct message *message)
{
    if ((message->flags & MSG_PEEK) && !socket_is_ip(socket))
        return 1;
    return message->flags & MSG_WAITALL ? SIZE_MAX : socket_option(socket, SO_RCVLOWAT);
}

long stream_receive(struct socket *socket, struct message *message)
{
    struct reading reading = {.socket = socket, .message = message};
    int error = 0;

    if (message->flags & MSG_OOB)
        return receive_urgent(socket, message);
    while (!error && !reading.at_boundary) {
        if (reading.offset < socket->inbox.bytes.length)
            error = read_run(&reading);
        else if (reading.done < least_to_read(socket, message))
            error = await_data(&reading);
        else
            break;
    }
    return reading.done ? (long)reading.done : error;
}

u32 stream_poll(struct socket *socket)
{
    const struct inbox *inbox = &socket->inbox;
    u32 events = socket_poll_state(socket);
    size_t enough = 1;

    if (socket_is_ip(socket))
        enough = socket_option(socket, SO_RCVLOWAT) +
                 (inbox_at_mark(inbox) && !socket_option(socket, SO_OOBINLINE));
    if (inbox->bytes.length >= enough)
        events |= POLL_READABLE;
    if (inbox->urgency == URGENT_UNREAD)
        events |= POLLPRI;
    if (stream_is_writable(socket))
        return events | POLL_WRITABLE;
    socket->wants_room = true;
    return events;
}
