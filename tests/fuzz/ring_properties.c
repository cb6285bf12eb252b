/*
 * Usage: ring_properties SEED ROUNDS
 * Threads play guest CPUs against the real broker's thread, with seeded pauses. Each request must
 * be served exactly once, and each event must come once and in order. A lost wake-up is a hang.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "host/broker/events.h"
#include "host/util.h"
#include "tests/fuzz/broker_fixture.h"

#define CALLERS 3
#define LISTENER CALLERS /* The CPU that takes events. */
#define GUEST_CPUS (CALLERS + 1)
#define LONGEST_PAUSE_US 300 /* Longer than the broker polls. */
#define LONGEST_BURST (3 * HC_EVENTS / 2)

static struct hc_shared *shared;
static int doorbell;
static unsigned seed, rounds;
static sem_t interrupts[GUEST_CPUS], burst_taken;
static pthread_mutex_t kernel_lock = PTHREAD_MUTEX_INITIALIZER;

static void interrupt(uint32_t cpu)
{
    REQUIRE(cpu < GUEST_CPUS);
    sem_post(&interrupts[cpu]);
}

static void maybe_pause(unsigned *state)
{
    if (rand_r(state) % 8 == 0)
        usleep(rand_r(state) % LONGEST_PAUSE_US);
}

static void submit(uint32_t slot)
{
    pthread_mutex_lock(&kernel_lock);
    shared->submitted[shared->submit_head % HC_SLOTS] = (uint8_t)slot;
    shared->submit_head++;
    if (atomic_exchange(&shared->broker_asleep, 0))
        eventfd_write(doorbell, 1);
    pthread_mutex_unlock(&kernel_lock);
}

static void *call_often(void *argument)
{
    uint32_t cpu = (uint32_t)(uintptr_t)argument;
    struct hc_request *request = &shared->slots[cpu];
    unsigned state = seed * GUEST_CPUS + cpu;

    for (unsigned round = 0; round < rounds; round++) {
        bool known = rand_r(&state) % 2;

        request->op = known ? HC_MOUNTS : HC_OP_COUNT;
        request->state = HC_SUBMITTED;
        submit(cpu);
        maybe_pause(&state);
        for (request->wake = cpu + 1; request->state == HC_SUBMITTED; request->wake = cpu + 1)
            sem_wait(&interrupts[cpu]);
        request->wake = 0;
        REQUIRE(request->state == HC_DONE &&
                (known ? request->result > 0 : request->result == -ENOSYS));
        maybe_pause(&state);
    }
    return NULL;
}

/* Some bursts overflow the queue. An event's `id` marks the last of a burst. */
static void *post_events(void *unused)
{
    unsigned state = seed;

    for (uint64_t number = 0; number < rounds;) {
        for (int left = 1 + rand_r(&state) % (rand_r(&state) % 16 ? 4 : LONGEST_BURST); left--;)
            event_post(HC_EVENT_READY, left == 0, number++);
        sem_wait(&burst_taken);
    }
    event_post(HC_EVENT_DONE, 0, 0);
    return unused;
}

static struct hc_event take_event(void)
{
    while (shared->event_head == shared->event_tail) {
        shared->event_wake = LISTENER + 1;
        if (shared->event_head == shared->event_tail)
            sem_wait(&interrupts[LISTENER]);
    }
    REQUIRE(shared->event_head - shared->event_tail <= HC_EVENTS);
    struct hc_event event = shared->events[shared->event_tail % HC_EVENTS];

    shared->event_tail++;
    return event;
}

static void listen_for_events(void)
{
    unsigned state = ~seed;
    uint64_t expected = 0;

    for (struct hc_event event; (event = take_event()).type != HC_EVENT_DONE;) {
        if (event.type == HC_EVENT_CLOCK)
            continue;
        REQUIRE(event.data == expected++);
        if (event.id)
            sem_post(&burst_taken);
        maybe_pause(&state);
    }
    REQUIRE(expected >= rounds);
}

int main(int count, char **words)
{
    static struct config_mount root = {HC_MOUNT_TMPFS, .guest_path = "/"};
    pthread_t threads[GUEST_CPUS];

    REQUIRE(count == 3);
    seed = (unsigned)strtoul(words[1], NULL, 0);
    rounds = (unsigned)strtoul(words[2], NULL, 0);
    sem_init(&burst_taken, 0, 0);
    for (size_t i = 0; i < GUEST_CPUS; i++)
        sem_init(&interrupts[i], 0, 0);
    doorbell = fixture_prepare(&root, 1, interrupt);
    shared = ram_shared();
    broker_start();
    for (uintptr_t i = 0; i < GUEST_CPUS; i++)
        REQUIRE(
            !pthread_create(&threads[i], NULL, i < CALLERS ? call_often : post_events, (void *)i));
    listen_for_events();
    for (size_t i = 0; i < GUEST_CPUS; i++)
        pthread_join(threads[i], NULL);
    REQUIRE(broker_call_count(HC_RING) == (uint64_t)CALLERS * rounds);
    return 0;
}
