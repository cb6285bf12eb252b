/* What sched.c and balance.c share. */
#pragma once

#include "kernel/sched/task.h"

/* Waking another CPU takes about this long. A waker that sleeps sooner should give up its own. */
#define HANDOVER_TIME (200 * NS_PER_US)

extern unsigned runnable_count;

static inline bool may_run_on(const struct task *task, const struct cpu *cpu)
{
    return task->sched.affinity & BIT(cpu->id);
}

/* Tasks that want the CPU. */
static inline unsigned load_of(const struct cpu *cpu)
{
    return cpu->queued + (cpu->task != cpu->idle && cpu->task->sched.state == TASK_RUNNABLE);
}

/* On the queue of `task->sched.cpu`. A real-time task goes behind its equals unless it
 * `keeps_turn`. */
void queue_add(struct task *task, bool keeps_turn);
void queue_remove(struct task *task);
struct task *queue_first(const struct cpu *cpu);
/* For a running real-time task: it will go behind its equals. */
void queue_lose_turn(struct task *task);

/* Queues a runnable task on the best CPU that it may use. */
void balance_place(struct task *task);
/* For a CPU that would otherwise idle. */
void balance_steal(struct cpu *thief);
/* A CPU's `slice_timer`. */
void balance_tick(struct timer *timer);
