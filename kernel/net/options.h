/* The socket options whose value is one number. */
#pragma once

#include "kernel/net/linux_abi.h"

enum option_trait {
    /* Any value but 0 is stored as 1. */
    OPTION_FLAG = 1,
    /* -1 restores the first value. */
    OPTION_RESETS = 2,
    /* A host socket keeps it in the guest too. */
    OPTION_GUEST = 4,
    /* A host socket may pass it on late: see host_options.c. */
    OPTION_LAZY = 8,
};

#define BUFFER_DEFAULT 212992
#define BUFFER_MAX (4 << 20)
#define HOP_LIMIT_DEFAULT 64

/*
 * OPTION(level, name, first value, least, most, traits)
 *
 * Many tune what goes on a wire. The private loopback has none, and only remembers them.
 */
// clang-format off
#define NUMERIC_OPTIONS(OPTION)                                                                    \
    OPTION(SOL_SOCKET, SO_BROADCAST, 0, 0, 1, OPTION_FLAG)                                         \
    OPTION(SOL_SOCKET, SO_DEBUG, 0, 0, 1, OPTION_FLAG | OPTION_GUEST)                              \
    OPTION(SOL_SOCKET, SO_DONTROUTE, 0, 0, 1, OPTION_FLAG)                                         \
    OPTION(SOL_SOCKET, SO_KEEPALIVE, 0, 0, 1, OPTION_FLAG | OPTION_LAZY)                           \
    OPTION(SOL_SOCKET, SO_OOBINLINE, 0, 0, 1, OPTION_FLAG)                                         \
    OPTION(SOL_SOCKET, SO_PASSCRED, 0, 0, 1, OPTION_FLAG)                                          \
    OPTION(SOL_SOCKET, SO_PRIORITY, 0, 0, INT32_MAX, OPTION_GUEST)                                 \
    OPTION(SOL_SOCKET, SO_RCVBUF, BUFFER_DEFAULT, 0, INT32_MAX, 0)                                 \
    OPTION(SOL_SOCKET, SO_RCVLOWAT, 1, 1, INT32_MAX, 0)                                            \
    OPTION(SOL_SOCKET, SO_REUSEADDR, 0, 0, 1, OPTION_FLAG)                                         \
    OPTION(SOL_SOCKET, SO_REUSEPORT, 0, 0, 1, OPTION_FLAG)                                         \
    OPTION(SOL_SOCKET, SO_SNDBUF, BUFFER_DEFAULT, 0, INT32_MAX, 0)                                 \
    OPTION(SOL_SOCKET, SO_TIMESTAMP_OLD, 0, 0, 1, OPTION_FLAG)                                     \
    OPTION(SOL_SOCKET, SO_TIMESTAMPNS_OLD, 0, 0, 1, OPTION_FLAG)                                   \
    OPTION(IPPROTO_TCP, TCP_CORK, 0, 0, 1, OPTION_FLAG)                                            \
    OPTION(IPPROTO_TCP, TCP_DEFER_ACCEPT, 0, INT32_MIN, INT32_MAX, 0)                              \
    OPTION(IPPROTO_TCP, TCP_FASTOPEN, 0, 0, INT32_MAX, 0)                                          \
    OPTION(IPPROTO_TCP, TCP_KEEPCNT, 9, 1, 127, OPTION_LAZY)                                       \
    OPTION(IPPROTO_TCP, TCP_KEEPIDLE, 7200, 1, 32767, OPTION_LAZY)                                 \
    OPTION(IPPROTO_TCP, TCP_KEEPINTVL, 75, 1, 32767, OPTION_LAZY)                                  \
    OPTION(IPPROTO_TCP, TCP_LINGER2, 60, INT32_MIN, INT32_MAX, 0)                                  \
    OPTION(IPPROTO_TCP, TCP_MAXSEG, 536, 0, 32767, 0)                                              \
    OPTION(IPPROTO_TCP, TCP_NODELAY, 0, 0, 1, OPTION_FLAG | OPTION_LAZY)                           \
    OPTION(IPPROTO_TCP, TCP_NOTSENT_LOWAT, 0, INT32_MIN, INT32_MAX, 0)                             \
    OPTION(IPPROTO_TCP, TCP_QUICKACK, 1, 0, 1, OPTION_FLAG)                                        \
    OPTION(IPPROTO_TCP, TCP_SYNCNT, 6, 1, 127, 0)                                                  \
    OPTION(IPPROTO_TCP, TCP_USER_TIMEOUT, 0, 0, INT32_MAX, 0)                                      \
    OPTION(IPPROTO_TCP, TCP_WINDOW_CLAMP, 0, 0, INT32_MAX, 0)                                      \
    OPTION(IPPROTO_UDP, UDP_CORK, 0, 0, 1, OPTION_FLAG)                                            \
    OPTION(IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 0, 0, 1, OPTION_FLAG)                              \
    OPTION(IPPROTO_IP, IP_FREEBIND, 0, 0, 1, OPTION_FLAG)                                          \
    OPTION(IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_WANT, 0, IP_PMTUDISC_OMIT, 0)                  \
    OPTION(IPPROTO_IP, IP_MULTICAST_LOOP, 1, 0, 1, OPTION_FLAG)                                    \
    OPTION(IPPROTO_IP, IP_MULTICAST_TTL, 1, 0, 255, OPTION_RESETS)                                 \
    OPTION(IPPROTO_IP, IP_PKTINFO, 0, 0, 1, OPTION_FLAG)                                           \
    OPTION(IPPROTO_IP, IP_RECVERR, 0, 0, 1, OPTION_FLAG | OPTION_GUEST)                            \
    OPTION(IPPROTO_IP, IP_RECVTOS, 0, 0, 1, OPTION_FLAG)                                           \
    OPTION(IPPROTO_IP, IP_RECVTTL, 0, 0, 1, OPTION_FLAG)                                           \
    OPTION(IPPROTO_IP, IP_TOS, 0, 0, 255, 0)                                                       \
    OPTION(IPPROTO_IP, IP_TTL, HOP_LIMIT_DEFAULT, 1, 255, OPTION_RESETS)                           \
    OPTION(IPPROTO_IPV6, IPV6_DONTFRAG, 0, 0, 1, OPTION_FLAG)                                      \
    OPTION(IPPROTO_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_WANT, 0, IPV6_PMTUDISC_OMIT, 0)          \
    OPTION(IPPROTO_IPV6, IPV6_MULTICAST_HOPS, 1, 0, 255, OPTION_RESETS)                            \
    OPTION(IPPROTO_IPV6, IPV6_MULTICAST_IF, 0, 0, 1, 0)                                            \
    OPTION(IPPROTO_IPV6, IPV6_MULTICAST_LOOP, 1, 0, 1, 0)                                          \
    OPTION(IPPROTO_IPV6, IPV6_RECVERR, 0, 0, 1, OPTION_FLAG | OPTION_GUEST)                        \
    OPTION(IPPROTO_IPV6, IPV6_RECVHOPLIMIT, 0, 0, 1, OPTION_FLAG)                                  \
    OPTION(IPPROTO_IPV6, IPV6_RECVPKTINFO, 0, 0, 1, OPTION_FLAG)                                   \
    OPTION(IPPROTO_IPV6, IPV6_RECVTCLASS, 0, 0, 1, OPTION_FLAG)                                    \
    OPTION(IPPROTO_IPV6, IPV6_TCLASS, 0, 0, 255, OPTION_RESETS)                                    \
    OPTION(IPPROTO_IPV6, IPV6_UNICAST_HOPS, HOP_LIMIT_DEFAULT, 0, 255, OPTION_RESETS)              \
    OPTION(IPPROTO_IPV6, IPV6_V6ONLY, 0, 0, 1, OPTION_FLAG)                                        \
    OPTION(SOL_NETLINK, NETLINK_EXT_ACK, 0, 0, 1, OPTION_FLAG)                                     \
    OPTION(SOL_NETLINK, NETLINK_GET_STRICT_CHK, 0, 0, 1, OPTION_FLAG)
// clang-format on

#define OPTION_NUMBER(level, name, ...) OPTION_##name,
enum option_number {
    NUMERIC_OPTIONS(OPTION_NUMBER) OPTION_COUNT
};

struct option_rule {
    int level, name;
    int least, most;
    unsigned traits;
};

extern const struct option_rule option_rules[OPTION_COUNT];

/* All that an accepted socket inherits from its listener. */
struct socket_options {
    int numbers[OPTION_COUNT];
    struct linger linger;
    u64 receive_timeout, send_timeout; /* NO_DEADLINE for none. */
    bool send_buffer_chosen;
};

extern const struct socket_options default_socket_options;

/* socket_option(socket, SO_RCVBUF) is that option's value. */
#define socket_option(socket, name) ((socket)->options.numbers[OPTION_##name])
