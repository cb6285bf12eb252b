/* TCP on the private loopback: what a program would see of the handshakes, with none being made. */
#include "kernel/net/host_socket.h"
#include "kernel/net/inbox.h"
#include "kernel/net/ip.h"

/* What Linux grows SO_SNDBUF to on its loopback, unless the program chose a size. */
#define GROWN_SEND_BUFFER 2626560

static void tcp_end(struct socket *socket, int error)
{
    socket->state = SOCKET_ENDED;
    socket->shut = DIRECTION_BOTH;
    if (error)
        socket->error = error;
    if (!socket->ip.port_chosen)
        port_leave(socket);
    socket_wake(socket, 0);
}

void tcp_reset(struct socket *socket)
{
    if (socket->state == SOCKET_CONNECTED)
        tcp_end(socket, socket->ip.peer_finished ? -EPIPE : -ECONNRESET);
}

/* Sends what a FIN says. */
static void tcp_finish(struct socket *socket)
{
    struct socket *peer = socket->peer;

    if (peer->ip.peer_finished)
        return;
    peer->ip.peer_finished = true;
    peer->shut |= DIRECTION_RECEIVE;
    if (socket->ip.peer_finished) {
        tcp_end(peer, 0);
        tcp_end(socket, 0);
    }
    socket_wake(peer, 0);
}

static void set_connected(struct socket *socket, struct socket *peer)
{
    socket->state = SOCKET_CONNECTED;
    socket_set_peer(socket, peer);
    if (!socket->options.send_buffer_chosen)
        socket_option(socket, SO_SNDBUF) = GROWN_SEND_BUFFER;
}

static void tcp_establish(struct socket *socket, struct socket *listener)
{
    struct socket *server = socket_create_accepted(listener, &tcp_ops);

    if (!server) {
        tcp_end(socket, -ENOBUFS);
        return;
    }
    server->ip.local.ip = socket->ip.remote.ip;
    server->ip.remote = socket->ip.local;
    server->ip.owner = listener->ip.owner;
    TAILQ_INIT(&server->ip.admits);
    /* The listener keeps the port in being, so this needs no memory. */
    port_join(server, listener->ip.local.port);
    set_connected(server, socket);
    set_connected(socket, server);
    socket_wake(socket, 0);
    backlog_add(listener, server);
}

static void leave_listener(struct socket *socket)
{
    TAILQ_REMOVE(&socket->ip.listener->ip.admits, socket, queue_link);
    socket->ip.listener = NULL;
}

static void tcp_backlog_shrank(struct socket *listener)
{
    while (!TAILQ_EMPTY(&listener->ip.admits) && !backlog_is_full(listener)) {
        struct socket *socket = TAILQ_FIRST(&listener->ip.admits);

        leave_listener(socket);
        tcp_establish(socket, listener);
    }
    published_admit(listener);
}

static void stop_listening(struct socket *listener)
{
    listener->state = SOCKET_UNCONNECTED;
    port_update(listener);
    backlog_clear(listener);
    while (!TAILQ_EMPTY(&listener->ip.admits)) {
        struct socket *socket = TAILQ_FIRST(&listener->ip.admits);

        leave_listener(socket);
        tcp_end(socket, -ECONNREFUSED);
    }
}

/* Drops whatever it is doing at once, and makes it ready to connect again. */
static void tcp_disconnect(struct socket *socket)
{
    if (socket->state == SOCKET_LISTENING)
        stop_listening(socket);
    else if (socket->state == SOCKET_CONNECTING)
        leave_listener(socket);
    else if (socket->state == SOCKET_CONNECTED)
        tcp_reset(socket->peer);
    if (socket->peer)
        socket_set_peer(socket->peer, NULL);
    socket_set_peer(socket, NULL);
    inbox_clear(socket);
    loopback_disconnect(socket);
    socket->shut = 0;
    socket->ip.peer_finished = false;
    socket->ip.connect_unreported = false;
    socket_wake(socket, 0);
}

static void tcp_close(struct socket *socket)
{
    const struct linger *linger = &socket->options.linger;
    bool aborts = socket->inbox.bytes.length || !socket->file || (linger->on && !linger->seconds);

    if (socket->state == SOCKET_CONNECTED && !aborts)
        tcp_finish(socket);
    else
        tcp_disconnect(socket);
    socket->state = SOCKET_ENDED;
    port_leave(socket);
}

static int tcp_listen(struct socket *socket)
{
    if (socket->state != SOCKET_LISTENING) {
        if (socket->state != SOCKET_UNCONNECTED || socket->ip.connect_unreported)
            return -EINVAL;

        int error = socket->ip.port ? 0 : port_bind(socket, 0);

        if (error || port_is_contested(socket))
            return error ? error : -EADDRINUSE;
        socket->state = SOCKET_LISTENING;
        socket->shut = 0;
        port_update(socket);
    }
    tcp_backlog_shrank(socket);
    return 0;
}

static int begin_connecting(struct socket *socket, const struct address *address)
{
    struct endpoint to;
    int error = loopback_route(socket, address, &to);

    if (error)
        return error;
    socket->ip.local.ip = loopback_source(socket, &to);
    if (socket->ip.port ? port_has_connection(socket, &to) : port_bind(socket, 0)) {
        loopback_disconnect(socket);
        return -EADDRNOTAVAIL;
    }
    socket->ip.remote = to;
    socket->ip.connect_unreported = true;
    socket->state = SOCKET_CONNECTING;
    socket->shut = 0;
    socket->error = 0;
    socket->ip.listener = port_find(IPPROTO_TCP, &socket->ip.local, &to);
    if (socket->ip.listener) {
        TAILQ_INSERT_TAIL(&socket->ip.listener->ip.admits, socket, queue_link);
        tcp_backlog_shrank(socket->ip.listener);
    } else {
        tcp_end(socket, -ECONNREFUSED);
    }
    return 0;
}

static int await_connection(struct socket *socket, u64 deadline)
{
    int error = 0;

    while (!error && socket->state == SOCKET_CONNECTING)
        error = socket_wait(&socket->waiters, 0, deadline);
    return error;
}

static int tcp_connect(struct socket *socket, const struct address *address, u64 deadline)
{
    bool begins = !socket->ip.connect_unreported;
    int error = 0;

    if (address->family == AF_UNSPEC) {
        if (socket->state == SOCKET_CONNECTED || socket->state == SOCKET_CONNECTING)
            socket->error = -ECONNRESET;
        tcp_disconnect(socket);
        return 0;
    }
    if (begins)
        error = socket->state == SOCKET_UNCONNECTED ? begin_connecting(socket, address) : -EISCONN;
    /* Programs expect a connect that does not wait never to be done at once. */
    if (!error)
        error = begins && !deadline ? -EAGAIN : await_connection(socket, deadline);
    if (error)
        return error != -EAGAIN ? error : begins ? -EINPROGRESS : -EALREADY;
    socket->ip.connect_unreported = false;
    if (socket->state == SOCKET_CONNECTED)
        return 0;
    tcp_disconnect(socket);
    return socket->error ? socket_take_error(socket) : -ECONNABORTED;
}

static int tcp_shutdown(struct socket *socket, enum direction direction)
{
    if (socket->state == SOCKET_LISTENING || socket->state == SOCKET_CONNECTING) {
        if (socket->state == SOCKET_CONNECTING)
            socket->error = -ECONNRESET;
        if (socket->state == SOCKET_CONNECTING || (direction & DIRECTION_RECEIVE))
            tcp_disconnect(socket);
        return 0;
    }

    int result = socket->state == SOCKET_CONNECTED ? 0 : -ENOTCONN;

    socket->shut |= direction;
    if (!result) {
        socket->ip.connect_unreported = false;
        if (direction & DIRECTION_SEND)
            tcp_finish(socket);
    }
    socket_wake(socket, 0);
    return result;
}

static long tcp_send(struct socket *socket, struct message *message)
{
    int error = message->flags & MSG_FASTOPEN ? -EOPNOTSUPP : 0;

    if (!error)
        error = await_connection(socket, message->deadline);
    return error ? error : stream_send(socket, message);
}

static long tcp_receive(struct socket *socket, struct message *message)
{
    return socket->state == SOCKET_LISTENING ? -ENOTCONN : stream_receive(socket, message);
}

static u32 tcp_poll(struct socket *socket)
{
    if (socket->state == SOCKET_LISTENING)
        return socket->backlog_length ? POLL_READABLE : 0;
    if (socket->state == SOCKET_CONNECTING)
        return 0;
    return stream_poll(socket) | (socket->shut & DIRECTION_SEND ? POLL_WRITABLE : 0) |
           (socket->state == SOCKET_CONNECTED ? 0 : POLLHUP);
}

const struct socket_ops tcp_ops = {
    .bind = loopback_bind,
    .connect = tcp_connect,
    .address = loopback_address,
    .send = tcp_send,
    .receive = tcp_receive,
    .poll = tcp_poll,
    .close = tcp_close,
    .shutdown = tcp_shutdown,
    .listen = tcp_listen,
    .await_client = backlog_await,
    .backlog_shrank = tcp_backlog_shrank,
};
