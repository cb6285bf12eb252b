/* Moving data to and from host files, and waiting for those that have a peer. */
#pragma once

#include "hypercall/hostcall.h"
#include "kernel/lib/iter.h"
#include "kernel/sched/wait.h"

/*
 * One host call, straight to or from the iterator's pages; advances by the count that it returns.
 * It offers the host at least HOST_IO_ASSURED bytes (or all that remain, or all before a bad
 * address) and maybe no more, so loop on a regular file. Sleeps only with HOST_UNLOCKED.
 */
#define HOST_IO_ASSURED (64UL << 10)
long host_io(const struct host_transfer *transfer, struct iter *iter);

/* A host pipe, socket or terminal, with its readiness kept in guest memory. */
struct host_stream {
    u32 handle;
    bool short_read_drains; /* Set for byte streams: it saves the call that would give -EAGAIN. */
    bool reading_ended;     /* Set for a shut UDP socket: a read gives 0 where it would wait. */
    struct waitqueue waiters;

    u64 cookie;              /* 0 while the host is not watching it. */
    u32 ready;               /* Poll bits that may hold. */
    u32 doubtful;            /* Those of them that may not. */
    u64 read_at, written_at; /* The poll round after the last call in each direction. */
    u32 poll_credit;
    u32 edges; /* Counts readiness events, to spot one that overtakes a call. */
};

/* Zero it and set `handle` to open it. This closes the handle. */
void host_stream_close(struct host_stream *stream);
/* The poll mask, exact in the `wanted` bits. From then on, `waiters` is woken at every edge. */
u32 host_stream_poll_for(struct host_stream *stream, u32 wanted);

static inline u32 host_stream_poll(struct host_stream *stream)
{
    return host_stream_poll_for(stream, UINT32_MAX);
}

/* After a call made by other means, such as accept: these bits are surely clear, or unknown. */
void host_stream_not_ready(struct host_stream *stream, u32 events);
void host_stream_doubt(struct host_stream *stream, u32 events);

/*
 * Sleeps. As host_io, with the stream's handle, but waits until the deadline for it to be ready.
 * Returns after the first transfer, however short. -EAGAIN at the deadline, which is 0 for a
 * non-blocking call; -ERESTARTSYS for a signal.
 */
long host_stream_io(struct host_stream *stream, struct host_transfer *transfer, struct iter *iter,
                    u64 deadline);
/* Sleeps. Repeats that until all is moved, as a blocking write does. An error only if nothing was.
 */
long host_stream_io_all(struct host_stream *stream, struct host_transfer *transfer,
                        struct iter *iter, u64 deadline);

/* For the event loop. */
void host_stream_event(const struct hc_event *event);
/* While it is set, the host may announce events with no interrupt: look at each kernel exit. */
extern bool host_events_are_polled;
