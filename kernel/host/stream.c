/* Host pipes, sockets and terminals: knowing when they are ready, and waiting until they are. */
#include "kernel/host/io.h"
#include "kernel/lib/radix.h"
#include "kernel/signal/signal.h"

#include <linux/poll.h>

#define READABLE (POLLIN | POLLRDNORM)
#define WRITABLE (POLLOUT | POLLWRNORM | POLLWRBAND)
/* With any of these a call returns at once, whatever else holds. */
#define EXCEPTIONAL (POLLERR | POLLHUP | POLLRDHUP | POLLPRI)

/* After this many calls with no poll, a program is taken to have stopped polling the stream. */
#define CALLS_AFTER_POLL 8

bool host_events_are_polled;

/* By cookie. Cookies are never used twice, so a late event for a closed stream finds nothing. */
static struct radix watched;

static void unwatch(struct host_stream *stream)
{
    radix_remove(&watched, stream->cookie);
    stream->cookie = 0;
}

void host_stream_close(struct host_stream *stream)
{
    unwatch(stream);
    host_call(HC_CLOSE, hc_value(stream->handle));
}

static void note_use(struct host_stream *stream, u32 events)
{
    if (events & READABLE)
        stream->read_at = host_shared->poll_round;
    if (events & WRITABLE)
        stream->written_at = host_shared->poll_round;
}

static u32 learn(struct host_stream *stream, long mask)
{
    stream->doubtful = 0;
    note_use(stream, READABLE | WRITABLE);
    stream->ready = mask < 0 ? POLLERR : mask;
    return stream->ready;
}

static u32 watch(struct host_stream *stream)
{
    static u64 last_cookie;

    if (radix_set(&watched, ++last_cookie, stream))
        return learn(stream, -ENOMEM);
    stream->cookie = last_cookie;
    return learn(stream, host_call(HC_WATCH, hc_value(stream->handle), hc_value(stream->cookie)));
}

u32 host_stream_poll_for(struct host_stream *stream, u32 wanted)
{
    stream->poll_credit = CALLS_AFTER_POLL;
    if (!stream->cookie)
        return watch(stream);
    if (stream->ready & stream->doubtful & (wanted | POLLERR | POLLHUP))
        return learn(stream, host_call(HC_POLL, hc_value(stream->handle)));
    return stream->ready;
}

void host_stream_event(const struct hc_event *event)
{
    struct host_stream *stream = radix_get(&watched, event->data);

    if (!stream)
        return;
    /* An event that was found before the last call ended may report what that call used up. */
    u32 stale = (event->round <= stream->read_at ? ~WRITABLE : 0) |
                (event->round <= stream->written_at ? ~READABLE : 0);

    stream->doubtful = (stream->ready & ~event->id) | (stale & event->id);
    stream->ready |= event->id;
    stream->edges++;
    waitqueue_wake(&stream->waiters, event->id);
}

void host_stream_not_ready(struct host_stream *stream, u32 events)
{
    stream->ready &= ~events;
    note_use(stream, events);
}

void host_stream_doubt(struct host_stream *stream, u32 events)
{
    stream->doubtful |= events;
    note_use(stream, events);
}

static long attempt(struct host_stream *stream, struct host_transfer *transfer, struct iter *iter,
                    u32 events)
{
    size_t assured = MIN(iter->remaining, HOST_IO_ASSURED);
    u32 edges = stream->edges;
    long result = host_io(transfer, iter);
    bool drained = result == -EAGAIN ||
                   (events == READABLE && stream->short_read_drains && result > 0 &&
                    result < assured && !transfer->message_flags && !(stream->ready & EXCEPTIONAL));

    if (drained && edges == stream->edges)
        host_stream_not_ready(stream, events);
    else
        host_stream_doubt(stream, events | EXCEPTIONAL);
    return result;
}

static void end_wait(struct timer *timer)
{
    /* The interrupt has done the work. */
}

/* The host holds this CPU until the transfer is made, which saves an interrupt and a call. */
static long attempt_waiting(struct host_stream *stream, struct host_transfer *transfer,
                            struct iter *iter, u32 events, u64 deadline)
{
    struct timer timeout = {.expire = end_wait};

    if (stream->cookie) {
        unwatch(stream);
        host_call(HC_WATCH, hc_value(stream->handle), hc_value(0));
    }
    if (deadline != NO_DEADLINE)
        timer_start(&timeout, deadline);
    transfer->options |= HOST_AWAIT;
    long result = attempt(stream, transfer, iter, events);

    transfer->options &= ~HOST_AWAIT;
    timer_cancel(&timeout);
    return result;
}

long host_stream_io(struct host_stream *stream, struct host_transfer *transfer, struct iter *iter,
                    u64 deadline)
{
    u32 events = transfer->op == HC_READ || transfer->op == HC_RECEIVE ? READABLE : WRITABLE;
    bool may_hold_cpu = deadline && host_can_await(stream->handle);

    stream->poll_credit -= stream->poll_credit != 0;
    transfer->handle = stream->handle;
    transfer->options |= HOST_UNLOCKED;
    if (transfer->op == HC_READ || transfer->op == HC_WRITE) {
        transfer->offset = HC_AT_POSITION;
        transfer->options |= HOST_MAY_DEFER;
    }
    for (;;) {
        bool ended = events == READABLE && stream->reading_ended;
        /* A non-blocking call asks the host all the same: the event could still be on its way. */
        bool known_idle = deadline && !ended && iter->remaining && stream->cookie &&
                          !(stream->ready & (events | EXCEPTIONAL));
        bool hold_cpu = may_hold_cpu && !ended && !stream->poll_credit &&
                        !waitqueue_active(&stream->waiters) && cpu_is_free() &&
                        !task_is_signalled(current);
        /* A small write seldom has to wait, and a burst of those that do not can use the ring. */
        bool waits_at_once = hold_cpu && (events == READABLE || iter->remaining > PIPE_BUF);
        long result = -EAGAIN;

        if (!known_idle && !waits_at_once)
            result = attempt(stream, transfer, iter, events);
        if (hold_cpu && result == -EAGAIN)
            result = attempt_waiting(stream, transfer, iter, events, deadline);
        if (result != -EAGAIN || !deadline)
            return result;
        if (ended)
            return 0;
        if (hold_cpu) {
            task_pause();
            result = deadline <= clock_monotonic() ? -ETIMEDOUT : 0;
        } else if (!((stream->cookie ? stream->ready : watch(stream)) & events)) {
            result = waitqueue_sleep(&stream->waiters, events | EXCEPTIONAL, SLEEP_INTERRUPTIBLE,
                                     deadline);
        } else {
            task_pause();
            result = task_is_signalled(current) ? -ERESTARTSYS : 0;
        }
        if (result)
            return result == -ETIMEDOUT ? -EAGAIN : result;
    }
}

long host_stream_io_all(struct host_stream *stream, struct host_transfer *transfer,
                        struct iter *iter, u64 deadline)
{
    long done = 0;

    do {
        long result = host_stream_io(stream, transfer, iter, deadline);

        if (result <= 0)
            return done ? done : result;
        done += result;
    } while (iter->remaining);
    return done;
}
