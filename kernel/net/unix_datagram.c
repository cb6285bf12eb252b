/* Unix datagrams. None is ever dropped: the sender waits for room. */
#include "kernel/net/inbox.h"
#include "kernel/net/unix.h"

/* How many datagrams may wait for a socket, from senders that it is not connected to. */
#define QUEUE_LIMIT 512
/* Linux takes no datagram that comes closer than this to SO_SNDBUF. */
#define SIZE_MARGIN 32

static bool accepts_from(const struct socket *receiver, const struct socket *sender)
{
    return !receiver->peer || receiver->peer == sender;
}

static bool is_full_for(const struct socket *receiver, const struct socket *sender)
{
    return receiver->peer != sender && receiver->inbox.record_count > QUEUE_LIMIT;
}

/* What the last peer sent is not for the new one's eyes. */
static void change_peer(struct socket *socket, struct socket *peer)
{
    struct socket *old = socket->peer;
    bool discards = old && old != peer && socket->inbox.record_count;

    if (discards && old->peer == socket) {
        old->error = -ECONNRESET;
        socket_wake(old, 0);
    }
    waiter_remove(&socket->local.relay);
    socket_set_peer(socket, peer);
    socket->state = peer ? SOCKET_CONNECTED : SOCKET_UNCONNECTED;
    socket_wake(socket, POLL_WRITABLE | POLLWRBAND);
    if (discards)
        inbox_clear(socket);
    waitqueue_wake(&socket->local.room, 0);
}

static int unix_datagram_connect(struct socket *socket, const struct address *address, u64 deadline)
{
    struct socket *peer = address->family == AF_UNSPEC ? NULL : unix_find(address, SOCK_DGRAM);
    int error = (int)pointer_error(peer);

    if (!error && peer)
        error = accepts_from(peer, socket) ? unix_autobind_if_due(socket) : -EPERM;
    if (!error)
        change_peer(socket, peer);
    return error;
}

static struct socket *find_receiver(struct socket *socket, const struct address *address)
{
    struct socket *receiver = address ? unix_find(address, socket->type) : socket->peer;

    if (!receiver)
        return error_pointer(-ENOTCONN);
    if (pointer_error(receiver))
        return receiver;
    if (socket->shut & DIRECTION_SEND)
        return error_pointer(-EPIPE);
    if (receiver->closed) {
        change_peer(socket, NULL);
        return error_pointer(-ECONNREFUSED);
    }
    if (!accepts_from(receiver, socket))
        return error_pointer(-EPERM);
    return receiver->shut & DIRECTION_RECEIVE ? error_pointer(-EPIPE) : receiver;
}

long unix_datagram_send(struct socket *socket, struct message *message)
{
    size_t capacity = socket_option(socket, SO_SNDBUF);

    if (message->flags & MSG_OOB)
        return -EOPNOTSUPP;
    if (message->data->remaining > capacity - SIZE_MARGIN)
        return -EMSGSIZE;

    int error = socket->error ? socket_take_error(socket) : unix_autobind_if_due(socket);

    while (!error) {
        struct socket *receiver = find_receiver(socket, message->address);

        if (pointer_error(receiver))
            return pointer_error(receiver);
        if (socket->local.charged >= capacity) {
            error = socket_wait(&socket->waiters, POLL_WRITABLE, message->deadline);
        } else if (is_full_for(receiver, socket)) {
            error = unix_await_room(receiver, message->deadline);
        } else {
            unix_sign(socket, receiver, message);
            return datagram_deliver(receiver, socket, message->data, &message->envelope);
        }
    }
    return error;
}

long unix_datagram_receive(struct socket *socket, struct message *message)
{
    long result = message->flags & MSG_OOB ? -EOPNOTSUPP : datagram_receive(socket, message);

    waitqueue_wake(&socket->local.room, 0);
    return result;
}

static bool relay_room(struct waiter *relay, u32 events)
{
    waiter_remove(relay);
    socket_wake(CONTAINER_OF(relay, struct socket, local.relay), POLL_WRITABLE | POLLWRBAND);
    return false;
}

u32 unix_datagram_poll(struct socket *socket)
{
    struct waiter *relay = &socket->local.relay;
    u32 events = datagram_poll(socket);

    if (socket->local.charged > socket_option(socket, SO_SNDBUF) / 4)
        return events;
    if (!socket->peer || !is_full_for(socket->peer, socket))
        return events | POLL_WRITABLE | POLLWRBAND;
    relay->wake = relay_room;
    if (!relay->queue)
        waitqueue_add(&socket->peer->local.room, relay, false);
    return events;
}

const struct socket_ops unix_datagram_ops = {
    .bind = unix_bind,
    .connect = unix_datagram_connect,
    .address = unix_address,
    .send = unix_datagram_send,
    .receive = unix_datagram_receive,
    .poll = unix_datagram_poll,
    .close = unix_close,
    .shutdown = unix_shutdown,
};
