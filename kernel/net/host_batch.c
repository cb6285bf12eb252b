/*
 * A busy server is told of many readable sockets at once, and then reads and answers each. So its
 * first read fetches all their requests, and their replies wait to cross with the next such read.
 *
 * A reply is held only where the host has said that it will take it whole, and goes at the latest
 * when a task sleeps or the event poll's timer ends.
 */
#include "kernel/net/host_batch.h"

#include "kernel/base/page.h"
#include "kernel/net/host_socket.h"
#include "kernel/sched/sched.h"
#include "kernel/time/clock.h"

/* Once the first held reply is this old, the next one sends them all. */
#define HOLD_TIME (500 * NS_PER_US)
/* A program that computes instead makes them late. Holding then pauses, for many times as long. */
#define LATE (4 * HOLD_TIME)
#define PAUSE_FACTOR 16

static TAILQ_HEAD(, socket) readable = TAILQ_HEAD_INITIALIZER(readable);

/* The next crossing: the held replies, and then the reads. */
static struct {
    size_t count;
    struct socket *sockets[HC_EXCHANGE_MAX];
    u32 handles[HC_EXCHANGE_MAX];
    struct hc_span buffers[HC_EXCHANGE_MAX];
    struct hc_exchanged results[HC_EXCHANGE_MAX];
} next;
static u64 held_since, paused_until;

static void unlist(struct socket *socket)
{
    if (socket->ip.batch.listed)
        TAILQ_REMOVE(&readable, socket, ip.batch.link);
    socket->ip.batch.listed = false;
}

static void parcel_free(struct parcel *parcel)
{
    kfree(parcel->bytes);
    *parcel = (struct parcel){0};
}

static bool parcel_add_to_next(struct parcel *parcel, struct socket *socket)
{
    parcel->bytes = memory_is_short() ? NULL : kmalloc(HC_EXCHANGE_SIZE);
    if (parcel->bytes)
        next.sockets[next.count++] = socket;
    return parcel->bytes;
}

static void note_error(struct socket *socket, int error)
{
    /* The host gives these again. Any other it has now forgotten. */
    if (error != -EAGAIN && error != -EPIPE)
        socket->error = error;
    host_stream_doubt(&socket->ip.stream, UINT32_MAX);
}

static void finish_reply(struct socket *socket, long sent)
{
    struct batch_state *batch = &socket->ip.batch;

    /* Only a peer with a window of a few bytes can bring this about. It must not see a gap. */
    if (sent == -EAGAIN || (sent >= 0 && sent < batch->reply.end)) {
        batch->is_broken = true;
        sent = -ENOBUFS;
        host_call(HC_SHUTDOWN, hc_value(socket->ip.stream.handle), hc_value(DIRECTION_RECEIVE - 1));
    }
    if (sent < 0)
        note_error(socket, (int)sent);
    parcel_free(&batch->reply);
    batch->may_hold = false;
}

static void finish_read(struct socket *socket, const struct hc_exchanged *result, bool among_others)
{
    struct batch_state *batch = &socket->ip.batch;

    if (result->count <= 0) {
        parcel_free(&batch->request);
        note_error(socket, result->count ? result->count : -EAGAIN);
        return;
    }
    batch->request.end = result->count;
    batch->may_hold = among_others && result->has_room && !batch->is_broken;
    batch->client_sends = host_client_sends;
    if (result->count < HC_EXCHANGE_SIZE)
        host_stream_not_ready(&socket->ip.stream, POLL_READABLE);
    else
        host_stream_doubt(&socket->ip.stream, POLL_READABLE);
}

static void exchange_replies(void);

static void exchange(size_t replies)
{
    size_t count = next.count;
    u64 now = clock_monotonic();

    if (replies && now - held_since > LATE)
        paused_until = now + PAUSE_FACTOR * MIN(now - held_since, NS_PER_SECOND);
    for (size_t i = 0; i < count; i++) {
        const struct ip_socket *ip = &next.sockets[i]->ip;

        next.handles[i] = ip->stream.handle;
        next.buffers[i] = i < replies ? hc_bytes(ip->batch.reply.bytes, ip->batch.reply.end)
                                      : hc_bytes(ip->batch.request.bytes, HC_EXCHANGE_SIZE);
    }
    long owes_another =
        host_call(HC_EXCHANGE, hc_bytes(next.handles, count * sizeof next.handles[0]),
                  hc_bytes(next.buffers, count * sizeof next.buffers[0]), hc_value(replies),
                  hc_bytes(next.results, sizeof next.results));

    ASSERT(owes_another >= 0);
    next.count = 0;
    sched_held_work = owes_another ? exchange_replies : NULL;
    for (size_t i = 0; i < replies; i++)
        finish_reply(next.sockets[i], next.results[i].count);
    for (size_t i = replies; i < count; i++)
        finish_read(next.sockets[i], &next.results[i], count > 1 || owes_another);
}

static void exchange_replies(void)
{
    exchange(next.count);
}

void batch_send_replies(void)
{
    if (next.count)
        exchange_replies();
}

static bool may_read_ahead(const struct socket *socket)
{
    const struct batch_state *batch = &socket->ip.batch;

    return socket->ip.is_accepted && !socket->ip.is_tuned && !batch->is_bulky && !batch->calls &&
           !batch->request.bytes && !batch->is_broken && !socket->error &&
           (socket->ip.stream.ready & ~POLL_WRITABLE) == POLL_READABLE;
}

void batch_note_readable(struct socket *socket)
{
    if (socket->ip.batch.listed || !may_read_ahead(socket) || !host_may_batch())
        return;
    socket->ip.batch.listed = true;
    TAILQ_INSERT_TAIL(&readable, socket, ip.batch.link);
}

void batch_read_ahead(struct socket *socket)
{
    size_t replies = next.count;
    bool was_listed = socket->ip.batch.listed;

    unlist(socket);
    if (!was_listed || (!sched_held_work && TAILQ_EMPTY(&readable)))
        return;
    for (; socket && next.count < HC_EXCHANGE_MAX; socket = TAILQ_FIRST(&readable)) {
        unlist(socket);
        if (may_read_ahead(socket))
            parcel_add_to_next(&socket->ip.batch.request, socket);
    }
    if (next.count)
        exchange(replies);
}

size_t batch_unread(const struct socket *socket)
{
    return socket->ip.batch.request.end - socket->ip.batch.request.start;
}

long batch_take(struct socket *socket, struct iter *to, unsigned flags)
{
    struct parcel *request = &socket->ip.batch.request;
    long count = (long)MIN(batch_unread(socket), to->remaining);

    if (flags & MSG_TRUNC)
        iter_advance(to, count);
    else
        count = iter_copy_out(to, request->bytes + request->start, count);
    if (count > 0 && !(flags & MSG_PEEK))
        request->start += count;
    if (!batch_unread(socket))
        parcel_free(request);
    return count;
}

bool batch_hold(struct socket *socket, struct iter *from)
{
    struct parcel *reply = &socket->ip.batch.reply;
    struct iter rest = *from;
    long length = (long)from->remaining;
    u64 now = clock_monotonic();

    if (!socket->ip.batch.may_hold || !length || length > HC_EXCHANGE_SIZE - reply->end ||
        !host_events_are_polled || now < paused_until)
        return false;
    if (!next.count)
        held_since = now;
    if (!reply->bytes && !parcel_add_to_next(reply, socket))
        return false;
    sched_held_work = exchange_replies;
    if (iter_copy_in(reply->bytes + reply->end, &rest, length) != length)
        return false;
    reply->end += length;
    *from = rest;
    if (now - held_since > HOLD_TIME || next.count == HC_EXCHANGE_MAX)
        batch_send_replies();
    return true;
}

void batch_forget(struct socket *socket)
{
    batch_send_replies();
    /* As Linux does for data that was never read. */
    if (batch_unread(socket) || socket->ip.batch.is_broken)
        host_option_set(socket, SOL_SOCKET, SO_LINGER, &(struct linger){.on = true},
                        sizeof(struct linger));
    unlist(socket);
    parcel_free(&socket->ip.batch.request);
    socket->ip.is_accepted = socket->ip.batch.may_hold = false;
}
