/*
 * The private loopback: 127.0.0.0/8 and ::1, with no packets. ip.c has its addresses, and ports.c
 * who listens where.
 */
#pragma once

#include "kernel/net/socket.h"

#define IP_V4_PREFIX 0xffff

/* Linux's range for the ports that it chooses. */
#define EPHEMERAL_FIRST 32768
#define EPHEMERAL_LAST 60999

/* `v4` is in network byte order. */
static inline struct in6_addr ip_from_v4(u32 v4)
{
    return (struct in6_addr){.s6_addr32 = {0, 0, network32(IP_V4_PREFIX), v4}};
}

static inline bool ip_is_v4(const struct in6_addr *ip)
{
    return !ip->s6_addr32[0] && !ip->s6_addr32[1] && ip->s6_addr32[2] == network32(IP_V4_PREFIX);
}

static inline bool ip_equal(const struct in6_addr *a, const struct in6_addr *b)
{
    return !__builtin_memcmp(a, b, sizeof(*a));
}

/* 0.0.0.0 or "::". */
static inline bool ip_is_any(const struct in6_addr *ip)
{
    return !ip->s6_addr32[3] && (ip_is_v4(ip) || ip_equal(ip, &(struct in6_addr){0}));
}

static inline bool endpoint_equal(const struct endpoint *a, const struct endpoint *b)
{
    return a->port == b->port && ip_equal(&a->ip, &b->ip);
}

/* 127.0.0.1 or ::1. */
struct in6_addr ip_loopback(bool v4);
bool ip_is_local(const struct in6_addr *ip);

/* Reads a struct sockaddr_in or sockaddr_in6, by its family. */
struct endpoint endpoint_from_address(const void *address);
void endpoint_to_address(const struct endpoint *endpoint, int family, struct address *address);

/* NULL when memory is short. */
struct socket *loopback_socket_create(int family, int type, int protocol);
int loopback_bind(struct socket *socket, const struct address *address);
int loopback_address(struct socket *socket, enum address_kind kind, struct address *address);
/* Checks where the program wants to connect or send. A wildcard means this machine. */
int loopback_route(const struct socket *socket, const struct address *address, struct endpoint *to);
/* The address from which the socket talks to `to`. */
struct in6_addr loopback_source(const struct socket *socket, const struct endpoint *to);
enum tcp_state loopback_state(const struct socket *socket);
/* Forgets the peer, and the address and port that came with it. */
void loopback_disconnect(struct socket *socket);

/* Gives the socket this port, or with 0 a free one, at its `local` address. */
int port_bind(struct socket *socket, u16 number);
/* Adds it to a port without a check: it was accepted there, or the host has made the check. */
int port_join(struct socket *socket, u16 number);
/* Does nothing if it has none. Its `local` endpoint stays as it is. */
void port_leave(struct socket *socket);
/* Whether another socket forbids it to have its port. */
bool port_is_contested(const struct socket *socket);
/* Whether another socket with its port and address is connected to `to`. */
bool port_has_connection(const struct socket *socket, const struct endpoint *to);
/* To be called when it begins or ceases to be SOCKET_LISTENING. */
void port_update(struct socket *socket);
/* The listener or UDP socket that gets what `from` sends to `to`, or NULL. */
struct socket *port_find(int protocol, const struct endpoint *from, const struct endpoint *to);
/* All that have a port, in turn: gives the one after `socket`, or the first, or NULL. */
const struct socket *port_next_socket(int protocol, const struct socket *socket);

/* Ends a connection as a reset from the peer does. */
void tcp_reset(struct socket *socket);
/* Sends the datagram that was held back, if there is one. */
void udp_uncork(struct socket *socket);
