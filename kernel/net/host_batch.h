/* Small requests and replies on several accepted host sockets, in one crossing. Nothing sleeps. */
#pragma once

#include "kernel/net/socket.h"

/* The program has been told that the socket is readable, so it may be read ahead. */
void batch_note_readable(struct socket *socket);
/* Reads it, with the others that were noted, if that saves a crossing. */
void batch_read_ahead(struct socket *socket);
/* Bytes that were read ahead, and that come before the host's. */
size_t batch_unread(const struct socket *socket);
/* Moves those, as MSG_PEEK and MSG_TRUNC say. Gives the count or -EFAULT. */
long batch_take(struct socket *socket, struct iter *to, unsigned flags);

/* Takes all of `from` to send with the next crossing, or gives false and takes nothing. */
bool batch_hold(struct socket *socket, struct iter *from);
/* Sends every reply that is held. host_socket_use does, before any other call. */
void batch_send_replies(void);

/* For a socket whose connection is ending. */
void batch_forget(struct socket *socket);
