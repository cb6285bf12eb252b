/* The broker's thread: serves the ring, passes on readiness, and polls briefly before it sleeps. */
#include "host/broker/loop.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "host/broker/events.h"
#include "host/broker/internal.h"
#include "host/util.h"

#define EPOLL_BATCH 128

#define POLL_WINDOW_NS (300 * NS_PER_US)  /* How long to spin for more work. */
#define WATCH_GAP_NS (2 * NS_PER_US)      /* A quiet spell after which watched files get a look. */
#define SOURCE_GAP_NS (200 * NS_PER_US)   /* The most that a busy ring may delay any descriptor. */
#define RING_UNUSED_NS (1000 * NS_PER_US) /* After this, readiness alone earns no spin. */
#define RING_LOOKS 16                     /* Looks at the ring for each look at the clock. */
#define FREE_MISSES 2                     /* Fruitless spins in a row before any is skipped. */
#define MAX_MISSES (FREE_MISSES + 7)
/* How long readiness is left alone, when the guest has no room for it or is fetching it itself. */
#define PAUSE_MS 1

/* One for our own sources, and one for the guest's files. */
static int sources_fd, watches_fd;
static atomic_int watched_count;
static pthread_mutex_t collecting = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint64_t left_to_guest_until_ns;
static atomic_bool is_pausing;

/* These belong to the broker's thread. */
static uint32_t submit_tail;
static uint64_t descriptors_seen_ns;

int loop_add(int fd, uint32_t events, struct loop_source *source)
{
    struct epoll_event event = {.events = events, .data.ptr = source};

    return (int)or_errno(epoll_ctl(sources_fd, EPOLL_CTL_ADD, fd, &event));
}

int loop_watch(int fd, bool watching)
{
    struct epoll_event event = {.events = READINESS | EPOLLET, .data.fd = fd};

    if (epoll_ctl(watches_fd, watching ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, fd, &event) < 0)
        return -errno;
    watched_count += watching ? 1 : -1;
    return 0;
}

void loop_prepare(void)
{
    sources_fd = (int)must(epoll_create1(EPOLL_CLOEXEC), "create the broker's event loop");
    watches_fd = (int)must(epoll_create1(EPOLL_CLOEXEC), "create the broker's event loop");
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
static bool collect_readiness(void)
{
    struct epoll_event events[EPOLL_BATCH];

    if (!watched_count || events_are_held())
        return false;
    pthread_mutex_lock(&collecting);
    events_begin_round();
    int count = epoll_wait(watches_fd, events, EPOLL_BATCH, 0);

    for (int i = 0; i < count; i++)
        handle_ready(events[i].data.fd, events[i].events);
    pthread_mutex_unlock(&collecting);
    return count > 0;
}

bool loop_collect_for_guest(void)
{
    collect_readiness();
    bool has_work = events_are_unread();

    /* Pairs with sleep_until_work: it sees the new time, or this sees it pausing. */
    left_to_guest_until_ns = has_work ? now_ns() + PAUSE_MS * NS_PER_MS : 0;
    if (!has_work && atomic_exchange(&is_pausing, false))
        eventfd_write(broker.machine.doorbell, 1);
    return has_work;
}

static void serve_sources(void)
{
    struct epoll_event events[EPOLL_BATCH];
    int count = epoll_wait(sources_fd, events, EPOLL_BATCH, 0);

    for (int i = 0; i < count; i++) {
        struct loop_source *source = events[i].data.ptr;

        if (source)
            source->ready(source, events[i].events);
    }
}

static void serve_descriptors(bool sources, bool watches)
{
    if (events_are_held())
        events_flush();
    if (sources)
        serve_sources();
    if (watches)
        collect_readiness();
    descriptors_seen_ns = now_ns();
}

/* Gives whether work came within the window. */
static bool spin(uint64_t start)
{
    for (uint64_t now = start; now - start < POLL_WINDOW_NS; now = now_ns()) {
        for (int i = 0; i < RING_LOOKS; i++) {
            if (!ring_is_empty())
                return true;
        }
        if (now - start > WATCH_GAP_NS && collect_readiness())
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

static void sleep_until_work(uint64_t now)
{
    struct pollfd waits[] = {{sources_fd, POLLIN, 0}, {watches_fd, POLLIN, 0}};

    atomic_store(&broker.shared->broker_asleep, 1);
    is_pausing = true;
    bool pausing = events_are_held() || now < left_to_guest_until_ns;

    if (!pausing)
        is_pausing = false;
    if (ring_is_empty())
        poll(waits, pausing ? 1 : ARRAY_SIZE(waits), pausing ? PAUSE_MS : -1);
    /* Spares a guest that answers one of these events the doorbell. */
    atomic_store(&broker.shared->broker_asleep, 0);
    is_pausing = false;
    serve_descriptors(waits[0].revents, waits[1].revents);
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
            serve_descriptors(true, true);
        else if (!broker.may_poll || now - ring_used_ns > RING_UNUSED_NS || !spin_adaptively(now))
            sleep_until_work(now);
    }
    return unused;
}

void broker_start(void)
{
    must(thread_start(run_loop, NULL), "start the broker's thread");
}
