/*
 * Host sockets: making, aiming and accepting them, and moving their data.
 *
 * RIGHT_ADDRESS is the right to choose whom a socket talks to. Only SOCKET grants it, and only
 * under --net host, so neither a published connection nor a standard stream can be re-aimed.
 */
#include "host/broker/sockets.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "host/broker/prepare.h"
#include "host/util.h"

#define SOCKET_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)
#define RECEIVE_FLAGS (MSG_OOB | MSG_PEEK | MSG_TRUNC | MSG_DONTWAIT)
/* Not MSG_FASTOPEN, which connects, nor MSG_ZEROCOPY, which keeps hold of guest RAM. */
#define SEND_FLAGS (MSG_OOB | MSG_EOR | MSG_MORE | MSG_DONTWAIT | MSG_NOSIGNAL)

static bool host_net;
static struct hc_published *published;
static size_t published_count;

int socket_check(const struct handle *handle, uint32_t rights)
{
    if (handle->kind != HANDLE_SOCKET)
        return -ENOTSOCK;
    return (handle->rights & rights) == rights ? 0 : -EPERM;
}

int64_t socket_table_out(const struct call_argument *out, const void *table, size_t size)
{
    if (size && size <= out->length)
        memcpy(out->out, table, size);
    return (int64_t)size;
}

static int64_t socket_adopt(int fd, uint32_t rights)
{
    if (fd < 0)
        return -errno;
    return handle_create(&(struct handle){.fd = fd, .kind = HANDLE_SOCKET, .rights = rights});
}

static _Noreturn void fail_to_publish(const struct config_publish *publish, int error)
{
    const struct sockaddr_in *v4 = (const void *)&publish->address;
    const struct sockaddr_in6 *v6 = (const void *)&publish->address;
    bool is_v4 = v4->sin_family == AF_INET;
    char text[INET6_ADDRSTRLEN];

    inet_ntop(v4->sin_family, is_v4 ? (const void *)&v4->sin_addr : &v6->sin6_addr, text,
              sizeof(text));
    fail("cannot publish port %u on %s: %s", ntohs(v4->sin_port), text, strerror(error));
}

static uint32_t publish_listen(const struct config_publish *publish)
{
    int fd = socket(publish->address.ss_family, SOCK_STREAM | SOCKET_FLAGS, 0);

    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(fd, (const struct sockaddr *)&publish->address, publish->address_length) ||
        listen(fd, SOMAXCONN))
        fail_to_publish(publish, errno);

    int64_t handle = socket_adopt(fd, 0);

    if (handle < 0)
        fail_to_publish(publish, (int)-handle);
    return (uint32_t)handle;
}

void sockets_prepare(const struct config *config)
{
    host_net = config->host_net;
    if (host_net)
        interfaces_record();
    published_count = config->publish_count;
    if (published_count)
        published = resize(NULL, published_count, sizeof(*published));
    for (size_t i = 0; i < published_count; i++) {
        published[i].handle = publish_listen(&config->publishes[i]);
        published[i].port = config->publishes[i].guest_port;
    }
}

int64_t serve_published(struct call *call)
{
    return socket_table_out(&call->args[0], published, published_count * sizeof(*published));
}

int64_t serve_socket(struct call *call)
{
    uint64_t family = call->args[0].value;
    uint64_t type = call->args[1].value;

    if (!host_net)
        return -EPERM;
    if (family != AF_INET && family != AF_INET6)
        return -EAFNOSUPPORT;
    if (type != SOCK_STREAM && type != SOCK_DGRAM)
        return -ESOCKTNOSUPPORT;
    return socket_adopt(socket((int)family, (int)type | SOCKET_FLAGS, 0),
                        RIGHT_READ | RIGHT_WRITE | RIGHT_ADDRESS);
}

int64_t serve_bind(struct call *call)
{
    const struct handle *handle = call->args[0].handle;
    int error = socket_check(handle, RIGHT_ADDRESS);

    return error ? error : or_errno(bind(handle->fd, call->args[1].in, call->args[1].length));
}

int64_t serve_listen(struct call *call)
{
    const struct handle *handle = call->args[0].handle;
    int error = socket_check(handle, RIGHT_ADDRESS);

    return error ? error : or_errno(listen(handle->fd, (int)call->args[1].value));
}

int64_t serve_connect(struct call *call)
{
    const struct handle *handle = call->args[0].handle;
    int error = socket_check(handle, RIGHT_ADDRESS);

    return error ? error : or_errno(connect(handle->fd, call->args[1].in, call->args[1].length));
}

static struct hc_connection accept_one(const struct handle *listener)
{
    struct hc_connection connection = {0};
    int fd = accept4(listener->fd, (struct sockaddr *)connection.peer,
                     &(socklen_t){HC_ADDRESS_SIZE}, SOCKET_FLAGS);

    if (fd >= 0)
        getsockname(fd, (struct sockaddr *)connection.local, &(socklen_t){HC_ADDRESS_SIZE});
    connection.handle = (int32_t)socket_adopt(fd, listener->rights | RIGHT_READ | RIGHT_WRITE);
    return connection;
}

int64_t serve_accept(struct call *call)
{
    const struct handle *listener = call->args[0].handle;
    struct hc_connection connections[HC_ACCEPT_BATCH];
    size_t room = MIN(call->args[1].length / sizeof(connections[0]), HC_ACCEPT_BATCH);
    size_t count = 0;
    int error = socket_check(listener, 0);

    if (error)
        return error;
    while (count < room) {
        connections[count] = accept_one(listener);
        if (connections[count].handle == -EAGAIN || connections[count++].handle < 0)
            break;
    }
    call_copy_out(&call->args[1], connections, count * sizeof(connections[0]));
    return (int64_t)count;
}

int64_t serve_shutdown(struct call *call)
{
    const struct handle *handle = call->args[0].handle;
    int error = socket_check(handle, RIGHT_WRITE);

    return error ? error : or_errno(shutdown(handle->fd, (int)call->args[1].value));
}

int64_t serve_address(struct call *call)
{
    const struct handle *handle = call->args[0].handle;
    struct sockaddr_in6 storage;
    struct sockaddr *address = (struct sockaddr *)&storage;
    socklen_t length = sizeof(storage);
    int error = socket_check(handle, 0);

    if (error)
        return error;
    if (call->args[1].value ? getpeername(handle->fd, address, &length)
                            : getsockname(handle->fd, address, &length))
        return -errno;
    error = call_copy_out(&call->args[2], &storage, length);
    return error ? error : (int64_t)length;
}

int64_t serve_at_mark(struct call *call)
{
    const struct handle *handle = call->args[0].handle;
    int error = socket_check(handle, RIGHT_READ);

    return error ? error : or_errno(sockatmark(handle->fd));
}

int64_t serve_receive(struct call *call)
{
    const struct handle *handle = call->args[0].handle;
    uint64_t flags = call->args[2].value;
    struct hc_sender sender = {0};
    struct msghdr message = {.msg_iov = call->args[1].vector, .msg_iovlen = call->args[1].length};

    if (!(handle->rights & RIGHT_READ))
        return -EBADF;
    if ((flags & ~(uint64_t)RECEIVE_FLAGS) ||
        (call->args[3].length && call->args[3].length < sizeof(sender)))
        return -EINVAL;
    /* A standard stream's peer may be named by a host path, which is not the guest's business. */
    if (handle->kind == HANDLE_SOCKET) {
        message.msg_name = sender.address;
        message.msg_namelen = sizeof(sender.address);
    }

    int64_t result = or_errno(recvmsg(handle->fd, &message, (int)flags | MSG_DONTWAIT));

    if (result >= 0 && call->args[3].length) {
        sender.flags = message.msg_flags;
        sender.length = message.msg_namelen;
        call_copy_out(&call->args[3], &sender, sizeof(sender));
    }
    return result;
}

int64_t serve_send(struct call *call)
{
    const struct handle *handle = call->args[0].handle;
    uint64_t flags = call->args[2].value;
    struct msghdr message = {.msg_iov = call->args[1].vector, .msg_iovlen = call->args[1].length};

    if (!(handle->rights & RIGHT_WRITE))
        return -EBADF;
    if (flags & ~(uint64_t)SEND_FLAGS)
        return -EINVAL;
    if (call->args[3].length) {
        if (socket_check(handle, RIGHT_ADDRESS))
            return -EPERM;
        message.msg_name = (void *)call->args[3].in;
        message.msg_namelen = call->args[3].length;
    }
    return or_errno(sendmsg(handle->fd, &message, (int)flags | MSG_DONTWAIT | MSG_NOSIGNAL));
}
