/* The broker's thread, which serves the ring and watches descriptors. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Embed it to give the callback a context. It must last as long as the sandbox. */
struct loop_source {
    /* Runs on the broker's thread with the EPOLL events that came, and must not block. */
    void (*ready)(struct loop_source *source, uint32_t events);
};

/* As EPOLL_CTL_ADD, from any thread. Gives 0 or a negative errno. */
int loop_add(int fd, uint32_t events, struct loop_source *source);

/*
 * Posts readiness from the calling thread, and gives whether the guest now has events. If so it is
 * expected to call again, and for a moment the broker's thread does not wake for each one.
 */
bool loop_collect_for_guest(void);
