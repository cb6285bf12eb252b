/* Tells the guest the time and the TSC's rate, and when to ask again. */
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>
#include <x86intrin.h>

#include "host/broker/events.h"
#include "host/broker/internal.h"
#include "host/broker/loop.h"
#include "host/util.h"

#define REFRESH_NS (30 * NS_PER_SECOND)
#define SAMPLE_TRIES 4

struct sample {
    uint64_t tsc, ns;
};

static struct sample first_sample;
static int timer_fd;

/* Takes the tightest of a few tries, since any one may be preempted. */
static struct sample take_sample(void)
{
    uint64_t best_gap = UINT64_MAX;
    struct sample best = {0};

    for (int i = 0; i < SAMPLE_TRIES; i++) {
        uint64_t before = __rdtsc();
        uint64_t ns = now_ns();
        uint64_t gap = __rdtsc() - before;

        if (gap < best_gap) {
            best_gap = gap;
            best = (struct sample){.tsc = before + gap / 2, .ns = ns};
        }
    }
    return best;
}

static uint64_t measure_tsc_hz(void)
{
    struct sample now = take_sample();

    return (uint64_t)((double)(now.tsc - first_sample.tsc) * (double)NS_PER_SECOND /
                      (double)(now.ns - first_sample.ns));
}

/* Arming the timer also clears its readiness. */
static void arm_timer(void)
{
    struct itimerspec next = {.it_value = to_timespec(clock_ns(CLOCK_REALTIME) + REFRESH_NS)};

    timerfd_settime(timer_fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &next, NULL);
}

static void timer_ready(struct loop_source *source, uint32_t events)
{
    (void)source;
    (void)events;
    arm_timer();
    event_post(HC_EVENT_CLOCK, 0, 0);
}

void clock_prepare(void)
{
    static struct loop_source timer = {timer_ready};

    first_sample = take_sample();
    timer_fd = (int)must(timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC), "create a timer");
    arm_timer();
    must(loop_add(timer_fd, EPOLLIN, &timer), "watch the clock");
}

int64_t serve_clock(struct call *call)
{
    struct hc_clock clock = {
        .tsc_hz = broker.machine.tsc_hz ? broker.machine.tsc_hz : measure_tsc_hz(),
    };

    clock.wall_ns = clock_ns(CLOCK_REALTIME);
    return call_copy_out(&call->args[0], &clock, sizeof(clock));
}
