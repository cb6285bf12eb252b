/* A socket's life, and its face as a file. */
#include "kernel/net/socket.h"

#include "kernel/base/user.h"
#include "kernel/net/host_socket.h"
#include "kernel/net/inbox.h"
#include "kernel/net/interfaces.h"
#include "kernel/signal/signal.h"

#include <asm/ioctls.h>
#include <linux/sockios.h>

static struct socket *socket_allocate(const struct socket_ops *ops, int family, int type,
                                      int protocol, const struct socket_options *options)
{
    struct socket *socket = kmalloc(sizeof(*socket));

    if (!socket)
        return NULL;
    memset(socket, 0, offsetof(struct socket, options));
    socket->options = *options;
    socket->ops = ops;
    socket->references = 1;
    socket->family = family;
    socket->type = type;
    socket->protocol = protocol;
    STAILQ_INIT(&socket->inbox.records);
    TAILQ_INIT(&socket->backlog);
    return socket;
}

struct socket *socket_create(const struct socket_ops *ops, int family, int type, int protocol)
{
    return socket_allocate(ops, family, type, protocol, &default_socket_options);
}

struct socket *socket_create_accepted(const struct socket *listener, const struct socket_ops *ops)
{
    struct socket *socket = socket_allocate(ops, listener->family, listener->type,
                                            listener->protocol, &listener->options);

    if (socket)
        socket->state = SOCKET_CONNECTED;
    return socket;
}

void socket_put(struct socket *socket)
{
    if (--socket->references == 0)
        kfree(socket);
}

void socket_set_peer(struct socket *socket, struct socket *peer)
{
    struct socket *old = socket->peer;

    socket->peer = peer ? socket_get(peer) : NULL;
    if (old)
        socket_put(old);
}

void socket_close(struct socket *socket)
{
    socket->closed = true;
    socket->ops->close(socket);
    socket_set_peer(socket, NULL);
    backlog_clear(socket);
    inbox_clear(socket);
    socket_put(socket);
}

int socket_wait(struct waitqueue *queue, u32 events, u64 deadline)
{
    int result = deadline ? waitqueue_sleep(queue, events, SLEEP_INTERRUPTIBLE, deadline) : -EAGAIN;

    return result == -ETIMEDOUT ? -EAGAIN : result;
}

u64 socket_deadline(const struct socket *socket, enum direction direction, unsigned flags)
{
    u64 timeout = direction == DIRECTION_SEND ? socket->options.send_timeout
                                              : socket->options.receive_timeout;

    if ((flags & MSG_DONTWAIT) || (socket->file->flags & O_NONBLOCK) || !timeout)
        return 0;
    return timeout == NO_DEADLINE ? NO_DEADLINE : deadline_after(timeout);
}

long socket_end_wait(long result, u64 deadline)
{
    return result == -ERESTARTSYS && deadline != NO_DEADLINE ? -EINTR : result;
}

int socket_take_error(struct socket *socket)
{
    int error = socket->error;

    socket->error = 0;
    return error;
}

u32 socket_poll_state(const struct socket *socket)
{
    u32 events = socket->error ? POLLERR : 0;

    if (socket->shut & DIRECTION_RECEIVE)
        events |= POLL_READABLE | POLLRDHUP;
    if (socket->shut == DIRECTION_BOTH)
        events |= POLLHUP;
    return events;
}

long socket_send(struct socket *socket, struct message *message)
{
    message->deadline = socket_deadline(socket, DIRECTION_SEND, message->flags);

    long result = socket->ops->send(socket, message);

    if (result == -EPIPE && socket->type == SOCK_STREAM && !(message->flags & MSG_NOSIGNAL))
        signal_raise(SIGPIPE);
    return socket_end_wait(result, message->deadline);
}

long socket_receive(struct socket *socket, struct message *message)
{
    if ((message->flags & MSG_ERRQUEUE) && socket_is_ip(socket))
        return -EAGAIN;
    if (message->address)
        message->address->length = 0;
    message->deadline = socket_deadline(socket, DIRECTION_RECEIVE, message->flags);
    return socket_end_wait(socket->ops->receive(socket, message), message->deadline);
}

static long socket_read(struct file *file, struct iter *to, u64 *position)
{
    struct message message = message_for(to, 0);
    long result = to->remaining ? socket_receive(file->data, &message) : 0;

    rights_release(message.envelope.rights);
    return result;
}

static long socket_write(struct file *file, struct iter *from, u64 *position)
{
    struct message message = message_for(from, 0);

    return socket_send(file->data, &message);
}

static long socket_measure(struct socket *socket, unsigned request)
{
    if (request != SIOCATMARK && socket->state == SOCKET_LISTENING)
        return -EINVAL;
    if (socket_on_host(socket))
        return host_socket_measure(socket, request);
    if (request == SIOCINQ)
        return inbox_pending(socket);
    if (request == SIOCATMARK)
        return socket->type == SOCK_STREAM ? inbox_at_mark(&socket->inbox) : -ENOTTY;
    if (socket->family != AF_UNIX)
        return 0;
    if (socket->type == SOCK_STREAM)
        return socket->peer ? socket->peer->inbox.bytes.length : 0;
    return socket->local.charged;
}

static long socket_ioctl(struct file *file, unsigned request, void *argument)
{
    if (request != SIOCINQ && request != SIOCOUTQ && request != SIOCATMARK)
        return interface_ioctl(request, argument);

    long result = socket_measure(file->data, request);

    return result < 0 ? result : put_user((int *)argument, (int)result);
}

static u32 socket_poll(struct file *file, struct poller *poller)
{
    struct socket *socket = file->data;

    poller_add(poller, socket_waiters(socket));
    if (socket_on_host(socket))
        return host_socket_poll(socket, poller_wanted(poller));
    return socket->ops->poll(socket);
}

static void socket_release(struct file *file)
{
    if (file->data)
        socket_close(file->data);
}

static const struct file_ops socket_file_ops = {
    .read = socket_read,
    .write = socket_write,
    .ioctl = socket_ioctl,
    .poll = socket_poll,
    .release = socket_release,
};

int socket_install(struct socket *socket, int flags)
{
    struct file *file = file_create_anonymous("socket", S_IFSOCK, &socket_file_ops, NULL,
                                              O_RDWR | (flags & O_NONBLOCK));
    int fd = pointer_error(file) ? (int)pointer_error(file) : fd_install(file, flags & O_CLOEXEC);

    if (fd >= 0) {
        file->data = socket;
        socket->file = file;
    }
    return fd;
}

struct socket *socket_of_file(const struct file *file)
{
    return file->ops == &socket_file_ops ? file->data : NULL;
}

struct socket *socket_enter(int fd)
{
    struct file *file = fd_get(fd);

    if (!file)
        return error_pointer(-EBADF);
    if (file->ops == &socket_file_ops)
        return file->data;
    file_put(file);
    return error_pointer(-ENOTSOCK);
}

long socket_leave(struct socket *socket, long result)
{
    file_put(socket->file);
    return result;
}

int address_from_user(struct address *address, const void *user, int length)
{
    if ((unsigned)length > sizeof(address->bytes))
        return -EINVAL;
    *address = (struct address){.length = length, .bytes = {0}};
    return copy_from_user(address->bytes, user, length);
}

int address_to_user(const struct address *address, void *user, int *user_length)
{
    int room;

    if (get_user(&room, user_length))
        return -EFAULT;
    if (room < 0)
        return -EINVAL;
    if (copy_to_user(user, address->bytes, MIN((unsigned)room, address->length)))
        return -EFAULT;
    return put_user(user_length, (int)address->length);
}
