/* NETLINK_ROUTE, as far as C libraries and runtimes use it: to list interfaces and addresses. */
#include "kernel/net/netlink.h"

#include "kernel/net/inbox.h"
#include "kernel/net/interfaces.h"
#include "kernel/net/ip.h"
#include "kernel/task/task.h"

#include <linux/rtnetlink.h>

#define REPLY_SIZE 128
/* Of each four message types of rtnetlink, the third reads and the others change. */
#define TYPE_ACTION(type) ((type) % 4)

static LIST_HEAD(, socket) bound_sockets;

static bool port_is_taken(u32 port)
{
    const struct socket *other;

    LIST_FOREACH(other, &bound_sockets, netlink.link)
        if (other->netlink.port == port)
            return true;
    return false;
}

/* Without a wish, a process's first socket gets its ID, and the others what no process has. */
static int take_port(struct socket *socket, u32 wish)
{
    static u32 spare = INT32_MAX;
    u32 port = wish ? wish : current->process->id;

    if (socket->netlink.port)
        return 0;
    for (; port_is_taken(port); port = ++spare | ~(u32)INT32_MAX)
        if (wish)
            return -EADDRINUSE;
    socket->netlink.port = port;
    LIST_INSERT_HEAD(&bound_sockets, socket, netlink.link);
    return 0;
}

static int check_address(const struct address *address)
{
    return address->length >= sizeof(address->netlink) && address->family == AF_NETLINK ? 0
                                                                                        : -EINVAL;
}

/* Only the kernel can be written to. */
static int check_destination(const struct address *address)
{
    if (check_address(address))
        return -EINVAL;
    return address->netlink.nl_pid || address->netlink.nl_groups ? -EPERM : 0;
}

/* It may join any group, since no interface ever changes. */
static int netlink_bind(struct socket *socket, const struct address *address)
{
    u32 wish = address->netlink.nl_pid;

    if (check_address(address) || (socket->netlink.port && wish != socket->netlink.port))
        return -EINVAL;
    socket->netlink.groups = address->netlink.nl_groups;
    return take_port(socket, wish);
}

static int netlink_connect(struct socket *socket, const struct address *address, u64 deadline)
{
    int error = address->family == AF_UNSPEC ? 0 : check_destination(address);

    return error ? error : take_port(socket, 0);
}

static int netlink_address(struct socket *socket, enum address_kind kind, struct address *address)
{
    *address = (struct address){sizeof(address->netlink), .netlink = {AF_NETLINK}};
    if (kind == ADDRESS_OWN) {
        address->netlink.nl_pid = socket->netlink.port;
        address->netlink.nl_groups = socket->netlink.groups;
    }
    return 0;
}

static int deliver(struct socket *socket, const void *bytes, size_t length)
{
    struct iter data = iter_kernel(bytes, length);

    return datagram_deliver(socket, NULL, &data, &(struct envelope){0}) < 0 ? -ENOBUFS : 0;
}

struct reply {
    struct nlmsghdr header;
    char body[REPLY_SIZE];
};

static void reply_append(struct reply *reply, const void *data, size_t length)
{
    ASSERT(reply->header.nlmsg_len + length <= sizeof(*reply));
    memcpy((char *)reply + reply->header.nlmsg_len, data, length);
    reply->header.nlmsg_len += NLMSG_ALIGN(length);
}

static void reply_attribute(struct reply *reply, u16 type, const void *data, size_t length)
{
    reply_append(reply, &(struct rtattr){RTA_LENGTH(length), type}, sizeof(struct rtattr));
    reply_append(reply, data, length);
}

static struct reply reply_to(const struct socket *socket, const struct nlmsghdr *request, u16 type)
{
    u16 flags = type != NLMSG_ERROR && (request->nlmsg_flags & NLM_F_DUMP) ? NLM_F_MULTI : 0;

    return (struct reply){
        .header = {NLMSG_HDRLEN, type, flags, request->nlmsg_seq, socket->netlink.port}};
}

static void reply_send(struct socket *socket, const struct reply *reply)
{
    if (deliver(socket, reply, reply->header.nlmsg_len))
        socket->error = -ENOBUFS;
}

static void send_link(struct socket *socket, const struct nlmsghdr *request,
                      const struct hc_interface *link)
{
    struct reply reply = reply_to(socket, request, RTM_NEWLINK);
    struct ifinfomsg summary = {
        .ifi_type = link->hardware_type, .ifi_index = (int)link->index, .ifi_flags = link->flags};

    reply_append(&reply, &summary, sizeof(summary));
    reply_attribute(&reply, IFLA_IFNAME, link->name, strlen(link->name) + 1);
    reply_attribute(&reply, IFLA_MTU, &link->mtu, sizeof(link->mtu));
    reply_attribute(&reply, IFLA_ADDRESS, link->address, HARDWARE_ADDRESS_SIZE);
    reply_send(socket, &reply);
}

static u8 address_scope(const struct hc_interface *entry)
{
    if (entry->flags & IFF_LOOPBACK)
        return RT_SCOPE_HOST;
    return interface_is_link_local(entry) ? RT_SCOPE_LINK : RT_SCOPE_UNIVERSE;
}

static void send_address(struct socket *socket, const struct nlmsghdr *request,
                         const struct hc_interface *entry)
{
    struct reply reply = reply_to(socket, request, RTM_NEWADDR);
    struct ifaddrmsg summary = {entry->family, entry->prefix_length, IFA_F_PERMANENT,
                                address_scope(entry), entry->index};
    u32 v4;

    memcpy(&v4, entry->address, sizeof(v4));
    reply_append(&reply, &summary, sizeof(summary));
    reply_attribute(&reply, IFA_ADDRESS, entry->address,
                    entry->family == AF_INET ? sizeof(v4) : sizeof(entry->address));
    if (entry->family == AF_INET) {
        reply_attribute(&reply, IFA_LOCAL, &v4, sizeof(v4));
        if (entry->flags & IFF_BROADCAST)
            reply_attribute(&reply, IFA_BROADCAST, &(u32){v4 | ~interface_netmask(entry)},
                            sizeof(v4));
        reply_attribute(&reply, IFA_LABEL, entry->name, strlen(entry->name) + 1);
    }
    reply_send(socket, &reply);
}

static void dump(struct socket *socket, const struct nlmsghdr *request)
{
    u8 family = request->nlmsg_len > NLMSG_HDRLEN ? *(const u8 *)(request + 1) : AF_UNSPEC;
    struct reply done = reply_to(socket, request, NLMSG_DONE);

    if (family != AF_INET && family != AF_INET6)
        family = AF_UNSPEC;
    for (const struct hc_interface *entry = NULL; (entry = interface_next(entry));) {
        if (request->nlmsg_type == RTM_GETLINK && !entry->family)
            send_link(socket, request, entry);
        if (request->nlmsg_type == RTM_GETADDR && entry->family &&
            (!family || family == entry->family))
            send_address(socket, request, entry);
    }
    reply_append(&done, &(int){0}, sizeof(int));
    reply_send(socket, &done);
}

static int get_link(struct socket *socket, const struct nlmsghdr *request)
{
    const struct ifinfomsg *wanted = (const void *)(request + 1);

    if (request->nlmsg_len < NLMSG_LENGTH(sizeof(*wanted)))
        return -EINVAL;
    for (const struct hc_interface *entry = NULL; (entry = interface_next(entry));) {
        if (!entry->family && entry->index == wanted->ifi_index) {
            send_link(socket, request, entry);
            return 0;
        }
    }
    return wanted->ifi_index ? -ENODEV : -EOPNOTSUPP;
}

static void serve(struct socket *socket, const struct nlmsghdr *request)
{
    u16 type = request->nlmsg_type;
    struct nlmsgerr outcome = {.msg = *request};

    if (!(request->nlmsg_flags & NLM_F_REQUEST) || type < NLMSG_MIN_TYPE) {
        outcome.error = 0;
    } else if ((request->nlmsg_flags & NLM_F_DUMP) &&
               (type == RTM_GETLINK || type == RTM_GETADDR)) {
        dump(socket, request);
        return;
    } else if (type == RTM_GETLINK) {
        outcome.error = get_link(socket, request);
    } else {
        outcome.error = TYPE_ACTION(type) == TYPE_ACTION(RTM_GETLINK) ? -EOPNOTSUPP : -EPERM;
    }
    if (outcome.error || (request->nlmsg_flags & NLM_F_ACK)) {
        struct reply reply = reply_to(socket, request, NLMSG_ERROR);

        reply.header.nlmsg_flags = NLM_F_CAPPED;
        reply_append(&reply, &outcome, sizeof(outcome));
        reply_send(socket, &reply);
    }
}

static void serve_all(struct socket *socket, const struct nlmsghdr *request, long length)
{
    for (; NLMSG_OK(request, length); request = NLMSG_NEXT(request, length)) {
        if (inbox_cost(&socket->inbox) >= socket_option(socket, SO_RCVBUF)) {
            socket->error = -ENOBUFS;
            return;
        }
        serve(socket, request);
    }
}

static long netlink_send(struct socket *socket, struct message *message)
{
    long length = (long)message->data->remaining;
    int error = message->address ? check_destination(message->address) : 0;

    if (error)
        return error;
    if (message->flags & MSG_OOB)
        return -EOPNOTSUPP;
    if (!length || length > socket_option(socket, SO_SNDBUF))
        return length ? -EMSGSIZE : -ENODATA;

    void *requests = kmalloc(length);

    if (!requests)
        return -ENOBUFS;
    error =
        iter_copy_in(requests, message->data, length) == length ? take_port(socket, 0) : -EFAULT;
    if (!error)
        serve_all(socket, requests, length);
    kfree(requests);
    return error ? error : length;
}

static u32 netlink_poll(struct socket *socket)
{
    return datagram_poll(socket) | POLL_WRITABLE | POLLWRBAND;
}

static void netlink_close(struct socket *socket)
{
    if (socket->netlink.port)
        LIST_REMOVE(socket, netlink.link);
}

const struct socket_ops netlink_ops = {
    .bind = netlink_bind,
    .connect = netlink_connect,
    .address = netlink_address,
    .send = netlink_send,
    .receive = datagram_receive,
    .poll = netlink_poll,
    .close = netlink_close,
};

bool netlink_is_socket(const struct file *file)
{
    const struct socket *socket = socket_of_file(file);

    return socket && socket->ops == &netlink_ops;
}

int netlink_deliver(struct file *file, const void *data, size_t length)
{
    struct socket *socket = socket_of_file(file);

    if (inbox_cost(&socket->inbox) >= socket_option(socket, SO_RCVBUF))
        return -ENOBUFS;
    return deliver(socket, data, length);
}
