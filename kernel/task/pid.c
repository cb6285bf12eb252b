/* IDs, and the process groups and sessions that they name. */
#include "kernel/lib/radix.h"
#include "kernel/task/syscall.h"

/* After wrapping around, as on Linux. */
#define FIRST_REUSED 300

struct process *init_process;
struct task_totals task_totals;
static struct radix pids;

struct pid *pid_alloc(void)
{
    struct pid *pid = kzalloc(sizeof *pid);
    int number = task_totals.last_pid;

    if (!pid)
        return NULL;
    for (int tries = 0; tries < PID_LIMIT && !pid->number; tries++) {
        number = number + 1 < PID_LIMIT ? number + 1 : FIRST_REUSED;
        if (!radix_get(&pids, number))
            pid->number = number;
    }
    if (!pid->number || radix_set(&pids, number, pid)) {
        kfree(pid);
        return NULL;
    }
    task_totals.last_pid = number;
    return pid_get(pid);
}

void pid_put(struct pid *pid)
{
    if (--pid->references)
        return;
    radix_remove(&pids, pid->number);
    kfree(pid);
}

struct pid *pid_find(int number)
{
    return radix_get(&pids, (unsigned)number);
}

struct task *task_find(int tid)
{
    const struct pid *pid = pid_find(tid);

    return pid ? pid->task : NULL;
}

struct process *process_find(int number)
{
    const struct pid *pid = pid_find(number);

    return pid ? pid->process : NULL;
}

struct process *process_after(int number)
{
    const struct pid *pid;

    for (u64 index = (u64)number + 1; (pid = radix_next(&pids, &index)); index++)
        if (pid->process)
            return pid->process;
    return NULL;
}

struct task *process_live_thread(struct process *process)
{
    return process->thread_count ? TAILQ_FIRST(&process->threads) : process->leader;
}

void process_join_group(struct process *process, struct pid *group)
{
    pid_get(group);
    if (process->group) {
        LIST_REMOVE(process, group_link);
        pid_put(process->group);
    }
    process->group = group;
    LIST_INSERT_HEAD(&group->group, process, group_link);
}

bool group_is_orphaned(const struct pid *group)
{
    const struct process *member;

    LIST_FOREACH(member, &group->group, group_link) {
        const struct process *parent = member->parent;
        /* Process 1 stands for the caller's shell only to the programs that it started. */
        bool tended = parent && (parent != init_process || member->launch_id >= 0);

        if (!member->zombie && tended && parent->group != group &&
            parent->session == member->session)
            return false;
    }
    return true;
}

long process_start_session(void)
{
    struct process *process = current->process;

    if (!LIST_EMPTY(&process->pid->group) || process->session == process->pid)
        return -EPERM;
    pid_put(process->session);
    process->session = pid_get(process->pid);
    process->detached_from_terminal = false;
    process_join_group(process, process->pid);
    return process->id;
}

SYSCALL(setsid, void)
{
    return process_start_session();
}

SYSCALL(setpgid, int, pid, int, group_id)
{
    struct process *caller = current->process, *process = pid ? process_find(pid) : caller;

    if (group_id < 0 || (!group_id && pid < 0) || (!process && task_find(pid)))
        return -EINVAL;
    if (!process || (process != caller && process->parent != caller))
        return -ESRCH;
    if (process->session != caller->session)
        return -EPERM;
    if (process != caller && process->has_executed)
        return -EACCES;
    struct pid *group = group_id ? pid_find(group_id) : process->pid;
    const struct process *member = group ? LIST_FIRST(&group->group) : NULL;

    if (!group || process->session == process->pid ||
        (group != process->pid && (!member || member->session != caller->session)))
        return -EPERM;
    process_join_group(process, group);
    return 0;
}

SYSCALL(getpgid, int, pid)
{
    const struct task *task = pid ? task_find(pid) : current;

    return task ? task->process->group->number : -ESRCH;
}

SYSCALL(getpgrp, void)
{
    return sys_getpgid(0);
}

SYSCALL(getsid, int, pid)
{
    const struct task *task = pid ? task_find(pid) : current;

    return task ? task->process->session->number : -ESRCH;
}

SYSCALL_UNLOCKED(getpid, void)
{
    return current->process->id;
}

SYSCALL_UNLOCKED(getppid, void)
{
    return current->process->parent_id;
}

SYSCALL_UNLOCKED(gettid, void)
{
    return current->pid->number;
}

SYSCALL_UNLOCKED(set_tid_address, int *, address)
{
    current->clear_tid = address;
    return current->pid->number;
}
