/* Asking about readiness, for the tests of pipes, events and terminals. */
#pragma once

#include "file.h"

#include <poll.h>
#include <sys/ioctl.h>

/* What poll says of the descriptor now. */
static inline int ready(int fd)
{
    struct pollfd entry = {fd, POLLIN | POLLOUT | POLLPRI, 0};

    OK(poll(&entry, 1, 0));
    return entry.revents;
}

static inline int unread(int fd)
{
    int count;

    OK(ioctl(fd, FIONREAD, &count));
    return count;
}

static inline void put(int fd, const char *text)
{
    CHECK_EQ(write(fd, text, strlen(text)), strlen(text));
}
