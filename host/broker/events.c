#include "host/broker/events.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>

#include "host/broker/internal.h"
#include "host/util.h"

/* The loop takes no more readiness while any event is held, so a working guest stays far below. */
#define HELD_LIMIT 16384

static struct {
    pthread_mutex_t lock;
    uint32_t head;  /* The guest's copy is never read. */
    uint64_t round; /* Nor is this. It belongs to whoever is collecting readiness. */
    _Atomic size_t held_count;
    struct hc_event held[HELD_LIMIT];
} queue;

static bool enqueue(const struct hc_event *event)
{
    struct hc_shared *shared = broker.shared;

    if (queue.head - atomic_load(&shared->event_tail) >= HC_EVENTS)
        return false;
    shared->events[queue.head++ % HC_EVENTS] = *event;
    atomic_store(&shared->event_head, queue.head);
    return true;
}

static void hold(const struct hc_event *event)
{
    size_t count = queue.held_count;

    for (size_t i = 0; i < count; i++) {
        if (memcmp(&queue.held[i], event, sizeof(*event)) == 0)
            return;
    }
    if (count == HELD_LIMIT)
        fail("the guest kernel has stopped taking events");
    queue.held[count] = *event;
    queue.held_count = count + 1;
    if (count == 0)
        eventfd_write(broker.machine.doorbell, 1);
}

void event_post(enum hc_event_type type, uint32_t id, uint64_t data)
{
    struct hc_event event = {type, id, data, type == HC_EVENT_READY ? queue.round : 0};

    pthread_mutex_lock(&queue.lock);
    if (queue.held_count || !enqueue(&event))
        hold(&event);
    pthread_mutex_unlock(&queue.lock);
    broker_wake(&broker.shared->event_wake);
}

void events_begin_round(void)
{
    atomic_store(&broker.shared->poll_round, ++queue.round);
}

bool events_are_unread(void)
{
    return atomic_load(&broker.shared->event_head) != atomic_load(&broker.shared->event_tail);
}

bool events_are_held(void)
{
    return queue.held_count != 0;
}

void events_flush(void)
{
    size_t moved = 0;

    pthread_mutex_lock(&queue.lock);
    while (moved < queue.held_count && enqueue(&queue.held[moved]))
        moved++;
    queue.held_count -= moved;
    memmove(queue.held, queue.held + moved, queue.held_count * sizeof(queue.held[0]));
    pthread_mutex_unlock(&queue.lock);
    broker_wake(&broker.shared->event_wake);
}
