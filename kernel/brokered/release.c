/* Giving free memory back to the host. */
#include "hypercall/hostcall.h"
#include "kernel/base/page.h"
#include "kernel/brokered/brokered.h"
#include "kernel/sched/timer.h"

/* A chunk that stays free for one to two of these goes back. */
#define RELEASE_DELAY NS_PER_SECOND
#define RELEASE_BATCH 64
#define RELEASE_BATCH_GAP NS_PER_MS

_Static_assert(HUGE_SIZE == HC_CHUNK, "a chunk is the largest block");

static void release_chunks(struct timer *timer)
{
    struct page *chunk;

    for (unsigned count = 0; (chunk = chunk_aged()); count++) {
        if (count == RELEASE_BATCH) {
            timer_start(timer, deadline_after(RELEASE_BATCH_GAP));
            return;
        }
        if (host_call(HC_RELEASE, hc_value(page_physical(chunk)), hc_value(HUGE_SIZE)))
            return;
        chunk_mark_released(chunk);
    }
    if (chunks_begin_aging())
        timer_start(timer, deadline_after(RELEASE_DELAY));
}

void release_later(void)
{
    static struct timer timer = {.expire = release_chunks};

    if (!timer.cpu)
        timer_start(&timer, deadline_after(RELEASE_DELAY));
}
