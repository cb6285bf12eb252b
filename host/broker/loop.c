/* The broker's thread: serves the ring, passes on readiness, and polls briefly before it sleeps. */
#include "host/broker/loop.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "host/broker/events.h"
#include "host/broker/internal.h"
#include "host/util.h"

#define EPOLL_BATCH 128
#define WATCH_TAG 1 /* Marks epoll data as a shifted descriptor; a source's address is even. */

#define POLL_WINDOW_NS (300 * NS_PER_US)  /* How long to spin for more work. */
#define WATCH_GAP_NS (2 * NS_PER_US)      /* A quiet spell after which watched files get a look. */
#define SOURCE_GAP_NS (200 * NS_PER_US)   /* The most that a busy ring may delay any descriptor. */
#define RING_UNUSED_NS (1000 * NS_PER_US) /* After this, readiness alone earns no spin. */
#define RING_LOOKS 16                     /* Looks at the ring for each look at the clock. */
#define FREE_MISSES 2                     /* Fruitless spins in a row before any is skipped. */
#define MAX_MISSES (FREE_MISSES + 7)
#define HELD_RETRY_MS 1

static int epoll_fd;
static atomic_int watched_count;

/* These belong to the broker's thread. */
static uint32_t submit_tail;
static uint64_t descriptors_seen_ns;

int loop_add(int fd, uint32_t events, struct loop_source *source)
{
    struct epoll_event event = {.events = events, .data.ptr = source};

    return (int)or_errno(epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &event));
}

int loop_remove(int fd)
{
    return (int)or_errno(epoll_ctl(epoll_fd, EPOLL_CTL_DEL, fd, NULL));
}

int loop_watch(int fd, bool watching)
{
    struct epoll_event event = {.events = READINESS | EPOLLET,
                                .data.u64 = (uint64_t)fd << 1 | WATCH_TAG};

    if (epoll_ctl(epoll_fd, watching ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, fd, &event) < 0)
        return -errno;
    watched_count += watching ? 1 : -1;
    return 0;
}

void loop_prepare(void)
{
    epoll_fd = (int)must(epoll_create1(EPOLL_CLOEXEC), "create the broker's event loop");
    /* Each write to an eventfd is an edge, so the doorbell never has to be read. */
    must(loop_add(broker.machine.doorbell, EPOLLIN | EPOLLET, NULL), "watch the doorbell");
}

static bool ring_is_empty(void)
{
    return atomic_load(&broker.shared->submit_head) == submit_tail;
}

static void serve_ring(void)
{
    const volatile uint8_t *submitted = broker.shared->submitted;
    uint32_t waiting = atomic_load(&broker.shared->submit_head) - submit_tail;

    if (waiting > HC_SLOTS)
        fail("the guest kernel has corrupted the request ring");
    for (uint32_t i = 0; i < waiting; i++)
        broker_serve(submitted[submit_tail++ % HC_SLOTS], HC_RING);
}

/* Readiness stays in epoll, where it merges, until the guest has room for it. */
static void wait_for_room(bool may_sleep)
{
    struct pollfd doorbell = {.fd = broker.machine.doorbell, .events = POLLIN};
    eventfd_t rings;

    if (may_sleep && poll(&doorbell, 1, HELD_RETRY_MS) > 0)
        eventfd_read(doorbell.fd, &rings);
    events_flush();
}

static int collect(struct epoll_event *events, bool may_sleep)
{
    /* A round that began before the sleep would make the guest doubt all that it finds. */
    if (may_sleep && watched_count)
        poll(&(struct pollfd){.fd = epoll_fd, .events = POLLIN}, 1, -1);
    events_begin_round();
    return epoll_wait(epoll_fd, events, EPOLL_BATCH, may_sleep && !watched_count ? -1 : 0);
}

static bool serve_descriptors(bool may_sleep)
{
    struct epoll_event events[EPOLL_BATCH];
    int count = 0;

    if (events_are_held())
        wait_for_room(may_sleep);
    else
        count = collect(events, may_sleep);
    /* Spares a guest that answers one of these events the doorbell. */
    if (may_sleep)
        atomic_store(&broker.shared->broker_asleep, 0);
    for (int i = 0; i < count; i++) {
        struct loop_source *source = events[i].data.ptr;

        if (events[i].data.u64 & WATCH_TAG)
            handle_ready((int)(events[i].data.u64 >> 1), events[i].events);
        else if (source)
            source->ready(source, events[i].events);
    }
    descriptors_seen_ns = now_ns();
    return count > 0;
}

/* Gives whether work came within the window. */
static bool spin(uint64_t start)
{
    for (uint64_t now = start; now - start < POLL_WINDOW_NS; now = now_ns()) {
        for (int i = 0; i < RING_LOOKS; i++) {
            if (!ring_is_empty())
                return true;
        }
        if (watched_count && now - start > WATCH_GAP_NS && serve_descriptors(false))
            return true;
        __builtin_ia32_pause();
    }
    return false;
}

/*
 * A spin fails when the guest has gone quiet, or when it needs the core that we are spinning on.
 * Either way spinning is a waste, so each failure doubles the number of spins left out.
 */
static bool spin_adaptively(uint64_t now)
{
    static unsigned misses, skips;

    if (skips) {
        skips--;
        return false;
    }
    if (spin(now)) {
        misses = 0;
        return true;
    }
    misses = MIN(misses + 1, MAX_MISSES);
    skips = misses > FREE_MISSES ? 1U << (misses - FREE_MISSES - 1) : 0;
    return false;
}

static void sleep_until_work(void)
{
    atomic_store(&broker.shared->broker_asleep, 1);
    if (ring_is_empty())
        serve_descriptors(true);
    else
        atomic_store(&broker.shared->broker_asleep, 0);
}

static void *run_loop(void *unused)
{
    for (uint64_t ring_used_ns = 0;;) {
        bool had_requests = !ring_is_empty();

        serve_ring();
        uint64_t now = now_ns();

        if (had_requests)
            ring_used_ns = now;
        if (now - descriptors_seen_ns > SOURCE_GAP_NS)
            serve_descriptors(false);
        else if (!broker.may_poll || now - ring_used_ns > RING_UNUSED_NS || !spin_adaptively(now))
            sleep_until_work();
    }
    return unused;
}

void broker_start(void)
{
    must(thread_start(run_loop, NULL), "start the broker's thread");
}
