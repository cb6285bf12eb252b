/* IP sockets that are the host's: all of them under --net host, and connections to --publish. */
#pragma once

#include "kernel/net/socket.h"

#define ALL_EVENTS (POLL_READABLE | POLL_WRITABLE | POLLPRI | POLLERR | POLLHUP | POLLRDHUP)

/* Counts sends by the sockets that the guest connected, whose peers may be its own. */
extern u64 host_client_sends;

/* Gives the stream for a call to the host, once all that must reach it first has. */
struct host_stream *host_socket_use(struct socket *socket);
#define host_socket_call(socket, op, ...) \
    host_call(op, hc_value(host_socket_use(socket)->handle), ##__VA_ARGS__)

/* Or an error pointer. */
struct socket *host_socket_open(int family, int type, int protocol);
/* As in struct socket_ops. */
long host_socket_send(struct socket *socket, struct message *message);
long host_socket_receive(struct socket *socket, struct message *message);
/* One socket at a time, or NULL, can be known to have nothing to read without asking the host. */
void host_socket_set_drained(const struct socket *socket);
bool host_socket_is_drained(const struct socket *socket);
/* The poll mask, exact in the `wanted` bits. */
u32 host_socket_poll(struct socket *socket, u32 wanted);
/* SIOCINQ, SIOCOUTQ or SIOCATMARK. */
long host_socket_measure(struct socket *socket, unsigned request);

/* Takes a client, or gives false to have it closed. */
typedef bool client_taker(const struct hc_connection *connection, void *context);
/* One crossing for up to `room` of a host listener's clients. An error if there was none. */
int host_accept(struct host_stream *stream, size_t room, client_taker *take, void *context);
/* A socket for one of those, with the listener's family and options; or NULL. */
struct socket *host_socket_adopt(const struct socket *listener,
                                 const struct hc_connection *connection);

/* As setsockopt and getsockopt, with a value in the kernel. The second gives its length. */
int host_option_set(struct socket *socket, int level, int name, const void *value, size_t length);
long host_option_get(struct socket *socket, int level, int name, void *value, size_t room);
/* Has the option's value in the guest reach the host before it can matter. */
void host_option_defer(struct socket *socket, enum option_number number);
void host_options_flush(struct socket *socket);
/* Drops what is deferred. */
void host_options_forget(struct socket *socket);

/* Whether --publish was given. */
bool published_any(void);
/* For a listener with room: takes the clients that wait at host ports published to its own. */
void published_admit(struct socket *listener);

/* The table that PUBLISHED or INTERFACES gives, never to be freed; or NULL, with a size of 0. */
void *host_table(enum hc_op op, size_t *size);
