/*
 * The socket options that the guest may use. None carries a pointer or a descriptor, needs a
 * privilege, changes a packet's route or makes a later call wait.
 */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "host/broker/sockets.h"
#include "host/util.h"

struct allowed_option {
    int level, name;
    uint32_t rights; /* Needed to set it, beside RIGHT_WRITE. */
};

static const struct allowed_option allowed_options[] = {
    {SOL_SOCKET, SO_ERROR, 0},
    {SOL_SOCKET, SO_KEEPALIVE, 0},
    {SOL_SOCKET, SO_LINGER, 0},
    {SOL_SOCKET, SO_OOBINLINE, 0},
    {SOL_SOCKET, SO_RCVBUF, 0},
    {SOL_SOCKET, SO_RCVLOWAT, 0},
    {SOL_SOCKET, SO_SNDBUF, 0},
    {SOL_SOCKET, SO_BROADCAST, RIGHT_ADDRESS},
    {SOL_SOCKET, SO_REUSEADDR, RIGHT_ADDRESS},
    {SOL_SOCKET, SO_REUSEPORT, RIGHT_ADDRESS},

    {IPPROTO_TCP, TCP_CORK, 0},
    {IPPROTO_TCP, TCP_INFO, 0},
    {IPPROTO_TCP, TCP_KEEPCNT, 0},
    {IPPROTO_TCP, TCP_KEEPIDLE, 0},
    {IPPROTO_TCP, TCP_KEEPINTVL, 0},
    {IPPROTO_TCP, TCP_LINGER2, 0},
    {IPPROTO_TCP, TCP_MAXSEG, 0},
    {IPPROTO_TCP, TCP_NODELAY, 0},
    {IPPROTO_TCP, TCP_NOTSENT_LOWAT, 0},
    {IPPROTO_TCP, TCP_QUICKACK, 0},
    {IPPROTO_TCP, TCP_USER_TIMEOUT, 0},
    {IPPROTO_TCP, TCP_WINDOW_CLAMP, 0},
    {IPPROTO_TCP, TCP_CONGESTION, RIGHT_CHANGE}, /* Read-only: setting it can load a module. */
    {IPPROTO_TCP, TCP_DEFER_ACCEPT, RIGHT_ADDRESS},
    {IPPROTO_TCP, TCP_FASTOPEN, RIGHT_ADDRESS},
    {IPPROTO_TCP, TCP_SYNCNT, RIGHT_ADDRESS},

    {IPPROTO_UDP, UDP_CORK, 0},

    {IPPROTO_IP, IP_MTU, 0},
    {IPPROTO_IP, IP_MTU_DISCOVER, 0},
    {IPPROTO_IP, IP_TOS, 0},
    {IPPROTO_IP, IP_TTL, 0},
    {IPPROTO_IP, IP_ADD_MEMBERSHIP, RIGHT_ADDRESS},
    {IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, RIGHT_ADDRESS},
    {IPPROTO_IP, IP_DROP_MEMBERSHIP, RIGHT_ADDRESS},
    {IPPROTO_IP, IP_MULTICAST_IF, RIGHT_ADDRESS},
    {IPPROTO_IP, IP_MULTICAST_LOOP, RIGHT_ADDRESS},
    {IPPROTO_IP, IP_MULTICAST_TTL, RIGHT_ADDRESS},

    {IPPROTO_IPV6, IPV6_DONTFRAG, 0},
    {IPPROTO_IPV6, IPV6_MTU, 0},
    {IPPROTO_IPV6, IPV6_MTU_DISCOVER, 0},
    {IPPROTO_IPV6, IPV6_TCLASS, 0},
    {IPPROTO_IPV6, IPV6_UNICAST_HOPS, 0},
    {IPPROTO_IPV6, IPV6_JOIN_GROUP, RIGHT_ADDRESS},
    {IPPROTO_IPV6, IPV6_LEAVE_GROUP, RIGHT_ADDRESS},
    {IPPROTO_IPV6, IPV6_MULTICAST_HOPS, RIGHT_ADDRESS},
    {IPPROTO_IPV6, IPV6_MULTICAST_IF, RIGHT_ADDRESS},
    {IPPROTO_IPV6, IPV6_MULTICAST_LOOP, RIGHT_ADDRESS},
    {IPPROTO_IPV6, IPV6_V6ONLY, RIGHT_ADDRESS},
};

static const struct allowed_option *option_find(int level, int name)
{
    for (size_t i = 0; i < ARRAY_SIZE(allowed_options); i++)
        if (allowed_options[i].level == level && allowed_options[i].name == name)
            return &allowed_options[i];
    return NULL;
}

/* With a time to linger, close() would hold up the broker. */
static bool option_delays_close(int level, int name, const void *value, size_t length)
{
    const struct linger *linger = value;

    return level == SOL_SOCKET && name == SO_LINGER && length >= sizeof(*linger) &&
           linger->l_onoff && linger->l_linger;
}

static int64_t option_set(const struct handle *handle, int level, int name, const void *value,
                          size_t length)
{
    const struct allowed_option *option = option_find(level, name);

    if (!option)
        return -ENOPROTOOPT;

    int error = socket_check(handle, RIGHT_WRITE | option->rights);

    if (error)
        return error;
    if (option_delays_close(level, name, value, length))
        return -EPERM;
    return or_errno(setsockopt(handle->fd, level, name, value, length));
}

int64_t serve_option_set(struct call *call)
{
    return option_set(call->args[0].handle, (int)call->args[1].value, (int)call->args[2].value,
                      call->args[3].in, call->args[3].length);
}

int64_t serve_options_set(struct call *call)
{
    const struct hc_option *options = call->args[1].in;
    size_t count = call->args[1].length / sizeof(*options);
    int64_t error = count > HC_OPTION_BATCH ? -EINVAL : 0;

    for (size_t i = 0; i < count && !error; i++)
        error = option_set(call->args[0].handle, options[i].level, options[i].name,
                           &options[i].value, sizeof(options[i].value));
    return error;
}

int64_t serve_option_get(struct call *call)
{
    const struct handle *handle = call->args[0].handle;
    int level = (int)call->args[1].value;
    int name = (int)call->args[2].value;
    uint8_t value[HC_OPTION_SIZE] = {0};
    socklen_t length = MIN(call->args[3].length, sizeof(value));
    int error = socket_check(handle, 0);

    if (error)
        return error;
    if (!option_find(level, name))
        return -ENOPROTOOPT;
    if (getsockopt(handle->fd, level, name, value, &length))
        return -errno;
    error = call_copy_out(&call->args[3], value, MIN(length, sizeof(value)));
    return error ? error : (int64_t)length;
}
