/* Futexes: waiting, waking, requeueing, sharing, robust lists and priority inheritance. */
#include "tools.h"

#include <limits.h>
#include <linux/futex.h>

static atomic_int word, other;

static long futex(void *address, int operation, int value, const void *time, void *second,
                  int third)
{
    return syscall(SYS_futex, address, operation, value, time, second, third);
}

static long wake(void *address, int count)
{
    return futex(address, FUTEX_WAKE, count, NULL, NULL, 0);
}

static void wait_on(void *address)
{
    OK(futex(address, FUTEX_WAIT, 0, NULL, NULL, 0));
}

static void wait_on_word(void)
{
    wait_on(&word);
}

static void wait_on_other(void)
{
    wait_on(&other);
}

/* Counts the waiters by moving them onto the futex that they already wait on. */
static long waiters_on(void *address)
{
    return OK(futex(address, FUTEX_CMP_REQUEUE, 0, (void *)INT_MAX, address, 0));
}

static void start_waiters(struct thread *threads, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        thread_start(&threads[i], wait_on_word);
        WAIT_UNTIL(waiters_on(&word) > (long)i);
    }
}

TEST(bad_arguments)
{
    CHECK_ERRNO(futex(&word, FUTEX_WAIT, 1, NULL, NULL, 0), EAGAIN);
    CHECK_ERRNO(futex((char *)&word + 1, FUTEX_WAIT, 0, NULL, NULL, 0), EINVAL);
    CHECK_ERRNO(futex(&word, FUTEX_WAIT, 0, &(struct timespec){0, SECOND}, NULL, 0), EINVAL);
    CHECK_ERRNO(futex(&word, FUTEX_WAIT, 0, BAD_POINTER, NULL, 0), EFAULT);
    CHECK_ERRNO(futex(&word, FUTEX_WAIT_BITSET, 0, NULL, NULL, 0), EINVAL);
    CHECK_ERRNO(futex(&word, FUTEX_WAKE_BITSET, 1, NULL, NULL, 0), EINVAL);
    CHECK_ERRNO(futex(&word, FUTEX_CMP_REQUEUE, -1, NULL, &other, 0), EINVAL);
    CHECK_ERRNO(futex(&word, FUTEX_WAKE | FUTEX_CLOCK_REALTIME, 1, NULL, NULL, 0), ENOSYS);
    CHECK_ERRNO(futex(&word, 99, 0, NULL, NULL, 0), ENOSYS);
    CHECK_ERRNO(wake(BAD_POINTER, 1), EFAULT);
    CHECK_EQ(futex(BAD_POINTER, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0), 0);
}

static void check_times_out(int operation, clockid_t clock, bool absolute)
{
    int64_t delay = 10 * MILLISECOND, deadline = clock_ns(clock) + delay;
    struct timespec time = timespec_of(absolute ? deadline : delay);

    CHECK_ERRNO(futex(&word, operation, 0, &time, NULL, FUTEX_BITSET_MATCH_ANY), ETIMEDOUT);
    CHECK(clock_ns(clock) >= deadline);
}

TEST(timeouts_are_relative_or_absolute_on_either_clock)
{
    check_times_out(FUTEX_WAIT, CLOCK_MONOTONIC, false);
    check_times_out(FUTEX_WAIT_BITSET_PRIVATE, CLOCK_MONOTONIC, true);
    check_times_out(FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, CLOCK_REALTIME, true);
    CHECK_ERRNO(futex(&word, FUTEX_WAIT_BITSET, 0, &(struct timespec){0}, NULL, 1), ETIMEDOUT);
}

TEST(wake_takes_the_oldest_waiters_up_to_its_count)
{
    struct thread threads[4];

    start_waiters(threads, COUNT(threads));
    CHECK_EQ(wake(&other, INT_MAX), 0);
    CHECK_EQ(wake(&word, 1), 1);
    thread_join(&threads[0]);
    CHECK_EQ(wake(&word, 2), 2);
    CHECK_EQ(wake(&word, INT_MAX), 1);
}

static void wait_for_bit_3(void)
{
    OK(futex(&word, FUTEX_WAIT_BITSET, 0, NULL, NULL, 1 << 3));
}

TEST(bitsets_must_overlap)
{
    struct thread thread;

    thread_start(&thread, wait_for_bit_3);
    WAIT_UNTIL(waiters_on(&word) == 1);
    CHECK_EQ(futex(&word, FUTEX_WAKE_BITSET, INT_MAX, NULL, NULL, ~(1 << 3)), 0);
    CHECK_EQ(futex(&word, FUTEX_WAKE_BITSET, INT_MAX, NULL, NULL, 3 << 2), 1);
    thread_join(&thread);
}

TEST(requeue_wakes_some_and_moves_others)
{
    struct thread threads[4];

    start_waiters(threads, COUNT(threads));
    CHECK_ERRNO(futex(&word, FUTEX_CMP_REQUEUE, 1, (void *)2, &other, 5), EAGAIN);
    CHECK_EQ(futex(&word, FUTEX_CMP_REQUEUE, 1, (void *)2, &other, 0), 3);
    CHECK_EQ(wake(&word, INT_MAX), 1);
    CHECK_EQ(wake(&other, INT_MAX), 2);
}

static long wake_op(int operation, int operand, int comparison, int limit)
{
    return futex(&word, FUTEX_WAKE_OP, 1, (void *)1, &other,
                 FUTEX_OP(operation, operand, comparison, limit));
}

TEST(wake_op_changes_the_second_word_and_tests_its_old_value)
{
    struct thread threads[2];

    start_waiters(threads, 1);
    thread_start(&threads[1], wait_on_other);
    WAIT_UNTIL(waiters_on(&other) == 1);
    CHECK_EQ(wake_op(FUTEX_OP_ADD, 5, FUTEX_OP_CMP_GT, 0), 1);
    CHECK_EQ(wake_op(FUTEX_OP_OR | FUTEX_OP_OPARG_SHIFT, 4, FUTEX_OP_CMP_EQ, 5), 1);
    CHECK_EQ(other, 21);
    CHECK_EQ(wake_op(FUTEX_OP_ADD, -1, FUTEX_OP_CMP_LT, 0), 0);
    CHECK_EQ(other, 20);
}

TEST(shared_futex_is_named_by_its_page_not_its_address)
{
    int fd = OK(memfd_create("futex", 0));

    OK(ftruncate(fd, 2 * PAGE));

    char *whole = OK(mmap(NULL, 2 * PAGE, READ_WRITE, MAP_SHARED, fd, 0));
    char *half = OK(mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, fd, PAGE));
    pid_t child = IN_CHILD(wait_on(half));

    WAIT_UNTIL(waiters_on(whole + PAGE) == 1);
    CHECK_EQ(wake(whole, 1), 0);
    CHECK_EQ(wake(whole + PAGE, 1), 1);
    CHECK_EXITS(child, 0);
}

TEST(private_memory_is_not_shared_by_fork)
{
    struct thread thread;

    start_waiters(&thread, 1);
    CHECK_EXITS(IN_CHILD(CHECK_EQ(wake(&word, 1), 0)), 0);
    other = 1;
    CHECK_EQ(wake(&word, 1), 1);
}

static pthread_mutex_t *mutex;
static long *total;

static void make_mutex(int protocol, int robustness)
{
    pthread_mutexattr_t attributes;

    mutex = map_shared(PAGE);
    total = map_shared(PAGE);
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    CHECK_EQ(pthread_mutexattr_setprotocol(&attributes, protocol), 0);
    CHECK_EQ(pthread_mutexattr_setrobust(&attributes, robustness), 0);
    CHECK_EQ(pthread_mutex_init(mutex, &attributes), 0);
}

enum {
    ROUNDS = 200
};

static void add_under_the_mutex(void)
{
    for (int i = 0; i < ROUNDS; i++) {
        CHECK_EQ(pthread_mutex_lock(mutex), 0);

        long seen = *total;

        sched_yield();
        *total = seen + 1;
        CHECK_EQ(pthread_mutex_unlock(mutex), 0);
    }
}

TEST(contended_mutexes_exclude_threads_and_processes)
{
    for (int protocol = PTHREAD_PRIO_NONE; protocol <= PTHREAD_PRIO_INHERIT; protocol++) {
        struct thread thread;

        make_mutex(protocol, PTHREAD_MUTEX_STALLED);

        pid_t child = spawn(add_under_the_mutex);

        thread_start(&thread, add_under_the_mutex);
        add_under_the_mutex();
        thread_join(&thread);
        CHECK_EXITS(child, 0);
        CHECK_EQ(*total, 3 * ROUNDS);
    }
}

static void die_holding_the_mutex(void)
{
    CHECK_EQ(pthread_mutex_lock(mutex), 0);
    *total = 1;
    sleep_ms(20);
    raise(SIGKILL);
}

TEST(robust_mutex_reports_a_dead_owner)
{
    for (int protocol = PTHREAD_PRIO_NONE; protocol <= PTHREAD_PRIO_INHERIT; protocol++) {
        make_mutex(protocol, PTHREAD_MUTEX_ROBUST);
        spawn(die_holding_the_mutex);
        WAIT_UNTIL(*total);
        CHECK_EQ(pthread_mutex_lock(mutex), EOWNERDEAD);
    }
}

TEST(robust_list_is_checked_and_may_be_circular)
{
    struct robust_list_head head = {0}, *found;
    struct robust_list loop = {&loop};
    size_t size;

    CHECK_ERRNO(syscall(SYS_set_robust_list, &head, 8), EINVAL);
    head.list.next = &loop;
    OK(syscall(SYS_set_robust_list, &head, sizeof(head)));
    OK(syscall(SYS_get_robust_list, 0, &found, &size));
    CHECK(found == &head && size == sizeof(head));
    _exit(EXIT_SUCCESS);
}

static long pi(int operation)
{
    return futex(&word, operation, 0, NULL, NULL, 0);
}

static void contend_for_the_pi_lock(void)
{
    struct timespec past = {1, 0};

    CHECK_ERRNO(pi(FUTEX_UNLOCK_PI), EPERM);
    CHECK_ERRNO(pi(FUTEX_TRYLOCK_PI), EAGAIN);
    CHECK_ERRNO(futex(&word, FUTEX_LOCK_PI, 0, &past, NULL, 0), ETIMEDOUT);
    other = 1;
    OK(pi(FUTEX_LOCK_PI));
    CHECK_EQ(word & FUTEX_TID_MASK, gettid());
    OK(pi(FUTEX_UNLOCK_PI));
}

TEST(pi_lock_holds_the_owner_and_is_handed_over)
{
    struct thread thread;

    OK(pi(FUTEX_LOCK_PI));
    CHECK_EQ(word, gettid());
    CHECK_ERRNO(pi(FUTEX_LOCK_PI), EDEADLK);
    thread_start(&thread, contend_for_the_pi_lock);
    WAIT_UNTIL(other);
    wait_until_asleep(thread.tid);
    CHECK(word & FUTEX_WAITERS);
    OK(pi(FUTEX_UNLOCK_PI));
    thread_join(&thread);
    CHECK_EQ(word, 0);
    word = FUTEX_TID_MASK;
    CHECK_ERRNO(pi(FUTEX_LOCK_PI), ESRCH);
}

static void wait_to_be_requeued(void)
{
    OK(futex(&other, FUTEX_WAIT_REQUEUE_PI, 0, NULL, &word, 0));
    CHECK_EQ(word & FUTEX_TID_MASK, gettid());
    OK(pi(FUTEX_UNLOCK_PI));
}

TEST(requeue_onto_a_pi_lock)
{
    struct thread thread;

    OK(pi(FUTEX_LOCK_PI));
    thread_start(&thread, wait_to_be_requeued);
    WAIT_UNTIL(OK(futex(&other, FUTEX_CMP_REQUEUE_PI, 1, (void *)1, &word, 0)) == 1);
    OK(pi(FUTEX_UNLOCK_PI));
    thread_join(&thread);
}

static void wait_until_deadline_then_sleep(atomic_int *shared)
{
    struct timespec deadline = timespec_of(clock_ns(CLOCK_MONOTONIC) + 3600 * SECOND);

    CHECK(!futex(shared, FUTEX_WAIT_BITSET, 0, &deadline, NULL, FUTEX_BITSET_MATCH_ANY) ||
          errno == EAGAIN);
    sleep_ms(1);
}

TEST(deadline_of_a_stopped_wait_does_not_outlive_it)
{
    atomic_int *shared = map_shared(PAGE);
    pid_t child = IN_CHILD(wait_until_deadline_then_sleep(shared));

    WAIT_UNTIL(waiters_on(shared) == 1);
    OK(kill(child, SIGSTOP));
    OK(waitpid(child, NULL, WUNTRACED));
    *shared = 1;
    OK(kill(child, SIGCONT));
    CHECK_EXITS(child, 0);
}
