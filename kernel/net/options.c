/* setsockopt and getsockopt. */
#include "kernel/net/host_socket.h"
#include "kernel/net/inbox.h"
#include "kernel/net/interfaces.h"
#include "kernel/net/ip.h"
#include "kernel/task/syscall.h"

#define SEND_BUFFER_LEAST 4608
#define RECEIVE_BUFFER_LEAST 2304
#define LOOPBACK_SEGMENT 65483

#define OPTION_RULE(level, name, first, least, most, traits) {level, name, least, most, traits},
const struct option_rule option_rules[OPTION_COUNT] = {NUMERIC_OPTIONS(OPTION_RULE)};

#define OPTION_FIRST(level, name, first, ...) first,
const struct socket_options default_socket_options = {
    .numbers = {NUMERIC_OPTIONS(OPTION_FIRST)},
    .receive_timeout = NO_DEADLINE,
    .send_timeout = NO_DEADLINE,
};

struct option_value {
    size_t length;
    union {
        int number;
        struct linger linger;
        struct timeval timeout;
        struct ucred credentials;
        struct tcp_info tcp;
        u8 bytes[HC_OPTION_SIZE];
    };
};

#define OPTION_KEY(level, name) ((u64)(level) << 32 | (u32)(name))

static bool has_level(const struct socket *socket, int level)
{
    if (level == SOL_SOCKET)
        return true;
    if (socket_is_ip(socket))
        return level == IPPROTO_IP || level == socket->protocol ||
               (level == IPPROTO_IPV6 && socket->family == AF_INET6);
    return level == SOL_NETLINK && socket->family == AF_NETLINK;
}

/* Or OPTION_COUNT. */
static enum option_number option_find(int level, int name)
{
    enum option_number number = 0;

    while (number < OPTION_COUNT &&
           (option_rules[number].level != level || option_rules[number].name != name))
        number++;
    return number;
}

static bool has_trait(enum option_number number, enum option_trait trait)
{
    return number < OPTION_COUNT && (option_rules[number].traits & trait);
}

/* As on Linux, the size is doubled, to allow for overhead. */
static int buffer_size(int wanted, int least)
{
    return MAX((int)MIN((unsigned)wanted, BUFFER_MAX) * 2, least);
}

/* The options that take any value and make something else of it. */
static int adjust_number(struct socket *socket, enum option_number number, int value)
{
    switch (number) {
    case OPTION_SO_SNDBUF:
        socket->options.send_buffer_chosen = true;
        return buffer_size(value, SEND_BUFFER_LEAST);
    case OPTION_SO_RCVBUF:
        return buffer_size(value, RECEIVE_BUFFER_LEAST);
    case OPTION_SO_RCVLOWAT:
        return MAX((int)MIN((unsigned)value, (unsigned)socket_option(socket, SO_RCVBUF) / 2), 1);
    case OPTION_IP_TOS:
        return (u8)value;
    default:
        if (value == -1 && has_trait(number, OPTION_RESETS))
            return default_socket_options.numbers[number];
        return has_trait(number, OPTION_FLAG) ? value != 0 : value;
    }
}

static int set_number(struct socket *socket, enum option_number number,
                      const struct option_value *given)
{
    const struct option_rule *rule = &option_rules[number];
    bool is_short = given->length < sizeof(int);

    if ((is_short && rule->level != IPPROTO_IP) ||
        (number == OPTION_IPV6_V6ONLY && socket->ip.port))
        return -EINVAL;

    int value = adjust_number(socket, number, is_short ? given->bytes[0] : given->number);

    if (value < rule->least || value > rule->most)
        return -EINVAL;
    if (number == OPTION_SO_REUSEPORT && value && !socket_is_ip(socket))
        return -EOPNOTSUPP;
    socket->options.numbers[number] = value;
    if (number == OPTION_UDP_CORK && !value)
        udp_uncork(socket);
    if (number == OPTION_SO_SNDBUF || number == OPTION_SO_RCVLOWAT)
        socket_wake(socket, 0);
    return 0;
}

static int set_timeout(u64 *timeout, const struct option_value *given)
{
    if (given->length < sizeof(given->timeout))
        return -EINVAL;
    if ((u64)given->timeout.tv_usec >= NS_PER_SECOND / NS_PER_US)
        return -EDOM;
    if (timeval_to_ns(&given->timeout, timeout))
        *timeout = 0; /* A negative time: never wait. */
    else if (!*timeout || *timeout == TIME_MAX)
        *timeout = NO_DEADLINE;
    return 0;
}

/* The host is told only whether to reset on close. Nobody waits for it to deliver the rest. */
static int set_linger(struct socket *socket, const struct option_value *given)
{
    struct linger *linger = &socket->options.linger;

    if (given->length < sizeof(*linger))
        return -EINVAL;
    linger->on = given->linger.on != 0;
    if (linger->on)
        linger->seconds = given->linger.seconds;
    if (!socket_on_host(socket))
        return 0;
    return host_option_set(socket, SOL_SOCKET, SO_LINGER,
                           &(struct linger){linger->on && !linger->seconds, 0}, sizeof(*linger));
}

static int set_on_host(struct socket *socket, int level, int name, const struct option_value *given)
{
    enum option_number number = option_find(level, name);

    if (!has_trait(number, OPTION_LAZY)) {
        int error = host_option_set(socket, level, name, given->bytes, given->length);

        socket->ip.is_tuned |= number == OPTION_SO_RCVLOWAT || number == OPTION_TCP_NOTSENT_LOWAT;
        /* The guest acts on this one too, for published ports. */
        if (!error && number == OPTION_IPV6_V6ONLY)
            socket_option(socket, IPV6_V6ONLY) = given->number != 0;
        return error;
    }

    int error = set_number(socket, number, given);

    if (!error)
        host_option_defer(socket, number);
    /* A listener's clients inherit it, and TCP_NODELAY also sends what was being held back. */
    if (socket->state == SOCKET_LISTENING || (number == OPTION_TCP_NODELAY && socket->ip.sends > 1))
        host_options_flush(socket);
    return error;
}

static int option_set(struct socket *socket, int level, int name, const struct option_value *given)
{
    enum option_number number = option_find(level, name);

    if (!has_level(socket, level))
        return socket->family == AF_UNIX ? -EOPNOTSUPP : -ENOPROTOOPT;
    switch (OPTION_KEY(level, name)) {
    case OPTION_KEY(SOL_SOCKET, SO_RCVTIMEO_OLD):
    case OPTION_KEY(SOL_SOCKET, SO_RCVTIMEO_NEW):
        return set_timeout(&socket->options.receive_timeout, given);
    case OPTION_KEY(SOL_SOCKET, SO_SNDTIMEO_OLD):
    case OPTION_KEY(SOL_SOCKET, SO_SNDTIMEO_NEW):
        return set_timeout(&socket->options.send_timeout, given);
    case OPTION_KEY(SOL_SOCKET, SO_LINGER):
        return set_linger(socket, given);
    case OPTION_KEY(SOL_SOCKET, SO_RCVBUFFORCE):
    case OPTION_KEY(SOL_SOCKET, SO_SNDBUFFORCE):
    case OPTION_KEY(SOL_SOCKET, SO_MARK):
        return -EPERM;
    default:
        break;
    }
    if (socket_on_host(socket) && !has_trait(number, OPTION_GUEST))
        return set_on_host(socket, level, name, given);
    return number < OPTION_COUNT ? set_number(socket, number, given) : -ENOPROTOOPT;
}

SYSCALL_LIMIT(setsockopt, "no filters, IP options or binding to a device; multicast only under "
                          "--net host; close never waits for SO_LINGER");
SYSCALL(setsockopt, int, fd, int, level, int, name, const void *, user_value, int, length)
{
    struct socket *socket = socket_enter(fd);
    struct option_value given;

    if (pointer_error(socket))
        return pointer_error(socket);
    given.length = MIN((unsigned)length, sizeof(given.bytes));
    given.number = 0;

    int error = length < 0 ? -EINVAL : copy_from_user(given.bytes, user_value, given.length);

    return socket_leave(socket, error ? error : option_set(socket, level, name, &given));
}

/* The getters give the value's full length. */

static long get_number(struct option_value *value, int number)
{
    value->number = number;
    return sizeof(number);
}

static long get_timeout(struct option_value *value, u64 timeout)
{
    value->timeout = timeval_from_ns(timeout == NO_DEADLINE ? 0 : timeout);
    return sizeof(value->timeout);
}

static long get_peer_credentials(const struct socket *socket, struct option_value *value)
{
    bool known = socket->family == AF_UNIX && socket->local.peer_credentials.pid;

    value->credentials =
        known ? socket->local.peer_credentials : (struct ucred){0, UINT32_MAX, UINT32_MAX};
    return sizeof(value->credentials);
}

/* For a listener, Linux reports the backlog in two of the counters. */
static long get_tcp_info(const struct socket *socket, struct option_value *value)
{
    value->tcp = (struct tcp_info){
        .tcpi_state = loopback_state(socket),
        .tcpi_snd_mss = LOOPBACK_SEGMENT,
        .tcpi_rcv_mss = LOOPBACK_SEGMENT,
        .tcpi_pmtu = LOOPBACK_MTU,
        .tcpi_unacked = socket->backlog_length,
        .tcpi_sacked = socket->backlog_limit,
        .tcpi_bytes_received = inbox_end(&socket->inbox),
    };
    return sizeof(value->tcp);
}

static long get_in_guest(struct socket *socket, int level, int name, struct option_value *value)
{
    enum option_number number = option_find(level, name);

    switch (OPTION_KEY(level, name)) {
    case OPTION_KEY(SOL_SOCKET, SO_ERROR):
        return get_number(value, -socket_take_error(socket));
    case OPTION_KEY(IPPROTO_TCP, TCP_INFO):
        return get_tcp_info(socket, value);
    case OPTION_KEY(IPPROTO_IP, IP_MTU):
    case OPTION_KEY(IPPROTO_IPV6, IPV6_MTU):
        if (socket->state != SOCKET_CONNECTED)
            return -ENOTCONN;
        return get_number(value, level == IPPROTO_IP ? UINT16_MAX : LOOPBACK_MTU);
    case OPTION_KEY(IPPROTO_IP, IP_OPTIONS):
        return 0;
    default:
        break;
    }
    if (number == OPTION_COUNT)
        return -ENOPROTOOPT;
    if (number == OPTION_TCP_MAXSEG && socket->state == SOCKET_CONNECTED)
        return get_number(value, LOOPBACK_SEGMENT);
    return get_number(value, socket->options.numbers[number]);
}

static long option_get(struct socket *socket, int level, int name, struct option_value *value)
{
    if (!has_level(socket, level))
        return socket->family == AF_INET6 ? -ENOPROTOOPT : -EOPNOTSUPP;
    switch (level == SOL_SOCKET ? name : 0) {
    case SO_TYPE:
        return get_number(value, socket->type);
    case SO_DOMAIN:
        return get_number(value, socket->family);
    case SO_PROTOCOL:
        return get_number(value, socket->protocol);
    case SO_ACCEPTCONN:
        return get_number(value, socket->state == SOCKET_LISTENING);
    case SO_SNDLOWAT:
        return get_number(value, 1);
    case SO_RCVTIMEO_OLD:
    case SO_RCVTIMEO_NEW:
        return get_timeout(value, socket->options.receive_timeout);
    case SO_SNDTIMEO_OLD:
    case SO_SNDTIMEO_NEW:
        return get_timeout(value, socket->options.send_timeout);
    case SO_PEERCRED:
        return get_peer_credentials(socket, value);
    case SO_LINGER:
        value->linger = socket->options.linger;
        return sizeof(value->linger);
    default:
        break;
    }
    if (!socket_on_host(socket) || has_trait(option_find(level, name), OPTION_GUEST) ||
        (level == SOL_SOCKET && name == SO_ERROR && socket->error))
        return get_in_guest(socket, level, name, value);
    return host_option_get(socket, level, name, value->bytes, value->length);
}

static long option_export(struct socket *socket, int level, int name, void *user, int *user_length)
{
    struct option_value value;
    int room;

    if (get_user(&room, user_length))
        return -EFAULT;
    if (room < 0)
        return -EINVAL;
    value.length = MIN((unsigned)room, sizeof(value.bytes));

    long length = option_get(socket, level, name, &value);

    if (length < 0)
        return length;
    length = MIN(length, (long)value.length);
    return copy_to_user(user, value.bytes, length) ? -EFAULT : put_user(user_length, (int)length);
}

SYSCALL(getsockopt, int, fd, int, level, int, name, void *, user_value, int *, user_length)
{
    struct socket *socket = socket_enter(fd);

    if (pointer_error(socket))
        return pointer_error(socket);
    return socket_leave(socket, option_export(socket, level, name, user_value, user_length));
}
