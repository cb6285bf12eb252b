/* The programs that the guest is to start. The first has ID 0, and its end is the guest's. */
#pragma once

#include <sys/queue.h>

#include "host/config.h"

#define STREAM_COUNT 3

/* The distinct files behind a program's standard streams. */
struct stream_set {
    uint32_t count;
    int fds[STREAM_COUNT];
    bool may_wait[STREAM_COUNT]; /* Whether a plain read or write could wait for a peer. */
};

struct launch {
    struct hc_launch *record;
    size_t size;
    struct stream_set streams;
    int status_socket; /* Of a later program: gets its wait status, as an int, when it ends. */

    /* Under the queue's lock. */
    enum {
        LAUNCH_WAITING,
        LAUNCH_RUNNING,
        LAUNCH_ENDED,
    } stage;
    TAILQ_ENTRY(launch) link;
};

/* Describes a program that is to have this process's standard streams. Not for a confined one. */
struct launch launch_compose(const struct config_process *process);

/* Gives a later program an ID, and waits until the guest has taken it. It takes the descriptors. */
void launch_submit(struct launch *launch);

/* Forgets a later program, and kills it if it still runs. */
void launch_withdraw(struct launch *launch);
