#include "kernel/net/control.h"

#include "kernel/base/user.h"
#include "kernel/net/interfaces.h"
#include "kernel/net/ip.h"
#include "kernel/net/rights.h"
#include "kernel/task/task.h"

#include <linux/ipv6.h>

#define CONTROL_MAX (128UL << 10)
#define CONTROL_ALIGN(length) ALIGN_UP(length, sizeof(size_t))
#define OVERFLOW_ID 65534

static int import_credentials(struct envelope *envelope, const struct ucred *claim, size_t length)
{
    if (length != sizeof(*claim) || claim->uid == UINT32_MAX || claim->gid == UINT32_MAX)
        return -EINVAL;
    if ((claim->pid != current->process->id && !capable(CAP_SYS_ADMIN)) ||
        (!ids_include(&current->cred->user, claim->uid) && !capable(CAP_SETUID)) ||
        (!ids_include(&current->cred->group, claim->gid) && !capable(CAP_SETGID)))
        return -EPERM;
    if (!pid_find(claim->pid))
        return -ESRCH;
    envelope->credentials = *claim;
    return 0;
}

static int import_byte(short *field, const int *value, size_t length, int least)
{
    if (length != sizeof(*value) || *value < least || *value > UINT8_MAX)
        return -EINVAL;
    *field = (short)*value;
    return 0;
}

static int import_ip(struct envelope *envelope, int type, const void *data, size_t length)
{
    switch (type) {
    case IP_TTL:
        return import_byte(&envelope->hop_limit, data, length, 1);
    case IP_TOS:
        if (length == 1)
            return import_byte(&envelope->traffic_class, &(int){*(u8 *)data}, sizeof(int), 0);
        return import_byte(&envelope->traffic_class, data, length, 0);
    case IP_PKTINFO:
        if (length != sizeof(struct in_pktinfo))
            return -EINVAL;
        envelope->source.ip = ip_from_v4(((struct in_pktinfo *)data)->ipi_spec_dst.s_addr);
        return 0;
    default:
        return -EINVAL;
    }
}

static int import_ipv6(struct envelope *envelope, int type, const void *data, size_t length)
{
    switch (type) {
    case IPV6_HOPLIMIT:
        return import_byte(&envelope->hop_limit, data, length, -1);
    case IPV6_TCLASS:
        return import_byte(&envelope->traffic_class, data, length, -1);
    case IPV6_PKTINFO:
        if (length < sizeof(struct in6_pktinfo))
            return -EINVAL;
        envelope->source.ip = ((struct in6_pktinfo *)data)->ipi6_addr;
        return 0;
    default:
        return -EINVAL;
    }
}

/* What is meant for another protocol is ignored, as on Linux. */
static int import_one(const struct socket *socket, struct envelope *envelope,
                      const struct cmsghdr *header)
{
    const void *data = header + 1;
    size_t length = header->length - sizeof(*header);

    if (header->level == SOL_SOCKET) {
        if (header->type != SCM_RIGHTS && header->type != SCM_CREDENTIALS)
            return -EINVAL;
        if (socket->family != AF_UNIX)
            return 0;
        if (header->type == SCM_RIGHTS)
            return rights_add(&envelope->rights, data, length / sizeof(int));
        return import_credentials(envelope, data, length);
    }
    if (!socket_is_ip(socket) || socket->type != SOCK_DGRAM)
        return 0;
    if (socket_on_host(socket))
        return -EOPNOTSUPP;
    if (header->level == IPPROTO_IP)
        return import_ip(envelope, header->type, data, length);
    if (header->level == IPPROTO_IPV6 && socket->family == AF_INET6)
        return import_ipv6(envelope, header->type, data, length);
    return header->level == IPPROTO_UDP ? -EINVAL : 0;
}

int control_import(const struct socket *socket, struct envelope *envelope, const void *user,
                   size_t length)
{
    char *buffer = length < CONTROL_MAX ? kmalloc(length) : NULL;

    if (!buffer)
        return -ENOBUFS;

    int error = copy_from_user(buffer, user, length);

    for (size_t at = 0; !error && at + sizeof(struct cmsghdr) <= length;) {
        const struct cmsghdr *header = (const void *)(buffer + at);

        if (header->length < sizeof(*header) || header->length > length - at)
            error = -EINVAL;
        else
            error = import_one(socket, envelope, header);
        at += CONTROL_ALIGN(header->length);
    }
    kfree(buffer);
    return error;
}

/* What is left of the program's buffer. */
struct control_writer {
    char *next;
    size_t room;
    struct message *message;
};

static void put_header(struct control_writer *writer, int level, int type, size_t length)
{
    struct cmsghdr header = {sizeof(header) + length, level, type};
    size_t used = MIN(CONTROL_ALIGN(header.length), writer->room);

    if (!copy_to_user(writer->next, &header, sizeof(header))) {
        writer->next += used;
        writer->room -= used;
    }
}

static void put(struct control_writer *writer, int level, int type, const void *data, size_t length)
{
    if (writer->room < sizeof(struct cmsghdr) + length)
        writer->message->result_flags |= MSG_CTRUNC;
    if (writer->room < sizeof(struct cmsghdr))
        return;
    length = MIN(length, writer->room - sizeof(struct cmsghdr));
    if (!copy_to_user(writer->next + sizeof(struct cmsghdr), data, length))
        put_header(writer, level, type, length);
}

static void put_number(struct control_writer *writer, int level, int type, int value)
{
    put(writer, level, type, &value, sizeof(value));
}

static void put_rights(struct control_writer *writer, const struct rights *rights)
{
    size_t count = 0;

    while (count < rights->count &&
           sizeof(struct cmsghdr) + (count + 1) * sizeof(int) <= writer->room) {
        int *slot = (int *)(writer->next + sizeof(struct cmsghdr)) + count;
        int fd =
            fd_install(file_get(rights->files[count]), writer->message->flags & MSG_CMSG_CLOEXEC);

        if (fd < 0)
            break;
        if (put_user(slot, fd)) {
            fd_close(fd);
            break;
        }
        count++;
    }
    if (count)
        put_header(writer, SOL_SOCKET, SCM_RIGHTS, count * sizeof(int));
    if (count < rights->count)
        writer->message->result_flags |= MSG_CTRUNC;
}

static void export_time(const struct socket *socket, struct control_writer *writer, u64 arrival)
{
    if (socket_option(socket, SO_TIMESTAMPNS_OLD)) {
        struct timespec time = timespec_from_ns(arrival);

        put(writer, SOL_SOCKET, SO_TIMESTAMPNS_OLD, &time, sizeof(time));
    } else if (socket_option(socket, SO_TIMESTAMP_OLD)) {
        struct timeval time = timeval_from_ns(arrival);

        put(writer, SOL_SOCKET, SO_TIMESTAMP_OLD, &time, sizeof(time));
    }
}

static void export_udp(const struct socket *socket, struct control_writer *writer,
                       const struct envelope *envelope)
{
    struct in6_pktinfo where = {envelope->destination, LOOPBACK_INDEX};
    u32 v4 = where.ipi6_addr.s6_addr32[3];

    if (socket_option(socket, IPV6_RECVPKTINFO))
        put(writer, IPPROTO_IPV6, IPV6_PKTINFO, &where, sizeof(where));
    if (!ip_is_v4(&envelope->destination)) {
        if (socket_option(socket, IPV6_RECVHOPLIMIT))
            put_number(writer, IPPROTO_IPV6, IPV6_HOPLIMIT, envelope->hop_limit);
        if (socket_option(socket, IPV6_RECVTCLASS))
            put_number(writer, IPPROTO_IPV6, IPV6_TCLASS, envelope->traffic_class);
        return;
    }
    if (socket_option(socket, IP_PKTINFO))
        put(writer, IPPROTO_IP, IP_PKTINFO, &(struct in_pktinfo){LOOPBACK_INDEX, {v4}, {v4}},
            sizeof(struct in_pktinfo));
    if (socket_option(socket, IP_RECVTTL))
        put_number(writer, IPPROTO_IP, IP_TTL, envelope->hop_limit);
    if (socket_option(socket, IP_RECVTOS))
        put(writer, IPPROTO_IP, IP_TOS, &(u8){envelope->traffic_class}, 1);
}

size_t control_export(const struct socket *socket, struct message *message, void *user,
                      size_t length)
{
    struct control_writer writer = {user, user ? length : 0, message};
    const struct envelope *envelope = &message->envelope;
    struct ucred credentials = envelope->credentials;

    if (envelope->arrival)
        export_time(socket, &writer, envelope->arrival);
    if (envelope->source.port)
        export_udp(socket, &writer, envelope);
    if (socket->family == AF_UNIX && !credentials.pid)
        credentials = (struct ucred){0, OVERFLOW_ID, OVERFLOW_ID};
    if (socket_option(socket, SO_PASSCRED) && !socket_is_ip(socket))
        put(&writer, SOL_SOCKET, SCM_CREDENTIALS, &credentials, sizeof(credentials));
    if (envelope->rights)
        put_rights(&writer, envelope->rights);
    return writer.next - (char *)user;
}
