/* How the kernel calls the host. It never learns which transport ran. */
#pragma once

#include "hypercall/abi.h"
#include "kernel/base/machine.h"

/* NULL when the kernel was booted without a broker. Then every call gives -ENOSYS. */
extern struct hc_shared *host_shared;

/* For --stats and /proc. Never NULL. */
extern struct hc_counters *counters;

static inline bool host_flag(enum hc_boot_flag flag)
{
    return host_shared && (host_shared->boot.flags & flag);
}

/* Arguments. Bytes are the kernel's own: on its stack, in its image, from kmalloc or in a page. */
static inline struct hc_span hc_value(u64 value)
{
    return (struct hc_span){value, 0};
}

static inline struct hc_span hc_bytes(const void *bytes, size_t length)
{
    return (struct hc_span){length ? virtual_to_physical(bytes) : 0, length};
}

static inline struct hc_span hc_string(const char *text)
{
    return hc_bytes(text, strlen(text));
}

#define HC_ARGS(...)                       \
    (const struct hc_span[]){__VA_ARGS__}, \
        sizeof((const struct hc_span[]){__VA_ARGS__}) / sizeof(struct hc_span)

/*
 * host_call(HC_CLOSE, hc_value(handle)) gives the host's result. It keeps the kernel lock, so it
 * is for operations that the host finishes promptly.
 */
#define host_call(op, ...) host_call_with(op, HC_ARGS(__VA_ARGS__))
long host_call_with(enum hc_op op, const struct hc_span *args, size_t count);

/* Sleeps, beyond the reach of signals. The only way to make a call that the host may defer. */
#define host_call_sleeping(op, ...) host_call_sleeping_with(op, HC_ARGS(__VA_ARGS__))
long host_call_sleeping_with(enum hc_op op, const struct hc_span *args, size_t count);

enum host_transfer_option {
    /* Sleeps, in that other CPUs run kernel code meanwhile. */
    HOST_UNLOCKED = 1,
    /* Where host_can_await: holds the CPU until the file is ready or there is other work. */
    HOST_AWAIT = 2,
    /* Sleeps. For inherited streams, which the host may hand to a worker. */
    HOST_MAY_DEFER = 4,
    /* For host_io: the bytes are dropped, so the iterator's addresses need not be good. */
    HOST_DISCARD = 8,
};

/* One of the four data operations. */
struct host_transfer {
    enum hc_op op;
    u32 handle;
    u64 offset;                /* READ and WRITE. */
    unsigned message_flags;    /* RECEIVE and SEND. */
    struct hc_sender *sender;  /* RECEIVE; optional. */
    const void *destination;   /* SEND; optional. */
    size_t destination_length; /* SEND. */
    unsigned options;
};

long host_transfer_spans(const struct host_transfer *transfer, const struct hc_span *spans,
                         size_t count);
bool host_can_await(u32 handle);
/* Whether data operations may be put together in one EXCHANGE, which is no hypercall. */
bool host_may_batch(void);

/* Finds the broker's memory; and, once CPUs and interrupts are set up, the way to call it. */
void host_attach(void);
void host_connect(void);

static inline bool host_has_events(void)
{
    return host_shared->event_head != host_shared->event_tail;
}

/* Asks for CPU_EVENTS on this CPU at the next event. False if one is there already. */
bool host_ask_for_interrupt(void);
bool host_next_event(struct hc_event *event);
/* For an idle CPU, without the lock: whether an event or a request came in a brief spin. */
bool host_poll_briefly(void);
/* Wakes the task that waits for a deferred slot. */
void host_finish_deferred(const struct hc_event *event);
