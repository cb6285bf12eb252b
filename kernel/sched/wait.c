#include "kernel/sched/task.h"

struct sleeper {
    struct waiter waiter;
    struct task *task;
    u32 events;
};

struct sleep_timer {
    struct timer timer;
    struct task *task;
};

void waitqueue_add(struct waitqueue *queue, struct waiter *waiter, bool last)
{
    if (!waitqueue_active(queue))
        TAILQ_INIT(&queue->waiters);
    if (last)
        TAILQ_INSERT_TAIL(&queue->waiters, waiter, link);
    else
        TAILQ_INSERT_HEAD(&queue->waiters, waiter, link);
    waiter->queue = queue;
}

void waiter_remove(struct waiter *waiter)
{
    if (waiter->queue)
        TAILQ_REMOVE(&waiter->queue->waiters, waiter, link);
    waiter->queue = NULL;
}

void waitqueue_wake_waiters(struct waitqueue *queue, u32 events)
{
    struct waiter *waiter, *next;

    TAILQ_FOREACH_SAFE(waiter, &queue->waiters, link, next)
        if (waiter->wake(waiter, events))
            break;
}

void task_wake(struct task *task)
{
    if (task->sched.state == TASK_SLEEPING)
        sched_make_runnable(task);
}

static void end_sleep(struct timer *timer)
{
    task_wake(CONTAINER_OF(timer, struct sleep_timer, timer)->task);
}

static bool is_interrupted(const struct task *task, enum sleep_mode mode)
{
    if (mode == SLEEP_INTERRUPTIBLE)
        return task_is_signalled(task);
    return mode == SLEEP_KILLABLE && task_is_killed(task);
}

int task_sleep(enum sleep_mode mode, u64 deadline)
{
    struct task *task = current;
    struct sleep_timer alarm;

    if (is_interrupted(task, mode))
        return -ERESTARTSYS;
    if (deadline != NO_DEADLINE) {
        if (deadline <= clock_monotonic())
            return -ETIMEDOUT;
        alarm = (struct sleep_timer){.timer.expire = end_sleep, .task = task};
        timer_start(&alarm.timer, deadline);
    }
    sched_flush_held();
    task->sched.state = TASK_SLEEPING;
    task->sched.sleep_mode = mode;
    schedule();
    bool timed_out = deadline != NO_DEADLINE && !alarm.timer.cpu;

    if (deadline != NO_DEADLINE)
        timer_cancel(&alarm.timer);
    if (mode == SLEEP_INTERRUPTIBLE)
        task_await_memory();
    if (timed_out)
        return -ETIMEDOUT;
    return is_interrupted(task, mode) ? -ERESTARTSYS : 0;
}

static bool wake_sleeper(struct waiter *waiter, u32 events)
{
    struct sleeper *sleeper = CONTAINER_OF(waiter, struct sleeper, waiter);

    if (!events || !sleeper->events || events & sleeper->events) {
        waiter_remove(waiter);
        task_wake(sleeper->task);
    }
    return false;
}

int waitqueue_sleep(struct waitqueue *queue, u32 events, enum sleep_mode mode, u64 deadline)
{
    struct sleeper sleeper = {.waiter.wake = wake_sleeper, .task = current, .events = events};

    waitqueue_add(queue, &sleeper.waiter, true);
    int result = task_sleep(mode, deadline);

    /* What it waited for counts before a signal or the deadline, as on Linux. */
    if (!sleeper.waiter.queue)
        return 0;
    waiter_remove(&sleeper.waiter);
    return result;
}
