/* The system calls that send and receive. */
#include "kernel/net/control.h"
#include "kernel/net/rights.h"
#include "kernel/task/syscall.h"

SYSCALL(sendto, int, fd, void *, buffer, size_t, length, unsigned, flags, const void *,
        user_address, int, address_length)
{
    struct socket *socket = socket_enter(fd);
    struct iter data = iter_user(buffer, length);
    struct message message = message_for(&data, flags);
    struct address address;

    if (pointer_error(socket))
        return pointer_error(socket);

    int error = user_address ? address_from_user(&address, user_address, address_length) : 0;

    if (user_address && address_length)
        message.address = &address;
    return socket_leave(socket, error ? error : socket_send(socket, &message));
}

SYSCALL(recvfrom, int, fd, void *, buffer, size_t, length, unsigned, flags, void *, user_address,
        int *, address_length)
{
    struct socket *socket = socket_enter(fd);
    struct iter data = iter_user(buffer, length);
    struct message message = message_for(&data, flags);
    struct address address;

    if (pointer_error(socket))
        return pointer_error(socket);
    if (user_address)
        message.address = &address;

    long result = socket_receive(socket, &message);
    int error =
        result >= 0 && user_address ? address_to_user(&address, user_address, address_length) : 0;

    rights_release(message.envelope.rights);
    return socket_leave(socket, error ? error : result);
}

/* On success the caller owes iovec_copy_free. */
static int header_import(struct msghdr *header, struct iter *data, struct iovec_copy *vector,
                         const struct msghdr *user)
{
    if (get_user(header, user))
        return -EFAULT;
    if (!header->name)
        header->name_length = 0;
    if (header->name_length < 0)
        return -EINVAL;
    if (header->vector_length > UIO_MAXIOV)
        return -EMSGSIZE;
    return iter_import(data, vector, header->vector, header->vector_length);
}

/* `whole` says whether all the data went. */
static long send_one(struct socket *socket, const struct msghdr *user, unsigned flags, bool *whole)
{
    struct msghdr header;
    struct iovec_copy vector;
    struct iter data;
    struct message message = message_for(&data, flags);
    struct address address;
    long result = header_import(&header, &data, &vector, user);

    if (result)
        return result;

    size_t length = data.remaining;

    if (header.name_length) {
        message.address = &address;
        result = address_from_user(&address, header.name, MIN(header.name_length, _K_SS_MAXSIZE));
    }
    if (!result && header.control_length)
        result = control_import(socket, &message.envelope, header.control, header.control_length);
    if (!result)
        result = socket_send(socket, &message);
    *whole = result == length;
    rights_release(message.envelope.rights);
    iovec_copy_free(&vector);
    return result;
}

static int header_export(struct socket *socket, struct message *message,
                         const struct msghdr *header, struct msghdr *user)
{
    size_t used = control_export(socket, message, header->control, header->control_length);
    int error =
        header->name ? address_to_user(message->address, header->name, &user->name_length) : 0;

    if (error)
        return error;
    if (put_user(&user->flags, message->result_flags | (message->flags & MSG_CMSG_CLOEXEC)))
        return -EFAULT;
    return put_user(&user->control_length, used);
}

static long receive_one(struct socket *socket, struct msghdr *user, unsigned flags)
{
    struct msghdr header;
    struct iovec_copy vector;
    struct iter data;
    struct message message = message_for(&data, flags);
    struct address address;
    long result = header_import(&header, &data, &vector, user);

    if (result)
        return result;
    if (header.name)
        message.address = &address;
    result = socket_receive(socket, &message);

    int error = result >= 0 ? header_export(socket, &message, &header, user) : 0;

    rights_release(message.envelope.rights);
    iovec_copy_free(&vector);
    return error ? error : result;
}

SYSCALL_LIMIT(sendmsg, "no MSG_FASTOPEN or MSG_ZEROCOPY; no control messages on host sockets");
SYSCALL(sendmsg, int, fd, const struct msghdr *, header, unsigned, flags)
{
    struct socket *socket = socket_enter(fd);
    bool whole;

    if (pointer_error(socket))
        return pointer_error(socket);
    return socket_leave(socket, send_one(socket, header, flags, &whole));
}

SYSCALL_LIMIT(recvmsg, "the error queue is always empty; no control messages on host sockets");
SYSCALL(recvmsg, int, fd, struct msghdr *, header, unsigned, flags)
{
    struct socket *socket = socket_enter(fd);

    if (pointer_error(socket))
        return pointer_error(socket);
    return socket_leave(socket, receive_one(socket, header, flags));
}

SYSCALL(sendmmsg, int, fd, struct mmsghdr *, headers, unsigned, count, unsigned, flags)
{
    struct socket *socket = socket_enter(fd);
    long result = 0;
    long sent = 0;
    bool whole = true;

    if (pointer_error(socket))
        return pointer_error(socket);
    for (; sent < MIN(count, UIO_MAXIOV) && whole; sent++) {
        result = send_one(socket, &headers[sent].header, flags, &whole);
        if (result >= 0)
            result = put_user(&headers[sent].length, (unsigned)result);
        if (result)
            break;
    }
    return socket_leave(socket, sent ? sent : result);
}

/* As on Linux, the time is looked at only after each message. */
static long receive_many(struct socket *socket, struct mmsghdr *headers, unsigned count,
                         unsigned flags, u64 end)
{
    long result = socket_take_error(socket);
    long received = 0;

    while (!result && received < count) {
        result = receive_one(socket, &headers[received].header, flags);
        if (result >= 0)
            result = put_user(&headers[received].length, (unsigned)result);
        if (result)
            break;
        if (++received % UIO_MAXIOV == 0)
            task_pause();
        if (end != NO_DEADLINE && clock_monotonic() >= end)
            break;
        if (flags & MSG_WAITFORONE)
            flags |= MSG_DONTWAIT;
    }
    if (received && result && result != -EAGAIN && result != -ERESTARTSYS && result != -EINTR)
        socket->error = (int)result;
    return received ? received : result;
}

SYSCALL(recvmmsg, int, fd, struct mmsghdr *, headers, unsigned, count, unsigned, flags,
        struct timespec *, timeout)
{
    u64 duration = 0;
    long result = timeout ? timespec_from_user(timeout, &duration) : 0;

    if (result)
        return result;

    struct socket *socket = socket_enter(fd);
    u64 end = timeout ? deadline_after(duration) : NO_DEADLINE;

    if (pointer_error(socket))
        return pointer_error(socket);
    result = socket_leave(socket, receive_many(socket, headers, count, flags, end));
    if (result > 0 && timeout) {
        u64 now = clock_monotonic();
        struct timespec left = timespec_from_ns(end > now ? end - now : 0);

        if (copy_to_user(timeout, &left, sizeof(left)))
            return -EFAULT;
    }
    return result;
}
