/* Scheduling, and what several CPUs must agree on. */
#include "tools.h"

#include <linux/membarrier.h>
#include <setjmp.h>

static cpu_set_t allowed_cpus(void)
{
    cpu_set_t set;

    OK(sched_getaffinity(0, sizeof(set), &set));
    return set;
}

static void pin_to(int cpu)
{
    cpu_set_t set;

    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    OK(sched_setaffinity(0, sizeof(set), &set));
}

TEST(affinity_moves_the_thread_and_is_inherited)
{
    cpu_set_t allowed = allowed_cpus(), now;
    unsigned reported;

    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &allowed))
            continue;
        pin_to(cpu);
        CHECK_EQ(sched_getcpu(), cpu);
        OK(syscall(SYS_getcpu, &reported, NULL, NULL));
        CHECK_EQ(reported, cpu);
        CHECK_EXITS(
            IN_CHILD(now = allowed_cpus(); CHECK(CPU_COUNT(&now) == 1 && sched_getcpu() == cpu)),
            0);
    }
}

TEST(affinity_errors)
{
    cpu_set_t set;

    CPU_ZERO(&set);
    CHECK_ERRNO(sched_setaffinity(0, sizeof(set), &set), EINVAL);
    CHECK_ERRNO(syscall(SYS_sched_getaffinity, 0, 4, &set), EINVAL);
    CHECK_ERRNO(sched_getaffinity(NO_SUCH_PID, sizeof(set), &set), ESRCH);
    CHECK_EQ(OK(syscall(SYS_sched_getaffinity, 0, sizeof(set), &set)) % sizeof(long), 0);
}

static atomic_int turn;

static void take_turns(int side)
{
    for (int next = side; next < 6; next += 2) {
        while (turn != next)
            continue;
        turn++;
    }
}

static void take_odd_turns(void)
{
    take_turns(1);
}

TEST(spinning_threads_share_one_cpu)
{
    struct thread thread;

    pin_to(sched_getcpu());
    thread_start(&thread, take_odd_turns);
    take_turns(0);
    thread_join(&thread);
}

TEST(nice_value_only_rises_without_privilege)
{
    drop_root();
    set_limit(RLIMIT_NICE, 0);
    OK(setpriority(PRIO_PROCESS, 0, 100));
    CHECK_EQ(getpriority(PRIO_PROCESS, 0), 19);
    CHECK_EQ(getpriority(PRIO_PGRP, 0), 19);
    CHECK_ERRNO(setpriority(PRIO_PROCESS, 0, 18), EACCES);
    CHECK_EXITS(IN_CHILD(CHECK_EQ(getpriority(PRIO_PROCESS, 0), 19)), 0);
    CHECK_ERRNO(getpriority(PRIO_PROCESS, NO_SUCH_PID), ESRCH);
    CHECK_ERRNO(getpriority(9, 0), EINVAL);
}

static long set_policy(int policy, int priority)
{
    return syscall(SYS_sched_setscheduler, 0, policy, &priority);
}

TEST(policies)
{
    struct timespec slice;
    int priority = -1;

    drop_root();
    set_limit(RLIMIT_RTPRIO, 0);
    CHECK(sched_get_priority_min(SCHED_FIFO) == 1 && sched_get_priority_max(SCHED_RR) == 99);
    CHECK_EQ(sched_get_priority_max(SCHED_OTHER), 0);
    CHECK_ERRNO(sched_get_priority_max(77), EINVAL);
    CHECK_ERRNO(set_policy(SCHED_FIFO, 1), EPERM);
    CHECK_ERRNO(set_policy(SCHED_FIFO, 0), EINVAL);
    CHECK_ERRNO(set_policy(SCHED_OTHER, 1), EINVAL);
    CHECK_ERRNO(set_policy(77, 0), EINVAL);
    OK(set_policy(SCHED_BATCH, 0));
    CHECK_EXITS(IN_CHILD(CHECK_EQ(syscall(SYS_sched_getscheduler, 0), SCHED_BATCH)), 0);
    OK(syscall(SYS_sched_getparam, 0, &priority));
    CHECK_EQ(priority, 0);
    OK(sched_rr_get_interval(0, &slice));
}

static volatile long *target;
static sigjmp_buf escape;

static void escape_from_fault(int number, siginfo_t *info, void *context)
{
    siglongjmp(escape, 1);
}

static void write_until_fault(void)
{
    if (!sigsetjmp(escape, 1))
        for (;;)
            ++*target;
}

TEST(mprotect_and_munmap_reach_other_cpus_before_returning)
{
    on_signal(SIGSEGV, escape_from_fault, 0);
    for (int round = 0; round < 20; round++) {
        struct thread writer;
        long *alias = map_shared(PAGE);

        target = OK(mremap(alias, 0, PAGE, MREMAP_MAYMOVE));
        thread_start(&writer, write_until_fault);
        WAIT_UNTIL(*target > 0);
        OK(round % 2 ? munmap((void *)target, PAGE) : mprotect((void *)target, PAGE, PROT_READ));

        long last = *alias;

        thread_join(&writer);
        CHECK_EQ(*alias, last);
    }
}

enum {
    RACED_PAGES = 500
};
static atomic_int (*raced)[PAGE / sizeof(int)];

static void touch_every_page(void)
{
    for (int i = 0; i < RACED_PAGES; i++)
        raced[i][0]++;
}

TEST(racing_first_touches_and_copies_lose_no_write)
{
    struct thread threads[3];

    raced = (void *)map_private(RACED_PAGES * PAGE);
    for (int round = 0; round < 2; round++) {
        spawn(sleep_forever);
        for (size_t i = 0; i < COUNT(threads); i++)
            thread_start(&threads[i], touch_every_page);
        for (size_t i = 0; i < COUNT(threads); i++)
            thread_join(&threads[i]);
    }
    for (int i = 0; i < RACED_PAGES; i++)
        CHECK_EQ(raced[i][0], 2 * COUNT(threads));
}

TEST(membarrier_needs_registration)
{
    CHECK(OK(syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0)) &
          MEMBARRIER_CMD_PRIVATE_EXPEDITED);
    CHECK_ERRNO(syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0), EPERM);
    OK(syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0));
    OK(syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0));
}
