/* What the host tells the guest unasked. */
#include "kernel/fs/process.h"
#include "kernel/host/io.h"
#include "kernel/proc/launch.h"
#include "kernel/time/clock.h"

void host_synchronize_clock(void)
{
    struct hc_clock clock = {0};
    u64 asked = arch_counter();

    if (host_call(HC_CLOCK, hc_bytes(&clock, sizeof clock)) < 0 || !clock.tsc_hz)
        panic("the host gave no clock");
    u64 counts = arch_counter() - asked;

    clock_set_rate(clock.tsc_hz);
    clock_set_wall(clock.wall_ns, clock_monotonic() - counts * 1000 / (clock.tsc_hz / NS_PER_MS));
}

void host_serve_events(void)
{
    struct hc_event event;

    while (host_next_event(&event)) {
        switch (event.type) {
        case HC_EVENT_DONE:
            host_finish_deferred(&event);
            break;
        case HC_EVENT_READY:
            host_stream_event(&event);
            break;
        case HC_EVENT_SIGNAL:
        case HC_EVENT_TERMINAL_SIGNAL:
            launch_signal((int)event.id, (int)event.data, event.type == HC_EVENT_TERMINAL_SIGNAL);
            break;
        case HC_EVENT_LAUNCH:
            launch_announce();
            break;
        case HC_EVENT_CLOCK:
            host_synchronize_clock();
            break;
        default:
            fs_host_event(&event);
        }
    }
}
