/* Unix sockets: unix.c, unix_datagram.c and unix_names.c. */
#pragma once

#include "kernel/net/socket.h"

/* Connects two new sockets to each other. */
void unix_pair(struct socket *first, struct socket *second);

int unix_bind(struct socket *socket, const struct address *address);
/* A socket with SO_PASSCRED gets a name before it talks, so that it can be answered. */
int unix_autobind_if_due(struct socket *socket);
void unix_unbind(struct socket *socket);
/* The open socket of this type and name, with no new reference; or an error pointer. */
struct socket *unix_find(const struct address *address, int type);
int unix_address(struct socket *socket, enum address_kind kind, struct address *address);

int unix_shutdown(struct socket *socket, enum direction direction);
void unix_close(struct socket *socket);
/* Sleeps on another socket's `room`. That one may be gone afterwards. */
int unix_await_room(struct socket *other, u64 deadline);
/* Adds the sender's credentials to a message, if either side has asked for them. */
void unix_sign(const struct socket *socket, const struct socket *receiver, struct message *message);

/* These serve sequenced packets too. */
long unix_datagram_send(struct socket *socket, struct message *message);
long unix_datagram_receive(struct socket *socket, struct message *message);
u32 unix_datagram_poll(struct socket *socket);
