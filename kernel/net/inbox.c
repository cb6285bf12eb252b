#include "kernel/net/inbox.h"

#include "kernel/base/page.h"
#include "kernel/net/ip.h"
#include "kernel/sched/task.h"
#include "kernel/time/clock.h"

long inbox_add_record(struct socket *socket, struct iter *data, size_t length,
                      struct envelope *envelope)
{
    struct inbox *inbox = &socket->inbox;
    size_t before = inbox->bytes.length;
    struct record *record =
        inbox->record_count && memory_is_short() ? NULL : kmalloc(sizeof(*record));

    if (!record)
        return -ENOMEM;

    long count = byte_queue_write(&inbox->bytes, data, length);

    if (count >= 0 && count < length && socket->type != SOCK_STREAM) {
        /* Asking for the rest tells a bad address from a lack of memory. */
        count = byte_queue_write(&inbox->bytes, data, 1) == -EFAULT ? -EFAULT : -ENOMEM;
        byte_queue_truncate(&inbox->bytes, before);
    }
    if (count < 0) {
        kfree(record);
        return count;
    }
    *record = (struct record){
        .start = inbox->consumed + before, .end = inbox_end(inbox), .envelope = *envelope};
    envelope->rights = NULL;
    STAILQ_INSERT_TAIL(&inbox->records, record, link);
    inbox->record_count++;
    return count;
}

static size_t record_cost(const struct record *record)
{
    return record->end - record->start + RECORD_COST;
}

void inbox_drop_record(struct inbox *inbox)
{
    struct record *record = STAILQ_FIRST(&inbox->records);
    struct rights *rights = record->envelope.rights;

    STAILQ_REMOVE_HEAD(&inbox->records, link);
    inbox->record_count--;
    if (record->sender) {
        record->sender->local.charged -= record_cost(record);
        socket_wake(record->sender, POLL_WRITABLE | POLLWRBAND);
        socket_put(record->sender);
    }
    kfree(record);
    rights_release(rights);
}

int record_open(struct record *record, struct message *message)
{
    struct rights *rights = record->envelope.rights;

    message->envelope = record->envelope;
    if (!rights || !(message->flags & MSG_PEEK)) {
        record->envelope.rights = NULL;
        return 0;
    }
    message->envelope.rights = rights_copy(rights);
    return message->envelope.rights ? 0 : -ENOMEM;
}

void inbox_discard(struct inbox *inbox, size_t length)
{
    byte_queue_discard(&inbox->bytes, length);
    inbox->consumed += length;
    if (inbox->consumed > inbox->urgent_at)
        inbox->urgency = URGENT_NONE;
}

void inbox_clear(struct socket *socket)
{
    inbox_discard(&socket->inbox, socket->inbox.bytes.length);
    while (socket->inbox.record_count)
        inbox_drop_record(&socket->inbox);
}

size_t inbox_pending(const struct socket *socket)
{
    const struct inbox *inbox = &socket->inbox;
    const struct record *first = STAILQ_FIRST(&inbox->records);

    if (socket->type == SOCK_DGRAM || socket->type == SOCK_RAW)
        return first ? first->end - first->start : 0;
    if (inbox->urgency == URGENT_NONE || socket_option(socket, SO_OOBINLINE))
        return inbox->bytes.length;
    return inbox->urgent_at - inbox->consumed;
}

long datagram_deliver(struct socket *socket, struct socket *sender, struct iter *data,
                      struct envelope *envelope)
{
    if (socket_option(socket, SO_TIMESTAMP_OLD) || socket_option(socket, SO_TIMESTAMPNS_OLD))
        envelope->arrival = clock_wall();

    long count = inbox_add_record(socket, data, data->remaining, envelope);

    if (count < 0)
        return count == -ENOMEM ? -ENOBUFS : count;
    if (sender) {
        struct record *record = STAILQ_LAST(&socket->inbox.records, record, link);

        record->sender = socket_get(sender);
        sender->local.charged += record_cost(record);
    }
    socket_wake(socket, POLL_READABLE);
    return count;
}

static void name_sender(const struct socket *socket, const struct record *record,
                        struct address *address)
{
    if (socket->family == AF_UNIX)
        *address = record->sender->local.name;
    else if (socket->family == AF_NETLINK)
        *address = (struct address){sizeof(address->netlink), .netlink = {AF_NETLINK}};
    else
        endpoint_to_address(&record->envelope.source, socket->family, address);
}

static long take_datagram(struct socket *socket, struct message *message)
{
    struct record *record = STAILQ_FIRST(&socket->inbox.records);
    size_t length = record->end - record->start;
    size_t wanted = MIN(length, message->data->remaining);
    bool copied = byte_queue_peek(&socket->inbox.bytes, 0, message->data, wanted) == wanted;

    /* It stays for the call's restart. */
    if (!copied && current->copy_lacked_memory)
        return -EFAULT;
    long result = copied ? record_open(record, message) : -EFAULT;

    if (wanted < length)
        message->result_flags |= MSG_TRUNC;
    if (message->address)
        name_sender(socket, record, message->address);
    if (!(message->flags & MSG_PEEK)) {
        inbox_discard(&socket->inbox, length);
        inbox_drop_record(&socket->inbox);
    }
    if (result)
        return result;
    return (long)(message->flags & MSG_TRUNC ? length : wanted);
}

long datagram_receive(struct socket *socket, struct message *message)
{
    for (;;) {
        if (socket->error)
            return socket_take_error(socket);
        if (socket->inbox.record_count)
            return take_datagram(socket, message);
        if ((socket->shut & DIRECTION_RECEIVE) &&
            (message->deadline || socket->type == SOCK_SEQPACKET))
            return 0;

        int error = socket_wait(&socket->waiters, POLL_READABLE, message->deadline);

        if (error)
            return error;
    }
}

u32 datagram_poll(const struct socket *socket)
{
    return socket_poll_state(socket) | (socket->inbox.record_count ? POLL_READABLE : 0);
}
