/*
 * The contract, continued: host sockets. Numbers and socket addresses are Linux's.
 *
 * SOCKET needs HC_BOOT_HOST_NET. BIND, LISTEN and CONNECT take only what SOCKET made, so without
 * that flag the guest can do no more than answer connections to published ports.
 */
#pragma once

#include <stdint.h>

#define HC_ACCEPT_BATCH 16    /* Connections from one ACCEPT. */
#define HC_OPTION_SIZE 256    /* Bytes in an option's value. */
#define HC_OPTION_BATCH 8     /* Options in one OPTIONS_SET. */
#define HC_ADDRESS_SIZE 28    /* A struct sockaddr_in or sockaddr_in6. */
#define HC_EXCHANGE_MAX 64    /* Transfers in one EXCHANGE. */
#define HC_EXCHANGE_SIZE 2048 /* Bytes that a TCP socket takes whole, once it `has_room`. */

// clang-format off
#define HC_NET_OPS(OP)                                                                             \
    /* AF_INET or AF_INET6; SOCK_STREAM or SOCK_DGRAM. Gives a handle that never blocks. */        \
    OP(SOCKET, socket, VALUE, VALUE)                                                               \
    OP(BIND, bind, HANDLE, IN)                                                                     \
    OP(LISTEN, listen, HANDLE, VALUE)                                                              \
    OP(CONNECT, connect, HANDLE, IN)                                                               \
    /* Fills an array of struct hc_connection and gives the count; a short one drained the queue. */\
    OP(ACCEPT, accept, HANDLE, OUT)                                                                \
    OP(SHUTDOWN, shutdown, HANDLE, VALUE)                                                          \
    /* Fills in its own address, or with 1 its peer's, and gives the length. */                    \
    OP(ADDRESS, address, HANDLE, VALUE, OUT)                                                       \
    /* Level, name, value. Gives the value's length. */                                            \
    OP(OPTION_GET, option_get, HANDLE, VALUE, VALUE, OUT)                                          \
    OP(OPTION_SET, option_set, HANDLE, VALUE, VALUE, IN)                                           \
    /* Sets an array of struct hc_option, as far as the first error. */                            \
    OP(OPTIONS_SET, options_set, HANDLE, IN)                                                       \
    /* Handles, a buffer for each, and how many of the first are SENDs; the rest are RECEIVEs. */  \
    /* Fills an array of struct hc_exchanged, and posts readiness. Gives 1 if more readiness */    \
    /* may now wait, for up to a millisecond, until the next EXCHANGE. */                          \
    OP(EXCHANGE, exchange, IN, VECTOR, VALUE, OUT)                                                 \
    /* Gives 1 if the next byte to read is the urgent one. */                                      \
    OP(AT_MARK, at_mark, HANDLE)                                                                   \
    /* Each gives the size of an array, and fills it in if it fits: struct hc_published... */      \
    OP(PUBLISHED, published, OUT)                                                                  \
    /* ...and struct hc_interface, as of the start, and empty without HC_BOOT_HOST_NET. */         \
    OP(INTERFACES, interfaces, OUT)
// clang-format on

struct hc_connection {
    int32_t handle; /* Or a negative errno, in the last entry. */
    uint8_t local[HC_ADDRESS_SIZE];
    uint8_t peer[HC_ADDRESS_SIZE];
};

struct hc_exchanged {
    int32_t count;     /* Or a negative errno. */
    uint32_t has_room; /* After a RECEIVE that gave bytes: nothing waits to be sent. */
};

struct hc_option {
    int32_t level, name, value;
};

/* A host listener, whose connections are for whoever listens on `port` in the guest. */
struct hc_published {
    uint32_t handle;
    uint32_t port;
};

/* A network interface, or with a `family`, one address of the interface `index`. */
struct hc_interface {
    uint32_t index;
    uint32_t flags; /* IFF_ */
    uint32_t mtu;
    uint16_t hardware_type; /* ARPHRD_ */
    uint8_t family;
    uint8_t prefix_length;
    uint8_t address[16]; /* An interface's own is its 6-byte hardware address. */
    char name[16];
};
