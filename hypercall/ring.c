/* The two queues in guest memory: requests for the broker's thread, and events from it. */
#include "hypercall/transport.h"
#include "kernel/sched/sched.h"
#include "kernel/sched/spin.h"

#include <stdatomic.h>

/* This many calls, each this soon after the last, make a burst. */
#define BURST_CALLS 16
#define BURST_GAP (400 * NS_PER_US)
/* A reply is sure to come, after the host's own system call. */
#define REPLY_TIME (4 * SPIN_TIME)

static struct spin_history reply_history;

void ring_submit(unsigned slot)
{
    struct hc_shared *shared = host_shared;
    u32 head = shared->submit_head;

    shared->submitted[head % HC_SLOTS] = slot;
    /* A fence too: the broker sees this entry, or we see that it sleeps. */
    shared->submit_head = head + 1;
    if (shared->broker_asleep && atomic_exchange(&shared->broker_asleep, 0))
        arch_host_doorbell();
}

void ring_await(struct hc_request *request)
{
    u64 deadline = spin_begin(&reply_history, REPLY_TIME);

    while (request->state == HC_SUBMITTED && spin_continue(deadline)) {
    }
    spin_end(&reply_history, request->state != HC_SUBMITTED);
    if (request->state != HC_SUBMITTED)
        return;
    for (;;) {
        /*
         * A fence too: the broker sees this, or we see its reply. It is set before every halt,
         * because the reply to the slot's last request may take it late.
         */
        request->wake = this_cpu()->id + 1;
        if (request->state != HC_SUBMITTED)
            break;
        arch_halt();
    }
    request->wake = 0;
}

bool ring_is_worthwhile(void)
{
    static u64 last_call;
    static unsigned burst;
    u64 now = clock_monotonic();

    burst = now - last_call < BURST_GAP ? burst + 1 : 0;
    last_call = now;
    if (burst < BURST_CALLS)
        return false;
    if (spin_begin(&reply_history, REPLY_TIME))
        return true;
    /* Replies have come too late to spin for. Counting this one too brings on the next trial. */
    spin_end(&reply_history, false);
    return false;
}

bool host_ask_for_interrupt(void)
{
    /* A fence too: the host sees this, or we see its event. */
    host_shared->event_wake = this_cpu()->id + 1;
    return !host_has_events();
}

bool host_next_event(struct hc_event *event)
{
    struct hc_shared *shared = host_shared;

    if (!host_has_events())
        return false;
    u32 tail = shared->event_tail;

    *event = shared->events[tail % HC_EVENTS];
    atomic_store_explicit(&shared->event_tail, tail + 1, memory_order_release);
    return true;
}

bool host_poll_briefly(void)
{
    static struct spin_history history;
    static _Atomic bool somebody_polls;
    struct cpu *cpu = this_cpu();
    u64 deadline = spin_begin(&history, SPIN_TIME);
    bool woken = false;

    if (!atomic_exchange(&somebody_polls, true)) {
        /* An event that we see for ourselves needs no interrupt. */
        if (deadline)
            host_shared->event_wake = 0;
        while (!(woken = host_has_events() || cpu->requests & ~CPU_FLUSH_TLB) &&
               spin_continue(deadline))
            if (cpu->timer_programmed && cpu->timer_programmed < deadline)
                arch_take_interrupts();
        spin_end(&history, woken);
        somebody_polls = false;
        /* An idle CPU is the best one to interrupt. One that goes to work arranges it anew. */
        woken = woken || !host_ask_for_interrupt();
    }
    if (woken)
        cpu->requests |= CPU_EVENTS;
    return woken;
}
