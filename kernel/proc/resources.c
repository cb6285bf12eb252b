/* What processes may use, and what they have used. */
#include "kernel/fs/vfs.h"
#include "kernel/mm/space.h"
#include "kernel/proc/lifecycle.h"
#include "kernel/task/syscall.h"
#include "kernel/time/process_timers.h"

#include <linux/times.h>

void limits_set_defaults(struct rlimit *limits)
{
    for (int resource = 0; resource < RLIM_NLIMITS; resource++)
        limits[resource] = (struct rlimit){RLIM_INFINITY, RLIM_INFINITY};
    limits[RLIMIT_STACK].rlim_cur = _STK_LIM;
    limits[RLIMIT_CORE].rlim_cur = 0;
    limits[RLIMIT_NOFILE] = (struct rlimit){1024, MAX_DESCRIPTORS};
    limits[RLIMIT_MEMLOCK] = (struct rlimit){MLOCK_LIMIT, MLOCK_LIMIT};
    limits[RLIMIT_MSGQUEUE] = (struct rlimit){819200, 819200};
    limits[RLIMIT_NICE] = limits[RLIMIT_RTPRIO] = (struct rlimit){0, 0};
    limits[RLIMIT_NPROC] = limits[RLIMIT_SIGPENDING] =
        (struct rlimit){task_totals.limit, task_totals.limit};
}

static bool may_limit(const struct task *task)
{
    const struct cred *own = current->cred, *other = task->cred;

    return task->process == current->process || capable(CAP_SYS_RESOURCE) ||
           (ids_all_are(&other->user, own->user.real) &&
            ids_all_are(&other->group, own->group.real));
}

SYSCALL(prlimit64, int, pid, unsigned, resource, const struct rlimit *, user_new, struct rlimit *,
        user_old)
{
    const struct task *task = pid ? task_find(pid) : current;
    struct rlimit wanted;

    if (user_new && get_user(&wanted, user_new))
        return -EFAULT;
    if (!task || !may_limit(task))
        return task ? -EPERM : -ESRCH;
    if (resource >= RLIM_NLIMITS || (user_new && wanted.rlim_cur > wanted.rlim_max))
        return -EINVAL;
    struct process *process = task->process;
    struct rlimit old = process->limits[resource];

    if (user_new) {
        if ((wanted.rlim_max > old.rlim_max && !capable(CAP_SYS_RESOURCE)) ||
            (resource == RLIMIT_NOFILE && wanted.rlim_max > MAX_DESCRIPTORS))
            return -EPERM;
        process->limits[resource] = wanted;
        if (resource == RLIMIT_CPU && !process->zombie && timers_apply_cpu_limit(process)) {
            process->limits[resource] = old;
            return -ENOMEM;
        }
    }
    return user_old ? put_user(user_old, old) : 0;
}

SYSCALL(getrlimit, unsigned, resource, struct rlimit *, limit)
{
    return limit ? sys_prlimit64(0, resource, NULL, limit) : -EFAULT;
}

SYSCALL(setrlimit, unsigned, resource, const struct rlimit *, limit)
{
    return limit ? sys_prlimit64(0, resource, limit, NULL) : -EFAULT;
}

struct rusage usage_to_rusage(const struct usage *usage)
{
    struct timeval user = timeval_from_ns(usage->user_ns),
                   system = timeval_from_ns(usage->system_ns);

    return (struct rusage){
        .ru_utime = {user.tv_sec, user.tv_usec},
        .ru_stime = {system.tv_sec, system.tv_usec},
        .ru_maxrss = (long)(usage->peak_resident_pages * (PAGE_SIZE / 1024)),
        .ru_minflt = (long)usage->faults,
        .ru_nvcsw = (long)usage->voluntary_switches,
        .ru_nivcsw = (long)usage->forced_switches,
    };
}

SYSCALL(getrusage, int, who, struct rusage *, user)
{
    struct usage usage = current->process->reaped_children;

    if (who == RUSAGE_SELF)
        usage = process_usage(current->process);
    else if (who == RUSAGE_THREAD)
        usage = task_usage(current);
    else if (who != RUSAGE_CHILDREN)
        return -EINVAL;
    return put_user(user, usage_to_rusage(&usage));
}

SYSCALL(times, struct tms *, user)
{
    struct usage own = process_usage(current->process),
                 children = current->process->reaped_children;
    struct tms times = {(long)(own.user_ns / NS_PER_TICK), (long)(own.system_ns / NS_PER_TICK),
                        (long)(children.user_ns / NS_PER_TICK),
                        (long)(children.system_ns / NS_PER_TICK)};

    return user && put_user(user, times) ? -EFAULT : (long)(clock_monotonic() / NS_PER_TICK);
}
