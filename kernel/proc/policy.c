/* The calls that set and read how a task is scheduled. */
#include "kernel/futex/futex.h"
#include "kernel/task/syscall.h"

#include <linux/membarrier.h>
#include <linux/sched.h>
#include <linux/sched/types.h>

#define MAX_PRIORITY 99
#define MIN_NICE (-20)
#define MAX_NICE 19
/* getpriority and RLIMIT_NICE count upward from 1. */
#define NICE_TO_RANK(nice) (20 - (nice))

static struct task *find_target(int tid)
{
    struct task *task = tid ? task_find(tid) : current;

    return task ? task : error_pointer(tid < 0 ? -EINVAL : -ESRCH);
}

static bool may_change(const struct task *task)
{
    u32 uid = current->cred->user.effective;

    return uid == task->cred->user.real || uid == task->cred->user.effective ||
           capable(CAP_SYS_NICE);
}

static bool may_have_nice(const struct task *task, int nice)
{
    return nice >= task->sched.nice || capable(CAP_SYS_NICE) ||
           NICE_TO_RANK(nice) <= task->process->limits[RLIMIT_NICE].rlim_cur;
}

SYSCALL(sched_get_priority_max, int, policy)
{
    if (policy == SCHED_FIFO || policy == SCHED_RR)
        return MAX_PRIORITY;
    return policy == SCHED_NORMAL || policy == SCHED_BATCH || policy == SCHED_IDLE ? 0 : -EINVAL;
}

SYSCALL(sched_get_priority_min, int, policy)
{
    return MIN(sys_sched_get_priority_max(policy), 1);
}

static long set_policy(struct task *task, int policy, int priority, bool reset_on_fork)
{
    struct sched_state *sched = &task->sched;
    u64 limit = task->process->limits[RLIMIT_RTPRIO].rlim_cur;

    if (priority < 0 || priority < sys_sched_get_priority_min(policy) ||
        priority > sys_sched_get_priority_max(policy))
        return -EINVAL;
    if (!capable(CAP_SYS_NICE) &&
        (!may_change(task) || (priority && policy != sched->policy && !limit) ||
         (priority > sched->priority && priority > limit) ||
         (sched->reset_on_fork && !reset_on_fork)))
        return -EPERM;
    sched->policy = policy;
    sched->priority = priority;
    sched->reset_on_fork = reset_on_fork;
    futex_update_priority(task);
    return 0;
}

SYSCALL(sched_setscheduler, int, tid, int, policy, const int *, user_priority)
{
    struct task *task = find_target(tid);
    int priority;

    if (!user_priority || policy < 0)
        return -EINVAL;
    if (get_user(&priority, user_priority))
        return -EFAULT;
    if (pointer_error(task))
        return pointer_error(task);
    return set_policy(task, policy & ~SCHED_RESET_ON_FORK, priority, policy & SCHED_RESET_ON_FORK);
}

SYSCALL(sched_getscheduler, int, tid)
{
    const struct task *task = find_target(tid);

    if (pointer_error(task))
        return pointer_error(task);
    return task->sched.policy | (task->sched.reset_on_fork ? SCHED_RESET_ON_FORK : 0);
}

SYSCALL(sched_setparam, int, tid, const int *, priority)
{
    long policy = priority ? sys_sched_getscheduler(tid) : -EINVAL;

    return policy < 0 ? policy : sys_sched_setscheduler(tid, (int)policy, priority);
}

SYSCALL(sched_getparam, int, tid, int *, priority)
{
    const struct task *task = priority ? find_target(tid) : error_pointer(-EINVAL);

    return pointer_error(task) ? pointer_error(task) : put_user(priority, task->sched.priority);
}

SYSCALL_LIMIT(sched_setattr, "no SCHED_DEADLINE or utilization hints");
SYSCALL(sched_setattr, int, tid, const struct sched_attr *, user, unsigned, flags)
{
    struct task *task = find_target(tid);
    struct sched_attr attributes;
    u32 size;

    if (!user || flags)
        return -EINVAL;
    long error = get_user(&size, &user->size);

    if (!error)
        error = size && size < SCHED_ATTR_SIZE_VER0
                    ? -E2BIG
                    : struct_from_user(&attributes, sizeof attributes, user,
                                       MAX(size, SCHED_ATTR_SIZE_VER0));
    if (error || pointer_error(task))
        return error ? error : pointer_error(task);
    int nice = MIN(MAX(attributes.sched_nice, MIN_NICE), MAX_NICE);

    if (attributes.sched_flags & ~SCHED_FLAG_RESET_ON_FORK)
        return -EINVAL;
    if (!attributes.sched_priority && !may_have_nice(task, nice))
        return -EPERM;
    error = set_policy(task, (int)attributes.sched_policy, (int)attributes.sched_priority,
                       attributes.sched_flags);
    if (!error && !attributes.sched_priority)
        task->sched.nice = nice;
    return error;
}

SYSCALL(sched_getattr, int, tid, struct sched_attr *, user, unsigned, size, unsigned, flags)
{
    const struct task *task = find_target(tid);

    if (!user || flags || size < SCHED_ATTR_SIZE_VER0 || size > PAGE_SIZE)
        return -EINVAL;
    if (pointer_error(task))
        return pointer_error(task);
    struct sched_attr attributes = {
        .size = MIN(size, sizeof attributes),
        .sched_policy = task->sched.policy,
        .sched_flags = task->sched.reset_on_fork ? SCHED_FLAG_RESET_ON_FORK : 0,
        .sched_nice = task->sched.priority ? 0 : task->sched.nice,
        .sched_priority = task->sched.priority,
    };

    return copy_to_user(user, &attributes, attributes.size);
}

SYSCALL(sched_rr_get_interval, int, tid, struct timespec *, interval)
{
    const struct task *task = find_target(tid);

    if (pointer_error(task))
        return pointer_error(task);
    return put_user(interval, timespec_from_ns(sched_slice(task) % TIME_MAX));
}

SYSCALL(sched_yield, void)
{
    sched_yield_cpu();
    return 0;
}

SYSCALL(sched_setaffinity, int, tid, unsigned, size, const u64 *, user_mask)
{
    struct task *task = find_target(tid);
    u64 mask = 0;

    if (copy_from_user(&mask, user_mask, MIN(size, sizeof mask)))
        return -EFAULT;
    if (pointer_error(task))
        return -ESRCH;
    if (!may_change(task))
        return -EPERM;
    if (!(mask & all_cpus()))
        return -EINVAL;
    sched_set_affinity(task, mask & all_cpus());
    return 0;
}

SYSCALL(sched_getaffinity, int, tid, unsigned, size, u64 *, mask)
{
    const struct task *task = find_target(tid);

    if (!size || size % sizeof *mask)
        return -EINVAL;
    if (pointer_error(task))
        return -ESRCH;
    return put_user(mask, task->sched.affinity) ? -EFAULT : (long)sizeof *mask;
}

SYSCALL(getcpu, unsigned *, cpu, unsigned *, node)
{
    return (cpu && put_user(cpu, this_cpu()->id)) || (node && put_user(node, 0)) ? -EFAULT : 0;
}

/* Applies `action` to each task that `which` and `who` name. Gives the first error, or the most. */
static long for_each_named(int which, int who, long (*action)(struct task *, int), int argument)
{
    const struct pid *group = who ? pid_find(who) : current->process->group;
    u32 uid = who ? (u32)who : current->cred->user.real;
    long result = 0;
    bool found = false;

    if (which == PRIO_PROCESS)
        return pointer_error(find_target(who)) ? -ESRCH : action(find_target(who), argument);
    if (which != PRIO_PGRP && which != PRIO_USER)
        return -EINVAL;
    FOR_EACH_PROCESS(process) {
        FOR_EACH_THREAD(task, process) {
            if (!task->space ||
                (which == PRIO_PGRP ? process->group != group : task->cred->user.real != uid))
                continue;
            long outcome = action(task, argument);

            if (result >= 0)
                result = outcome < 0 ? outcome : MAX(result, outcome);
            found = true;
        }
    }
    return found ? result : -ESRCH;
}

static long set_nice(struct task *task, int nice)
{
    if (!may_change(task))
        return -EPERM;
    if (!may_have_nice(task, nice))
        return -EACCES;
    task->sched.nice = nice;
    return 0;
}

static long get_rank(struct task *task, int unused)
{
    return NICE_TO_RANK(task->sched.nice);
}

SYSCALL(setpriority, int, which, int, who, int, nice)
{
    return for_each_named(which, who, set_nice, MIN(MAX(nice, MIN_NICE), MAX_NICE));
}

SYSCALL(getpriority, int, which, int, who)
{
    return for_each_named(which, who, get_rank, 0);
}

SYSCALL(membarrier, int, command, unsigned, flags)
{
    const int private =
        MEMBARRIER_CMD_PRIVATE_EXPEDITED | MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE;
    const int barriers = private | MEMBARRIER_CMD_GLOBAL | MEMBARRIER_CMD_GLOBAL_EXPEDITED;
    /* The command that registers for a barrier is the bit after it. */
    const int registrations = (private | MEMBARRIER_CMD_GLOBAL_EXPEDITED) << 1;

    if (flags || command & (command - 1) || command & ~(barriers | registrations))
        return -EINVAL;
    if (command == MEMBARRIER_CMD_QUERY)
        return barriers | registrations;
    if (command & registrations)
        current->process->memory_barriers |= command >> 1;
    else if (command & private & ~current->process->memory_barriers)
        return -EPERM;
    else
        cpu_fence_others();
    return 0;
}
