/* The end of tasks and processes, and telling their parents. */
#include "kernel/fs/process.h"
#include "kernel/futex/futex.h"
#include "kernel/ipc/semaphore.h"
#include "kernel/mm/space.h"
#include "kernel/proc/lifecycle.h"
#include "kernel/signal/signal.h"
#include "kernel/task/syscall.h"
#include "kernel/time/process_timers.h"
#include "kernel/tty/tty.h"

void task_release_resources(struct task *task)
{
    if (task->space)
        space_put(task->space);
    task->space = NULL;
    if (task->files)
        fd_table_put(task->files);
    task->files = NULL;
    if (task->fs)
        fs_context_put(task->fs);
    task->fs = NULL;
}

void task_leave_space(void)
{
    struct task *task = current;

    if (!task->space)
        return;
    task->usage.peak_resident_pages = task_usage(task).peak_resident_pages;
    futex_release_held();
    if (task->clear_tid && task->space->users > 1 && !put_user(task->clear_tid, 0))
        futex_wake_one((u32 *)task->clear_tid);
    task->clear_tid = NULL;
    if (task->vfork_parent) {
        task->vfork_parent->vfork_child = NULL;
        task_wake(task->vfork_parent);
        task->vfork_parent = NULL;
    }
}

void process_reap(struct process *process)
{
    struct task *leader = process->leader;

    process_unlist_changed(process);
    TAILQ_REMOVE(&process->parent->children, process, sibling_link);
    LIST_REMOVE(process, group_link);
    pid_put(process->group);
    pid_put(process->session);
    process->pid->process = NULL;
    process->pid->task = NULL;
    waitqueue_wake(&process->pid->exited, 0);
    pid_put(leader->pid);
    pid_put(process->pid);
    task_put(leader);
    signal_actions_put(process->signals.actions);
    /* An inherited signalfd in an epoll set can outlive the process. */
    while (waitqueue_active(&process->signals.arrivals))
        waiter_remove(TAILQ_FIRST(&process->signals.arrivals.waiters));
    kfree(process);
}

static void report_end(struct process *process)
{
    struct process *parent = process->parent;
    const struct signal_action *action = &parent->signals.actions->of[SIGCHLD];
    bool ignored = process->exit_signal == SIGCHLD && action->handler == (u64)SIG_IGN;
    siginfo_t info = process_status_info(process, process->exit_status);

    info.si_signo = process->exit_signal;
    process_list_changed(process);
    if (process->exit_signal && !ignored)
        signal_process(parent, &info);
    if (ignored || (process->exit_signal == SIGCHLD && action->flags & SA_NOCLDWAIT))
        process_reap(process);
}

/* A group that has lost its last tie to its session would otherwise stay stopped for ever. */
static void hang_up_if_orphaned(struct pid *group)
{
    const struct process *member;

    if (!group_is_orphaned(group))
        return;
    LIST_FOREACH(member, &group->group, group_link) {
        if (member->stopped) {
            signal_group(group, SIGHUP);
            signal_group(group, SIGCONT);
            return;
        }
    }
}

static bool ties_group(const struct process *parent, const struct process *child)
{
    return parent->group != child->group && parent->session == child->session;
}

static void give_away_children(struct process *process)
{
    struct process *heir = process->parent, *child;

    while (heir != init_process && !heir->subreaper)
        heir = heir->parent;
    while ((child = TAILQ_FIRST(&process->children))) {
        process_unlist_changed(child);
        TAILQ_REMOVE(&process->children, child, sibling_link);
        TAILQ_INSERT_TAIL(&heir->children, child, sibling_link);
        child->parent = heir;
        child->parent_id = heir->id;
        child->exit_signal = SIGCHLD;
        if (child->parent_death_signal) {
            siginfo_t info = signal_from_current(child->parent_death_signal, SI_USER);

            signal_process(child, &info);
        }
        if (ties_group(process, child))
            hang_up_if_orphaned(child->group);
        if (child->zombie)
            report_end(child);
        else if (child->unreported_status)
            process_list_changed(child);
    }
}

static void end_process(struct process *process, int status)
{
    process_kill(process, status);
    process->zombie = true;
    timers_free(process);
    signal_discard(process, &process->signals.queue, UINT64_MAX);
    semaphore_undo_exit(process);
    if (process->session == process->pid)
        tty_session_ended(process->session);
    give_away_children(process);
    if (ties_group(process->parent, process))
        hang_up_if_orphaned(process->group);
    waitqueue_wake(&process->pid->exited, 0);
    report_end(process);
}

void task_exit(int status)
{
    struct task *task = current;
    struct process *process = task->process;

    task_leave_space();
    task->exiting = true;
    task_release_resources(task);

    struct usage usage = task_usage(task);

    usage_add(&process->ended_threads, &usage);
    TAILQ_REMOVE(&process->threads, task, thread_link);
    process->thread_count--;
    signal_thread_exits();
    if (task != process->leader)
        task->pid->task = NULL;
    struct pid *own_pid = task != process->leader ? task->pid : NULL;

    if (!process->thread_count)
        end_process(process, status);
    else if (process->executing && process->thread_count == 1)
        task_wake(process->executing);
    if (own_pid)
        pid_put(own_pid);
    sched_exit(task_put);
}

SYSCALL(exit, int, code)
{
    task_exit(STATUS_EXITED(code));
}

SYSCALL(exit_group, int, code)
{
    /* A thread that execve is ending has no say in the process's fate. */
    if (!current->process->executing)
        process_kill(current->process, STATUS_EXITED(code));
    task_exit(0);
}
