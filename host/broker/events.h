/* The queue of events for the guest. */
#pragma once

#include <stdbool.h>

#include "hypercall/abi.h"

/*
 * Queues an event and wakes the guest. Any thread may call it, and it never waits. While the
 * guest's queue is full events are held back in order, and one equal to a held event is dropped.
 */
void event_post(enum hc_event_type type, uint32_t id, uint64_t data);

/* Whether events are held back. A source with no bound should then post one "look again" event. */
bool events_are_held(void);
/* Whether the guest has events to read, by its own word. */
bool events_are_unread(void);

/* Moves held events to the guest's queue, as far as they fit. */
void events_flush(void);

/* Comes just before a look for readiness, which one thread makes at a time. */
void events_begin_round(void);
