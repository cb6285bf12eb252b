/* Takes a request out of its slot, checks it against the one table, and delivers its result. */
#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>

#include "host/broker/events.h"
#include "host/broker/internal.h"
#include "host/broker/ram.h"
#include "host/util.h"

#define SCRATCH_SIZE (96 << 10)

struct operation {
    call_handler *handler;
    uint8_t kinds[HC_MAX_ARGS];
};

#define OPERATION(name, handler, ...) {serve_##handler, CALL_KINDS(__VA_ARGS__)},
static const struct operation operations[] = {HC_OPS(OPERATION)};

/* The host's side of a slot. Whoever set `busy` owns the rest. */
static struct slot {
    struct worker_job job;
    atomic_bool busy;
    _Atomic uint64_t exit_calls, ring_calls;
    struct call call;
    struct handle *held[HC_MAX_ARGS];
    size_t held_count;
    size_t scratch_used;
} slots[HC_SLOTS];

/* Apart from the slots, so that it costs nothing until it is used. */
static alignas(max_align_t) char scratch[HC_SLOTS][SCRATCH_SIZE];

/* Copies guest bytes to the slot's scratch space, with a NUL after them. */
static int copy_in(struct slot *slot, struct hc_span span, size_t limit, void **copy)
{
    const void *source = ram_pointer(span.value, span.length);
    char *target = scratch[slot - slots] + slot->scratch_used;

    if (span.length > limit || span.length >= SCRATCH_SIZE - slot->scratch_used)
        return -E2BIG;
    if (!source)
        return -EFAULT;
    memcpy(target, source, span.length);
    target[span.length] = '\0';
    /* Keeps the compiler from reading the guest's bytes in place of the copy. */
    atomic_signal_fence(memory_order_seq_cst);
    slot->scratch_used += roundup(span.length + 1, alignof(max_align_t));
    *copy = target;
    return 0;
}

static int take_string(struct slot *slot, struct hc_span span, struct call_argument *argument)
{
    int error = copy_in(slot, span, HC_MAX_STRING, &argument->out);

    if (error)
        return error == -E2BIG ? -ENAMETOOLONG : error;
    return strlen(argument->string) == span.length ? 0 : -EINVAL;
}

static int take_vector(struct slot *slot, struct hc_span span, struct call_argument *argument)
{
    _Static_assert(sizeof(struct hc_span) == sizeof(struct iovec), "converted in place");
    int error = copy_in(slot, span, HC_MAX_SPANS * sizeof(span), &argument->out);

    if (error)
        return error;
    if (span.length % sizeof(span))
        return -EINVAL;
    argument->length = span.length / sizeof(span);
    for (size_t i = 0; i < argument->length; i++) {
        struct iovec *entry = &argument->vector[i];

        entry->iov_base = ram_pointer((uintptr_t)entry->iov_base, entry->iov_len);
        if (!entry->iov_base)
            return -EFAULT;
    }
    return 0;
}

static int take_argument(struct slot *slot, enum hc_arg_kind kind, struct hc_span span,
                         struct call_argument *argument)
{
    *argument = (struct call_argument){.value = span.value, .length = span.length};
    switch (kind) {
    case HC_ARG_HANDLE:
        argument->handle = handle_get(span.value);
        if (!argument->handle)
            return -EBADF;
        slot->held[slot->held_count++] = argument->handle;
        return 0;
    case HC_ARG_STRING:
        return take_string(slot, span, argument);
    case HC_ARG_IN:
        return copy_in(slot, span, HC_MAX_INPUT, &argument->out);
    case HC_ARG_OUT:
        argument->out = ram_pointer(span.value, span.length);
        return argument->out ? 0 : -EFAULT;
    case HC_ARG_VECTOR:
        return take_vector(slot, span, argument);
    default:
        return 0;
    }
}

static int64_t dispatch(struct slot *slot, const volatile struct hc_request *request)
{
    uint64_t number = request->op;

    if (number >= HC_OP_COUNT)
        return -ENOSYS;
    const struct operation *operation = &operations[number];

    for (size_t i = 0; i < HC_MAX_ARGS && operation->kinds[i] != HC_ARG_NONE; i++) {
        struct hc_span span = {request->args[i].value, request->args[i].length};
        int error = take_argument(slot, operation->kinds[i], span, &slot->call.args[i]);

        if (error)
            return error;
    }
    return operation->handler(&slot->call);
}

/* Comes before the guest hears of the result, because it may then reuse the slot at once. */
static void slot_free(struct slot *slot)
{
    while (slot->held_count)
        handle_put(slot->held[--slot->held_count]);
    slot->scratch_used = 0;
    slot->call.deferred = NULL;
    atomic_store_explicit(&slot->busy, false, memory_order_release);
}

static void run_deferred(struct worker_job *job)
{
    struct slot *slot = (struct slot *)job;
    int64_t result = slot->call.deferred(&slot->call);

    slot_free(slot);
    event_post(HC_EVENT_DONE, (uint32_t)(slot - slots), (uint64_t)result);
}

void broker_serve(uint32_t index, enum hc_transport transport)
{
    if (index >= HC_SLOTS || atomic_exchange(&slots[index].busy, true))
        fail("the guest kernel submitted request slot %u, which is in use or does not exist",
             index);
    struct slot *slot = &slots[index];
    struct hc_request *request = &broker.shared->slots[index];
    _Atomic uint64_t *count = transport == HC_EXIT ? &slot->exit_calls : &slot->ring_calls;

    atomic_store_explicit(count, *count + 1, memory_order_relaxed);
    int64_t result = dispatch(slot, request);

    if (slot->call.deferred) {
        atomic_store(&request->state, HC_DEFERRED);
        slot->job.run = run_deferred;
        worker_submit(&slot->job);
    } else {
        slot_free(slot);
        request->result = result;
        atomic_store(&request->state, HC_DONE);
    }
    broker_wake(&request->wake);
}

uint64_t broker_call_count(enum hc_transport transport)
{
    uint64_t total = 0;

    for (size_t i = 0; i < HC_SLOTS; i++)
        total += transport == HC_EXIT ? slots[i].exit_calls : slots[i].ring_calls;
    return total;
}

int call_copy_out(const struct call_argument *argument, const void *data, size_t size)
{
    if (argument->length < size)
        return -EINVAL;
    memcpy(argument->out, data, size);
    return 0;
}
