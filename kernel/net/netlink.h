/* Netlink sockets as a way for the kernel to tell a program something. Neither sleeps. */
#pragma once

#include "kernel/fs/file.h"

bool netlink_is_socket(const struct file *file);
/* Queues one datagram. 0 or -ENOBUFS. */
int netlink_deliver(struct file *file, const void *data, size_t length);
