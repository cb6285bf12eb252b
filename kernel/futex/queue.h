/* Who waits on which futex: shared by futex.c and futex_owned.c. */
#pragma once

#include "kernel/futex/futex.h"

#include <linux/futex.h>

/* A word in an address space, or in an object that several can map. */
struct futex_key {
    const void *within;
    u64 offset;
};

struct futex_waiter {
    struct futex_key key;
    struct task *task;
    u32 bits;
    bool queued;
    TAILQ_ENTRY(futex_waiter) link;
    struct task *owner; /* Of the priority-inheriting futex that it waits for, or NULL. */
    LIST_ENTRY(futex_waiter) lender_link;
    struct futex_key next_lock; /* For FUTEX_WAIT_REQUEUE_PI: where it is to be moved. */
};

/* 0, -EINVAL or -EFAULT. */
int futex_key_of(u32 *user, bool shared, struct futex_key *key);
/* As above, and -EAGAIN unless the word holds `expected`. */
int futex_key_if_equal(u32 *address, bool shared, u32 expected, struct futex_key *key);

static inline bool futex_keys_equal(const struct futex_key *a, const struct futex_key *b)
{
    return a->within == b->within && a->offset == b->offset;
}

/* Behind those of its priority or higher. */
void futex_enqueue(struct futex_waiter *waiter);
void futex_dequeue(struct futex_waiter *waiter);
/* The next waiter for `key` after `previous`, or with NULL the first. */
struct futex_waiter *futex_next(const struct futex_key *key, struct futex_waiter *previous);
/* Sleeps until the waiter is off its queue (0), or gives task_sleep's error with it still on. */
int futex_sleep(struct futex_waiter *waiter, u64 deadline);
/* The program's word, writable, in the kernel's own mapping; or NULL. Good until the next sleep. */
_Atomic u32 *futex_word(u32 *address);

long futex_lock(u32 *address, bool shared, u64 deadline, bool only_try);
long futex_unlock(u32 *address, bool shared);
long futex_wait_then_lock(u32 *address, u32 *lock, bool shared, u32 expected, u64 deadline);
/* Gives `lock` to the first waiter if it is free, and queues up to `moves` more on it. */
long futex_requeue_to_lock(u32 *address, u32 *lock, bool shared, int moves, u32 expected);
