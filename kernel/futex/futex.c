/* Futexes: waiting, waking and requeueing. */
#include "kernel/futex/queue.h"
#include "kernel/mm/space.h"
#include "kernel/task/syscall.h"
#include "kernel/time/clock.h"

#include <stdatomic.h>

#define BUCKET_BITS 12
#define GOLDEN_RATIO 0x9e3779b97f4a7c15UL

static TAILQ_HEAD(futex_bucket, futex_waiter) buckets[BIT(BUCKET_BITS)];

static struct futex_bucket *bucket_of(const struct futex_key *key)
{
    return &buckets[((u64)key->within * 31 + key->offset) * GOLDEN_RATIO >> (64 - BUCKET_BITS)];
}

int futex_key_of(u32 *user, bool shared, struct futex_key *key)
{
    u64 address = (u64)user;

    if (address % sizeof *user)
        return -EINVAL;
    if (!user_range_ok(user, sizeof *user))
        return -EFAULT;
    *key = (struct futex_key){current->space, address};
    if (!shared)
        return 0;
    const struct vma *vma = vma_at(current->space, address);

    if (!vma || !(vma->flags & VMA_ACCESS))
        return -EFAULT;
    if (vma->flags & VMA_SHARED)
        *key = (struct futex_key){vma->object, vma->first_index * PAGE_SIZE + address - vma->start};
    return 0;
}

int futex_key_if_equal(u32 *address, bool shared, u32 expected, struct futex_key *key)
{
    int error = futex_key_of(address, shared, key);
    u32 value;

    if (error || get_user(&value, address))
        return error ? error : -EFAULT;
    return value == expected ? 0 : -EAGAIN;
}

void futex_enqueue(struct futex_waiter *waiter)
{
    struct futex_bucket *bucket = bucket_of(&waiter->key);

    if (TAILQ_EMPTY(bucket))
        TAILQ_INIT(bucket);
    struct futex_waiter *before = TAILQ_LAST(bucket, futex_bucket);

    while (before &&
           before->task->sched.effective_priority < waiter->task->sched.effective_priority)
        before = TAILQ_PREV(before, futex_bucket, link);
    if (before)
        TAILQ_INSERT_AFTER(bucket, before, waiter, link);
    else
        TAILQ_INSERT_HEAD(bucket, waiter, link);
    waiter->queued = true;
}

void futex_dequeue(struct futex_waiter *waiter)
{
    TAILQ_REMOVE(bucket_of(&waiter->key), waiter, link);
    waiter->queued = false;
}

struct futex_waiter *futex_next(const struct futex_key *key, struct futex_waiter *previous)
{
    struct futex_waiter *waiter =
        previous ? TAILQ_NEXT(previous, link) : TAILQ_FIRST(bucket_of(key));

    while (waiter && !futex_keys_equal(&waiter->key, key))
        waiter = TAILQ_NEXT(waiter, link);
    return waiter;
}

int futex_sleep(struct futex_waiter *waiter, u64 deadline)
{
    int error = 0;

    while (waiter->queued && !error)
        error = task_sleep(SLEEP_INTERRUPTIBLE, deadline);
    return waiter->queued ? error : 0;
}

_Atomic u32 *futex_word(u32 *address)
{
    struct page *page = space_page(current->space, (u64)address, FAULT_WRITE);

    if (pointer_error(page) || (u64)address % sizeof *address)
        return NULL;
    return (_Atomic u32 *)((char *)page_data(page) + (u64)address % PAGE_SIZE);
}

static long wait(u32 *address, bool shared, u32 expected, u32 bits, u64 deadline)
{
    struct futex_waiter waiter = {.task = current, .bits = bits};
    int error = bits ? futex_key_if_equal(address, shared, expected, &waiter.key) : -EINVAL;

    if (error)
        return error;
    futex_enqueue(&waiter);
    error = futex_sleep(&waiter, deadline);
    if (!error)
        return 0;
    futex_dequeue(&waiter);
    return error == -ERESTARTSYS && deadline != NO_DEADLINE ? restart_with_deadline(deadline)
                                                            : error;
}

/* Wakes `wakes` waiters, and moves `moves` more to `target`. Gives how many it did in all. */
static long release(const struct futex_key *key, u32 bits, long wakes, long moves,
                    const struct futex_key *target)
{
    long done = 0;

    for (struct futex_waiter *waiter = futex_next(key, NULL), *next; waiter && done < wakes + moves;
         waiter = next) {
        next = futex_next(key, waiter);
        if (waiter->owner || waiter->next_lock.within)
            return -EINVAL;
        if (!(waiter->bits & bits))
            continue;
        if (done++ < wakes) {
            futex_dequeue(waiter);
            task_wake(waiter->task);
        } else if (!futex_keys_equal(key, target)) {
            futex_dequeue(waiter);
            waiter->key = *target;
            futex_enqueue(waiter);
        }
    }
    return done;
}

static long wake(u32 *address, bool shared, int count, u32 bits)
{
    struct futex_key key;
    int error = bits ? futex_key_of(address, shared, &key) : -EINVAL;

    return error ? error : release(&key, bits, MAX(count, 1), 0, &key);
}

void futex_wake_one(u32 *address)
{
    wake(address, true, 1, FUTEX_BITSET_MATCH_ANY);
}

static long requeue(u32 *from, u32 *to, bool shared, int wakes, int moves, const u32 *expected)
{
    struct futex_key source, target;
    int error = wakes < 0 || moves < 0 ? -EINVAL : futex_key_of(to, shared, &target);

    if (!error)
        error = expected ? futex_key_if_equal(from, shared, *expected, &source)
                         : futex_key_of(from, shared, &source);
    return error ? error : release(&source, FUTEX_BITSET_MATCH_ANY, wakes, moves, &target);
}

/* FUTEX_WAKE_OP's change to the second word. Gives the outcome of its comparison, or an error. */
static int apply_operation(u32 *address, u32 encoded)
{
    unsigned operation = encoded >> 28 & 7, comparison = encoded >> 24 & 15;
    u32 operand = (i32)(encoded << 8) >> 20;
    i32 reference = (i32)(encoded << 20) >> 20, old;
    _Atomic u32 *word = futex_word(address);

    if (encoded >> 28 & FUTEX_OP_OPARG_SHIFT)
        operand = 1U << (operand & 31);
    if (operation > FUTEX_OP_XOR || comparison > FUTEX_OP_CMP_GE)
        return -ENOSYS;
    if (!word)
        return -EFAULT;
    for (u32 seen = *word;;) {
        const u32 results[] = {[FUTEX_OP_SET] = operand,
                               [FUTEX_OP_ADD] = seen + operand,
                               [FUTEX_OP_OR] = seen | operand,
                               [FUTEX_OP_ANDN] = seen & ~operand,
                               [FUTEX_OP_XOR] = seen ^ operand};

        old = (i32)seen;
        if (atomic_compare_exchange_strong(word, &seen, results[operation]))
            break;
    }
    const bool outcomes[] = {
        [FUTEX_OP_CMP_EQ] = old == reference,  [FUTEX_OP_CMP_NE] = old != reference,
        [FUTEX_OP_CMP_LT] = (old < reference), [FUTEX_OP_CMP_LE] = old <= reference,
        [FUTEX_OP_CMP_GT] = (old > reference), [FUTEX_OP_CMP_GE] = old >= reference};

    return outcomes[comparison];
}

static long wake_with_operation(u32 *first, u32 *second, bool shared, int first_count,
                                int second_count, u32 operation)
{
    int holds = (u64)first % sizeof *first || (u64)second % sizeof *second
                    ? -EINVAL
                    : apply_operation(second, operation);
    long woken = holds < 0 ? holds : wake(first, shared, first_count, FUTEX_BITSET_MATCH_ANY);

    if (woken < 0 || !holds)
        return woken;
    long more = wake(second, shared, second_count, FUTEX_BITSET_MATCH_ANY);

    return more < 0 ? more : woken + more;
}

static int read_deadline(int operation, const struct timespec *timeout, u64 *deadline)
{
    int command = operation & FUTEX_CMD_MASK;
    bool absolute = command == FUTEX_WAIT_BITSET || command == FUTEX_LOCK_PI2 ||
                    command == FUTEX_WAIT_REQUEUE_PI;
    bool wall = operation & FUTEX_CLOCK_REALTIME;
    u64 time;

    *deadline = NO_DEADLINE;
    if (wall && !absolute)
        return -ENOSYS;
    if (!timeout || !(absolute || command == FUTEX_WAIT || command == FUTEX_LOCK_PI))
        return 0;
    int error = timespec_from_user(timeout, &time);

    if (error)
        return error;
    if (command == FUTEX_WAIT)
        *deadline = deadline_resume(deadline_after(time));
    else
        *deadline =
            deadline_at(wall || command == FUTEX_LOCK_PI ? CLOCK_REALTIME : CLOCK_MONOTONIC, time);
    return 0;
}

SYSCALL(futex, u32 *, address, int, operation, u32, value, const struct timespec *, timeout, u32 *,
        second, u32, third)
{
    bool shared = !(operation & FUTEX_PRIVATE_FLAG);
    int second_count = (int)(long)timeout;
    u64 deadline;
    int error = read_deadline(operation, timeout, &deadline);

    if (error)
        return error;
    switch (operation & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
        return wait(address, shared, value, FUTEX_BITSET_MATCH_ANY, deadline);
    case FUTEX_WAIT_BITSET:
        return wait(address, shared, value, third, deadline);
    case FUTEX_WAKE:
        return wake(address, shared, (int)value, FUTEX_BITSET_MATCH_ANY);
    case FUTEX_WAKE_BITSET:
        return wake(address, shared, (int)value, third);
    case FUTEX_REQUEUE:
        return requeue(address, second, shared, (int)value, second_count, NULL);
    case FUTEX_CMP_REQUEUE:
        return requeue(address, second, shared, (int)value, second_count, &third);
    case FUTEX_WAKE_OP:
        return wake_with_operation(address, second, shared, (int)value, second_count, third);
    case FUTEX_LOCK_PI:
    case FUTEX_LOCK_PI2:
        return futex_lock(address, shared, deadline, false);
    case FUTEX_TRYLOCK_PI:
        return futex_lock(address, shared, deadline, true);
    case FUTEX_UNLOCK_PI:
        return futex_unlock(address, shared);
    case FUTEX_WAIT_REQUEUE_PI:
        return futex_wait_then_lock(address, second, shared, value, deadline);
    case FUTEX_CMP_REQUEUE_PI:
        return value == 1 ? futex_requeue_to_lock(address, second, shared, second_count, third)
                          : -EINVAL;
    default:
        return -ENOSYS;
    }
}
