/* A listener's connections that are made, and not yet accepted. */
#include "kernel/net/socket.h"

void backlog_add(struct socket *listener, struct socket *client)
{
    TAILQ_INSERT_TAIL(&listener->backlog, client, queue_link);
    listener->backlog_length++;
    socket_wake(listener, POLL_READABLE);
}

void backlog_remove(struct socket *listener, struct socket *client)
{
    TAILQ_REMOVE(&listener->backlog, client, queue_link);
    listener->backlog_length--;
}

void backlog_clear(struct socket *listener)
{
    while (listener->backlog_length) {
        struct socket *client = TAILQ_FIRST(&listener->backlog);

        backlog_remove(listener, client);
        socket_close(client);
    }
}

int backlog_await(struct socket *listener, u64 deadline)
{
    int error = 0;

    while (!error && !listener->backlog_length) {
        if (listener->state != SOCKET_LISTENING ||
            (deadline && (listener->shut & DIRECTION_RECEIVE)))
            return -EINVAL;
        error = socket_wait(&listener->waiters, POLL_READABLE, deadline);
    }
    return error;
}
