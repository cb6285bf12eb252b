/* What a socket in the guest has been sent: as datagrams (inbox.c), or as a stream (stream.c). */
#pragma once

#include "kernel/net/rights.h"
#include "kernel/net/socket.h"

/* What a record costs beside its data. It lets about as many small ones queue as Linux does. */
#define RECORD_COST 768

static inline size_t inbox_cost(const struct inbox *inbox)
{
    return inbox->bytes.length + (size_t)inbox->record_count * RECORD_COST;
}

static inline u64 inbox_end(const struct inbox *inbox)
{
    return inbox->consumed + inbox->bytes.length;
}

static inline bool inbox_at_mark(const struct inbox *inbox)
{
    return inbox->urgency != URGENT_NONE && inbox->urgent_at == inbox->consumed;
}

/*
 * Appends `length` bytes, or for a stream as many as it can, with a record that takes over the
 * envelope's rights. Gives the count or an error, and wakes nobody.
 */
long inbox_add_record(struct socket *socket, struct iter *data, size_t length,
                      struct envelope *envelope);
/* Drops the first record, but not its bytes. */
void inbox_drop_record(struct inbox *inbox);
/* Gives a message the record's envelope: its rights too, or with MSG_PEEK a copy. 0 or -ENOMEM. */
int record_open(struct record *record, struct message *message);
void inbox_discard(struct inbox *inbox, size_t length);
void inbox_clear(struct socket *socket);
/* What FIONREAD gives. */
size_t inbox_pending(const struct socket *socket);

/* Queues all of `data` as a datagram, whatever the limits. `sender`, if any, is charged for it. */
long datagram_deliver(struct socket *socket, struct socket *sender, struct iter *data,
                      struct envelope *envelope);
/* Sleeps. */
long datagram_receive(struct socket *socket, struct message *message);
/* All poll bits but those for writing. */
u32 datagram_poll(const struct socket *socket);

/* Sleep. The caller has checked that the socket is connected, or for receiving, may yet be. */
long stream_send(struct socket *socket, struct message *message);
long stream_receive(struct socket *socket, struct message *message);
u32 stream_poll(struct socket *socket);
