/* Connections between Unix sockets. Each end holds the other until it is closed itself. */
#include "kernel/net/unix.h"

#include "kernel/net/inbox.h"
#include "kernel/task/task.h"

static struct ucred effective_credentials(void)
{
    const struct cred *cred = current->cred;

    return (struct ucred){current->process->id, cred->user.effective, cred->group.effective};
}

void unix_sign(const struct socket *socket, const struct socket *receiver, struct message *message)
{
    /* One that is not yet accepted may still ask. */
    if (!message->envelope.credentials.pid &&
        (socket_option(socket, SO_PASSCRED) || socket_option(receiver, SO_PASSCRED) ||
         !receiver->file))
        message->envelope.credentials = (struct ucred){
            current->process->id, current->cred->user.real, current->cred->group.real};
}

void unix_pair(struct socket *first, struct socket *second)
{
    socket_set_peer(first, second);
    socket_set_peer(second, first);
    first->state = second->state = SOCKET_CONNECTED;
    first->local.peer_credentials = second->local.peer_credentials = effective_credentials();
}

int unix_await_room(struct socket *other, u64 deadline)
{
    int error = socket_wait(&socket_get(other)->local.room, 0, deadline);

    socket_put(other);
    return error;
}

static int unix_listen(struct socket *socket)
{
    if (!socket->local.name.length || socket->state == SOCKET_CONNECTED)
        return -EINVAL;
    socket->state = SOCKET_LISTENING;
    socket->local.peer_credentials = effective_credentials();
    waitqueue_wake(&socket->local.room, 0);
    return 0;
}

static void unix_backlog_shrank(struct socket *listener)
{
    waitqueue_wake(&listener->local.room, 0);
}

static int join_listener(struct socket *socket, struct socket *listener)
{
    if (socket->state != SOCKET_UNCONNECTED)
        return socket->state == SOCKET_CONNECTED ? -EISCONN : -EINVAL;

    struct socket *server = socket_create(socket->ops, AF_UNIX, socket->type, 0);

    if (!server)
        return -ENOMEM;
    unix_pair(socket, server);
    socket->local.peer_credentials = listener->local.peer_credentials;
    server->local.name = listener->local.name;
    socket_option(server, SO_PASSCRED) = socket_option(listener, SO_PASSCRED);
    backlog_add(listener, server);
    return 0;
}

static int unix_connect(struct socket *socket, const struct address *address, u64 deadline)
{
    int error = unix_autobind_if_due(socket);

    while (!error) {
        struct socket *listener = unix_find(address, socket->type);

        if (pointer_error(listener))
            return (int)pointer_error(listener);
        if (listener->state != SOCKET_LISTENING || (listener->shut & DIRECTION_RECEIVE))
            return -ECONNREFUSED;
        if (!backlog_is_full(listener))
            return join_listener(socket, listener);
        error = unix_await_room(listener, deadline);
    }
    return error;
}

static void shut_directions(struct socket *socket, enum direction direction)
{
    socket->shut |= direction;
    socket_wake(socket, 0);
    waitqueue_wake(&socket->local.room, 0);
}

int unix_shutdown(struct socket *socket, enum direction direction)
{
    shut_directions(socket, direction);
    if (socket->peer && socket->type != SOCK_DGRAM)
        shut_directions(socket->peer,
                        direction == DIRECTION_BOTH ? direction : direction ^ DIRECTION_BOTH);
    return 0;
}

void unix_close(struct socket *socket)
{
    bool left_unread = socket->inbox.bytes.length || socket->inbox.record_count || !socket->file;

    if (socket->peer && socket->type != SOCK_DGRAM && left_unread)
        socket->peer->error = -ECONNRESET;
    waiter_remove(&socket->local.relay);
    unix_unbind(socket);
    unix_shutdown(socket, DIRECTION_BOTH);
    rights_collect_soon();
}

static long unix_stream_send(struct socket *socket, struct message *message)
{
    if (message->address)
        return socket->peer ? -EISCONN : -EOPNOTSUPP;
    if ((message->flags & MSG_OOB) && !message->data->remaining)
        return -EOPNOTSUPP;
    if (!socket->peer)
        return -ENOTCONN;
    unix_sign(socket, socket->peer, message);
    return stream_send(socket, message);
}

static long unix_stream_receive(struct socket *socket, struct message *message)
{
    long result = socket->peer ? stream_receive(socket, message) : -EINVAL;

    if (result > 0 && message->address)
        *message->address = socket->peer->local.name;
    return result;
}

/* The poll mask of a stream or sequenced socket that has no peer. */
static u32 poll_unconnected(const struct socket *socket)
{
    if (socket->state == SOCKET_LISTENING)
        return socket_poll_state(socket) | (socket->backlog_length ? POLL_READABLE : 0);
    return socket_poll_state(socket) | POLL_WRITABLE | POLLWRBAND | POLLHUP;
}

static u32 unix_stream_poll(struct socket *socket)
{
    u32 events = socket->peer ? stream_poll(socket) : poll_unconnected(socket);

    return events & POLLOUT ? events | POLLWRBAND : events;
}

static long unix_seqpacket_send(struct socket *socket, struct message *message)
{
    if (socket->error)
        return socket_take_error(socket);
    message->address = NULL;
    return unix_datagram_send(socket, message);
}

static long unix_seqpacket_receive(struct socket *socket, struct message *message)
{
    return socket->peer ? unix_datagram_receive(socket, message) : -ENOTCONN;
}

static u32 unix_seqpacket_poll(struct socket *socket)
{
    return socket->peer ? unix_datagram_poll(socket) : poll_unconnected(socket);
}

const struct socket_ops unix_stream_ops = {
    .bind = unix_bind,
    .connect = unix_connect,
    .address = unix_address,
    .send = unix_stream_send,
    .receive = unix_stream_receive,
    .poll = unix_stream_poll,
    .close = unix_close,
    .shutdown = unix_shutdown,
    .listen = unix_listen,
    .await_client = backlog_await,
    .backlog_shrank = unix_backlog_shrank,
};

const struct socket_ops unix_seqpacket_ops = {
    .bind = unix_bind,
    .connect = unix_connect,
    .address = unix_address,
    .send = unix_seqpacket_send,
    .receive = unix_seqpacket_receive,
    .poll = unix_seqpacket_poll,
    .close = unix_close,
    .shutdown = unix_shutdown,
    .listen = unix_listen,
    .await_client = backlog_await,
    .backlog_shrank = unix_backlog_shrank,
};
