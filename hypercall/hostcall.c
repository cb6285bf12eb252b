/* Choosing a transport for each call. */
#include "hypercall/transport.h"
#include "kernel/sched/sched.h"

#include <stdatomic.h>

/* From this size on, the copy outweighs an exit, and one core does it as well as two. */
#define LARGE_TRANSFER (16UL << 10)
#define DEFERRABLE_SLOTS (HC_SLOTS - HC_MAX_CPUS)

struct deferred_call {
    bool done;
    long result;
};

static struct hc_counters unshared_counters;
struct hc_shared *host_shared;
struct hc_counters *counters = &unshared_counters;

static unsigned transports, preferred;
static struct deferred_call *deferred[DEFERRABLE_SLOTS];
static struct waitqueue deferred_changes;

void host_attach(void)
{
    struct hc_shared *shared = physical_to_virtual(HC_SHARED_ADDRESS);

    if (shared->boot.magic != HC_MAGIC)
        panic("there is no broker");
    host_shared = shared;
    if (shared->boot.version != HC_VERSION)
        panic("the picket command and its kernel are of different versions");
    counters = &shared->counters;
}

void host_connect(void)
{
    transports = host_shared->boot.transports;
    preferred = host_shared->boot.preferred;
    arch_host_connect();
}

/* `direct` is the transport that would carry the call on this CPU's own thread, or 0. */
static bool goes_by_ring(enum hc_transport direct, bool suits_direct)
{
    if (!direct || preferred == HC_RING)
        return true;
    return direct != preferred && !suits_direct && transports & HC_RING && ring_is_worthwhile();
}

/* Gives the request once it is done or deferred. */
static struct hc_request *submit(unsigned slot, enum hc_op op, const struct hc_span *args,
                                 size_t count, bool by_ring, bool unlocked)
{
    struct hc_request *request = &host_shared->slots[slot];

    request->op = op;
    for (size_t i = 0; i < HC_MAX_ARGS; i++)
        request->args[i] = i < count ? args[i] : (struct hc_span){0};
    atomic_store_explicit(&request->state, HC_SUBMITTED, memory_order_release);
    if (by_ring)
        ring_submit(slot);
    if (unlocked)
        kernel_unlock();
    if (by_ring)
        ring_await(request);
    else
        arch_host_exit(slot);
    if (unlocked)
        kernel_lock();
    return request;
}

long host_call_with(enum hc_op op, const struct hc_span *args, size_t count)
{
    if (!transports)
        return -ENOSYS;
    const struct hc_request *request =
        submit(this_cpu()->id, op, args, count, goes_by_ring(transports & HC_EXIT, false), false);

    ASSERT(request->state == HC_DONE);
    return request->result;
}

static int take_deferrable_slot(struct deferred_call *call)
{
    for (;;) {
        for (int i = 0; i < DEFERRABLE_SLOTS; i++) {
            if (!deferred[i]) {
                deferred[i] = call;
                return i;
            }
        }
        waitqueue_sleep(&deferred_changes, 0, SLEEP_UNINTERRUPTIBLE, NO_DEADLINE);
    }
}

long host_call_sleeping_with(enum hc_op op, const struct hc_span *args, size_t count)
{
    struct deferred_call call = {0};

    if (!transports)
        return -ENOSYS;
    int index = take_deferrable_slot(&call);
    const struct hc_request *request = submit(HC_MAX_CPUS + index, op, args, count,
                                              goes_by_ring(transports & HC_EXIT, false), true);

    if (request->state == HC_DONE)
        call = (struct deferred_call){true, request->result};
    while (!call.done)
        waitqueue_sleep(&deferred_changes, 0, SLEEP_UNINTERRUPTIBLE, NO_DEADLINE);
    deferred[index] = NULL;
    waitqueue_wake(&deferred_changes, 0);
    return call.result;
}

void host_finish_deferred(const struct hc_event *event)
{
    *deferred[event->id - HC_MAX_CPUS] = (struct deferred_call){true, (long)event->data};
    waitqueue_wake(&deferred_changes, 0);
}

static bool can_hypercall(u32 handle)
{
    return transports & HC_HYPERCALL && handle & HC_HANDLE_REGISTERED &&
           (!preferred || preferred == HC_HYPERCALL);
}

bool host_can_await(u32 handle)
{
    return can_hypercall(handle);
}

bool host_may_batch(void)
{
    return preferred != HC_HYPERCALL;
}

static long transfer_by_hypercall(const struct host_transfer *transfer, const struct hc_span *spans,
                                  size_t count)
{
    bool unlocked = transfer->options & (HOST_UNLOCKED | HOST_AWAIT);

    /* A request that has come since the caller looked would bring no interrupt to end the wait. */
    if (transfer->options & HOST_AWAIT && !cpu_is_free())
        return -EAGAIN;
    counters->hypercalls++;
    if (transfer->options & HOST_AWAIT)
        sched_begin_host_wait();
    if (unlocked)
        kernel_unlock();
    long result = hypercall_transfer(transfer, spans, count);

    if (unlocked)
        kernel_lock();
    if (transfer->options & HOST_AWAIT)
        sched_end_host_wait();
    return result;
}

long host_transfer_spans(const struct host_transfer *transfer, const struct hc_span *spans,
                         size_t count)
{
    enum hc_transport direct =
        can_hypercall(transfer->handle) ? HC_HYPERCALL : transports & HC_EXIT;
    bool on_socket = transfer->op == HC_RECEIVE || transfer->op == HC_SEND;
    size_t bytes = 0;

    for (size_t i = 0; i < count && bytes < LARGE_TRANSFER; i++)
        bytes += spans[i].length;
    /* A socket's peer often needs the core that the broker would poll on. */
    bool by_ring = goes_by_ring(direct, bytes >= LARGE_TRANSFER || transfer->options & HOST_AWAIT ||
                                            (on_socket && direct == HC_HYPERCALL));

    if (!by_ring && direct == HC_HYPERCALL) {
        long result = transfer_by_hypercall(transfer, spans, count);

        if (likely(result != -ENOSYS))
            return result;
        by_ring = !(transports & HC_EXIT);
    }
    const struct hc_span args[] = {
        hc_value(transfer->handle),
        hc_bytes(spans, count * sizeof *spans),
        hc_value(on_socket ? transfer->message_flags : transfer->offset),
        transfer->sender ? hc_bytes(transfer->sender, sizeof *transfer->sender)
                         : hc_bytes(transfer->destination, transfer->destination_length),
    };

    if (transfer->options & HOST_MAY_DEFER)
        return host_call_sleeping_with(transfer->op, args, ARRAY_SIZE(args));
    const struct hc_request *request = submit(this_cpu()->id, transfer->op, args, ARRAY_SIZE(args),
                                              by_ring, transfer->options & HOST_UNLOCKED);

    ASSERT(request->state == HC_DONE);
    return request->result;
}
