/* Futexes that name their owner: priority inheritance, and robust lists. */
#include "kernel/futex/queue.h"
#include "kernel/task/syscall.h"

#include <stdatomic.h>

/* As Linux's max_lock_depth. */
#define LONGEST_CHAIN 1024
/* In a robust list's pointers. */
#define INHERITS_PRIORITY 1UL

void futex_update_priority(struct task *task)
{
    for (int depth = 0; task && depth < LONGEST_CHAIN; depth++) {
        int priority = task->sched.priority;
        struct futex_waiter *lender, *own = task->awaited_lock;

        LIST_FOREACH(lender, &task->lenders, lender_link)
            priority = MAX(priority, lender->task->sched.effective_priority);
        if (priority == task->sched.effective_priority)
            return;
        sched_set_effective_priority(task, priority);
        if (own) {
            futex_dequeue(own);
            futex_enqueue(own);
        }
        task = own ? own->owner : NULL;
    }
}

static void lend_to(struct futex_waiter *waiter, struct task *owner)
{
    waiter->owner = owner;
    LIST_INSERT_HEAD(&owner->lenders, waiter, lender_link);
}

static void stop_waiting(struct futex_waiter *waiter)
{
    futex_dequeue(waiter);
    LIST_REMOVE(waiter, lender_link);
    waiter->task->awaited_lock = NULL;
}

static bool would_deadlock(const struct task *taker, const struct task *owner)
{
    for (int depth = 0; owner && owner != taker && depth < LONGEST_CHAIN; depth++)
        owner = owner->awaited_lock ? owner->awaited_lock->owner : NULL;
    return owner;
}

/* Takes the futex and gives NULL, or marks it as contended and gives its owner or an error. */
static struct task *take_or_mark(const struct task *taker, u32 *address,
                                 const struct futex_key *key)
{
    _Atomic u32 *word = futex_word(address);
    const struct futex_waiter *first = futex_next(key, NULL);

    if (!word)
        return error_pointer(-EFAULT);
    if (first && !first->owner)
        return error_pointer(-EINVAL);
    for (u32 seen = *word;;) {
        int tid = (int)(seen & FUTEX_TID_MASK);
        struct task *owner = first ? first->owner : task_find(tid);
        u32 wanted =
            tid || first ? seen | FUTEX_WAITERS : (seen & FUTEX_OWNER_DIED) | taker->pid->number;

        if (would_deadlock(taker, owner))
            return error_pointer(-EDEADLK);
        if (atomic_compare_exchange_strong(word, &seen, wanted))
            return tid && (!owner || !owner->space) ? error_pointer(-ESRCH) : owner;
    }
}

static void start_waiting(struct futex_waiter *waiter, struct task *owner)
{
    futex_enqueue(waiter);
    lend_to(waiter, owner);
    waiter->task->awaited_lock = waiter;
    futex_update_priority(owner);
}

/* `error` is futex_sleep's. */
static long finish_waiting(struct futex_waiter *waiter, u32 *address, int error)
{
    if (error) {
        stop_waiting(waiter);
        futex_update_priority(waiter->owner);
        return error;
    }
    /* An owner that died could not reach the word through our mapping. */
    _Atomic u32 *word = futex_word(address);

    if (word && (*word & FUTEX_TID_MASK) != current->pid->number)
        *word = current->pid->number | FUTEX_WAITERS | FUTEX_OWNER_DIED;
    return word ? 0 : -EFAULT;
}

long futex_lock(u32 *address, bool shared, u64 deadline, bool only_try)
{
    struct futex_waiter waiter = {.task = current};
    long error = futex_key_of(address, shared, &waiter.key);
    struct task *owner = error ? error_pointer(error) : take_or_mark(current, address, &waiter.key);

    if (!owner || pointer_error(owner))
        return pointer_error(owner);
    if (only_try)
        return -EAGAIN;
    start_waiting(&waiter, owner);
    error = finish_waiting(&waiter, address, futex_sleep(&waiter, deadline));
    return error == -ERESTARTSYS ? -ERESTARTNOINTR : error;
}

long futex_wait_then_lock(u32 *address, u32 *lock, bool shared, u32 expected, u64 deadline)
{
    struct futex_waiter waiter = {.task = current};
    long error = address == lock ? -EINVAL : futex_key_of(lock, shared, &waiter.next_lock);

    if (!error)
        error = futex_key_if_equal(address, shared, expected, &waiter.key);
    if (error)
        return error;
    futex_enqueue(&waiter);
    error = futex_sleep(&waiter, deadline);
    if (error && !waiter.owner) {
        futex_dequeue(&waiter);
        return error == -ERESTARTSYS ? -ERESTARTNOINTR : error;
    }
    /* Once it has been moved, the first wait is over and must not be made again. */
    error = finish_waiting(&waiter, lock, (int)error);
    return error == -ERESTARTSYS ? -EAGAIN : error;
}

long futex_requeue_to_lock(u32 *address, u32 *lock, bool shared, int moves, u32 expected)
{
    struct futex_key source, target;
    long error = moves < 0 ? -EINVAL : futex_key_of(lock, shared, &target), done = 0;
    struct futex_waiter *waiter;

    if (!error)
        error = futex_key_if_equal(address, shared, expected, &source);
    for (; !error && done <= moves && (waiter = futex_next(&source, NULL)); done++) {
        if (futex_keys_equal(&source, &target) || !futex_keys_equal(&waiter->next_lock, &target))
            return -EINVAL;
        struct task *owner = take_or_mark(waiter->task, lock, &target);

        if (pointer_error(owner))
            return pointer_error(owner);
        futex_dequeue(waiter);
        waiter->key = target;
        if (owner)
            start_waiting(waiter, owner);
        else
            task_wake(waiter->task);
    }
    return error ? error : done;
}

/* Makes a futex's first waiter its owner. */
static void hand_over(struct futex_waiter *heir)
{
    stop_waiting(heir);
    for (struct futex_waiter *other = NULL; (other = futex_next(&heir->key, other));) {
        if (other->owner) {
            LIST_REMOVE(other, lender_link);
            lend_to(other, heir->task);
        }
    }
    futex_update_priority(heir->task);
    task_wake(heir->task);
    futex_update_priority(current);
}

long futex_unlock(u32 *address, bool shared)
{
    struct futex_key key;
    int error = futex_key_of(address, shared, &key);
    _Atomic u32 *word = futex_word(address);

    if (error || !word)
        return error ? error : -EFAULT;
    if ((*word & FUTEX_TID_MASK) != current->pid->number)
        return -EPERM;
    struct futex_waiter *heir = futex_next(&key, NULL);

    if (heir && heir->owner != current)
        return -EINVAL;
    *word = heir ? heir->task->pid->number | FUTEX_WAITERS : 0;
    if (heir)
        hand_over(heir);
    return 0;
}

static void abandon(u64 entry, long offset, bool was_changing)
{
    u32 *address = (u32 *)((entry & ~INHERITS_PRIORITY) + offset);
    _Atomic u32 *word = futex_word(address);
    bool inherits = entry & INHERITS_PRIORITY;

    if (!word)
        return;
    u32 seen = *word;

    /* It may have died between unlocking and waking. */
    if (was_changing && !inherits && !(seen & FUTEX_TID_MASK))
        futex_wake_one(address);
    while ((seen & FUTEX_TID_MASK) == current->pid->number) {
        if (atomic_compare_exchange_strong(word, &seen,
                                           (seen & FUTEX_WAITERS) | FUTEX_OWNER_DIED)) {
            if (!inherits && seen & FUTEX_WAITERS)
                futex_wake_one(address);
            return;
        }
    }
}

static void abandon_robust_list(const struct robust_list_head *user)
{
    struct robust_list_head head;

    if (get_user(&head, user))
        return;
    u64 entry = (u64)head.list.next, pending = (u64)head.list_op_pending;

    for (int count = 0; (entry & ~INHERITS_PRIORITY) != (u64)user && count < ROBUST_LIST_LIMIT;
         count++) {
        u64 next;
        int error = get_user(&next, (const u64 *)(entry & ~INHERITS_PRIORITY));

        if (entry != pending)
            abandon(entry, head.futex_offset, false);
        if (error)
            return;
        entry = next;
    }
    if (pending)
        abandon(pending, head.futex_offset, true);
}

void futex_release_held(void)
{
    struct task *task = current;

    if (task->robust_list)
        abandon_robust_list(task->robust_list);
    task->robust_list = NULL;
    while (!LIST_EMPTY(&task->lenders)) {
        const struct futex_key *key = &LIST_FIRST(&task->lenders)->key;
        struct futex_waiter *heir = futex_next(key, NULL);

        while (heir->owner != task)
            heir = futex_next(key, heir);
        hand_over(heir);
    }
}

SYSCALL(set_robust_list, struct robust_list_head *, head, size_t, size)
{
    if (size != sizeof *head)
        return -EINVAL;
    current->robust_list = head;
    return 0;
}

SYSCALL(get_robust_list, int, tid, void **, head, size_t *, size)
{
    const struct task *task = tid ? task_find(tid) : current;

    if (!task || !task_may_inspect(task))
        return task ? -EPERM : -ESRCH;
    return put_user(size, sizeof(struct robust_list_head)) ? -EFAULT
                                                           : put_user(head, task->robust_list);
}
