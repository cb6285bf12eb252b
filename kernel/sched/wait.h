/*
 * Sleeping and waking. The kernel lock is held from checking a condition until the task sleeps, so
 * no wake-up is lost. A wake-up may be spurious: check again in a loop.
 */
#pragma once

#include "kernel/base/base.h"

struct task;

/* A deadline is a time on CLOCK_MONOTONIC, in nanoseconds. */
#define NO_DEADLINE UINT64_MAX

/* All zero is empty. It must be empty again before it is freed or moved. */
struct waitqueue {
    TAILQ_HEAD(, waiter) waiters;
};

struct waiter {
    /*
     * `events` is a poll mask, or 0 for "look again". It must not sleep, and may remove no waiter
     * but its own. Returning true ends the wake-up: later waiters are not told.
     */
    bool (*wake)(struct waiter *waiter, u32 events);
    struct waitqueue *queue; /* NULL when on none. */
    TAILQ_ENTRY(waiter) link;
};

/* Ordinary waiters go first; one that may end a wake-up passes `last`. */
void waitqueue_add(struct waitqueue *queue, struct waiter *waiter, bool last);
/* Does nothing if it is on no queue. */
void waiter_remove(struct waiter *waiter);
void waitqueue_wake_waiters(struct waitqueue *queue, u32 events);

static inline bool waitqueue_active(const struct waitqueue *queue)
{
    return !TAILQ_EMPTY(&queue->waiters);
}

static inline void waitqueue_wake(struct waitqueue *queue, u32 events)
{
    if (waitqueue_active(queue))
        waitqueue_wake_waiters(queue, events);
}

enum sleep_mode {
    SLEEP_INTERRUPTIBLE,
    SLEEP_KILLABLE,
    SLEEP_UNINTERRUPTIBLE,
};

/* Sleeps until task_wake (0), the deadline (-ETIMEDOUT) or a signal (-ERESTARTSYS). */
int task_sleep(enum sleep_mode mode, u64 deadline);
/* Does nothing unless the task is in task_sleep. */
void task_wake(struct task *task);

/* As task_sleep, until the queue is woken with 0 or any of `events`. With `events` 0, with any. */
int waitqueue_sleep(struct waitqueue *queue, u32 events, enum sleep_mode mode, u64 deadline);

static inline int wait_on(struct waitqueue *queue, u64 deadline)
{
    return waitqueue_sleep(queue, 0, SLEEP_INTERRUPTIBLE, deadline);
}

/* Sleeps, in that others may run: lets a long loop give way to timers, tasks and other CPUs. */
void task_pause(void);

/*
 * Sleeps while memory is exhausted. A system call starts and wakes with this, so that it does not
 * take a signal or a message and then find no page to copy that to.
 */
void task_await_memory(void);
