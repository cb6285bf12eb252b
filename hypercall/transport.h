/* What the transports offer hostcall.c. */
#pragma once

#include "hypercall/hostcall.h"

/* ring.c: queues the slot for the broker's thread; and, with or without the lock, awaits it. */
void ring_submit(unsigned slot);
void ring_await(struct hc_request *request);
/* Whether calls come so thick that the broker's thread should be kept awake for them. */
bool ring_is_worthwhile(void);

/* hypercall.c: needs no lock. -ENOSYS for a transfer that must go to the broker instead. */
long hypercall_transfer(const struct host_transfer *transfer, const struct hc_span *spans,
                        size_t count);
