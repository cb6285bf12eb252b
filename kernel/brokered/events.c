/* What the host tells the guest unasked. */
#include "kernel/brokered/brokered.h"
#include "kernel/fs/process.h"
#include "kernel/host/io.h"
#include "kernel/proc/launch.h"
#include "kernel/sched/sched.h"
#include "kernel/time/clock.h"

#define POLLING_TIME (4 * NS_PER_MS)

static bool saw_readiness; /* Since the polling timer was last started. */

void synchronize_clock(void)
{
    struct hc_clock clock = {0};
    u64 asked = arch_counter();

    if (host_call(HC_CLOCK, hc_bytes(&clock, sizeof clock)) < 0 || !clock.tsc_hz)
        panic("the host gave no clock");
    u64 counts = arch_counter() - asked;

    clock_set_rate(clock.tsc_hz);
    clock_set_wall(clock.wall_ns, clock_monotonic() - counts * 1000 / (clock.tsc_hz / NS_PER_MS));
}

static void serve_queue(void)
{
    struct hc_event event;

    while (host_next_event(&event)) {
        switch (event.type) {
        case HC_EVENT_DONE:
            host_finish_deferred(&event);
            break;
        case HC_EVENT_READY:
            host_stream_event(&event);
            saw_readiness = true;
            break;
        case HC_EVENT_SIGNAL:
        case HC_EVENT_TERMINAL_SIGNAL:
            launch_signal((int)event.id, (int)event.data, event.type == HC_EVENT_TERMINAL_SIGNAL);
            break;
        case HC_EVENT_LAUNCH:
            launch_announce();
            break;
        case HC_EVENT_CLOCK:
            synchronize_clock();
            break;
        default:
            fs_host_event(&event);
        }
    }
}

static void end_polling(struct timer *timer)
{
    sched_flush_held();
    host_events_are_polled = saw_readiness;
    if (saw_readiness)
        timer_start(timer, deadline_after(POLLING_TIME));
    saw_readiness = false;
    cpu_request(this_cpu(), CPU_EVENTS);
}

/*
 * A program that has just been given I/O to do will soon be back in the kernel, where looking is
 * far cheaper than an interrupt. The timer is for one that computes instead.
 */
void events_serve(void)
{
    static struct timer timer = {.expire = end_polling};

    do {
        serve_queue();
        if (saw_readiness && !host_events_are_polled) {
            saw_readiness = false;
            host_events_are_polled = true;
            timer_start(&timer, deadline_after(POLLING_TIME));
        }
    } while (!host_events_are_polled && !host_ask_for_interrupt());
}
