/*
 * A request from the guest, after its arguments have been copied and checked against HC_OPS.
 *
 * Handlers run at the same time on vCPU threads, the broker's thread and workers. None may wait
 * for a peer, and one that can be slow defers.
 */
#pragma once

#include <sys/uio.h>

#include "host/broker/handle.h"
#include "hypercall/abi.h"

/* Which member holds depends on the argument's kind. All stay valid until the call completes. */
struct call_argument {
    union {
        uint64_t value;        /* VALUE: any number at all. */
        struct handle *handle; /* HANDLE: open and held. The handler checks kind and rights. */
        const char *string;    /* STRING: a private, terminated copy. */
        const void *in;        /* IN: a private copy, aligned for any struct. */
        void *out;             /* OUT: guest RAM, unaligned. Write it, and never read it back. */
        struct iovec *vector;  /* VECTOR: a private array that points into guest RAM. */
    };
    size_t length; /* In bytes; for a VECTOR, in entries. */
};

struct call;

/* Gives a count, a handle or a negative errno. */
typedef int64_t call_handler(struct call *call);

struct call {
    struct call_argument args[HC_MAX_ARGS];
    call_handler *deferred;
};

/* Turns the kinds in an entry of HC_OPS into an array of enum hc_arg_kind. */
#define CALL_KINDS(...)                                                 \
    {                                                                   \
        CALL_SIX_KINDS(__VA_ARGS__, NONE, NONE, NONE, NONE, NONE, NONE) \
    }
#define CALL_SIX_KINDS(a, b, c, d, e, f, ...) \
    HC_ARG_##a, HC_ARG_##b, HC_ARG_##c, HC_ARG_##d, HC_ARG_##e, HC_ARG_##f

#define CALL_DECLARE(name, handler, ...) call_handler serve_##handler;
HC_OPS(CALL_DECLARE)

/* For a handler to return: `work` then runs on a worker, may block, and gives the result. */
static inline int64_t call_defer(struct call *call, call_handler *work)
{
    call->deferred = work;
    return 0;
}

/* Copies a struct to an OUT argument. Gives 0, or -EINVAL if it does not fit. */
int call_copy_out(const struct call_argument *argument, const void *data, size_t size);
