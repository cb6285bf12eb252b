/* Control messages: a message's envelope, as the program writes and reads it. */
#pragma once

#include "kernel/net/socket.h"

/* Fills in the envelope from the program's buffer. Even on an error it may then hold rights. */
int control_import(const struct socket *socket, struct envelope *envelope, const void *user,
                   size_t length);

/* Writes what the socket's options ask for, and any descriptors. Gives the bytes used. */
size_t control_export(const struct socket *socket, struct message *message, void *user,
                      size_t length);
