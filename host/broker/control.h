/*
 * A container's control socket, by which later commands start programs in the guest and signal
 * them. It is a stream socket that only the container's owner can reach; the guest cannot.
 */
#pragma once

#include "host/broker/launch.h"

enum control_kind {
    /* The streams' descriptors come with it, and `value` bytes of struct hc_launch follow. */
    CONTROL_LAUNCH,
    /* These go to the connection's own program, or to the first if it has started none. */
    CONTROL_SIGNAL,
    CONTROL_TERMINAL_SIGNAL,
    CONTROL_SIGNAL_ALL,
};

struct control_message {
    uint32_t kind;
    uint32_t value;
    struct stream_set streams;
};

/* Serves the connections to CONTROL_FD. A program is killed if its connection ends first. */
void control_start(void);
