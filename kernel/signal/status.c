/* Killing a process, and telling its parent that its status has changed. */
#include "kernel/signal/signal.h"

static void kill_threads(struct process *process, const struct task *spared)
{
    FOR_EACH_THREAD(task, process) {
        if (task != spared) {
            task->signals.queue.pending |= SIGNAL_BIT(SIGKILL);
            signal_interrupt(task);
        }
    }
}

void process_kill(struct process *process, int status)
{
    if (process->exiting)
        return;
    process->exiting = true;
    process->exit_status = status;
    process->signals.stop_signal = 0;
    process->stopped = false;
    process->unreported_status = 0;
    kill_threads(process, NULL);
}

void process_kill_other_threads(void)
{
    kill_threads(current->process, current);
}

siginfo_t process_status_info(struct process *child, int status)
{
    struct usage usage = process_usage(child);
    siginfo_t info = signal_from_kernel(SIGCHLD);

    info.si_code = CLD_KILLED;
    info.si_pid = child->id;
    info.si_uid = child->leader->cred->user.real;
    info.si_utime = (long)(usage.user_ns / NS_PER_TICK);
    info.si_stime = (long)(usage.system_ns / NS_PER_TICK);
    info.si_status = status;
    if (status == STATUS_CONTINUED) {
        info.si_code = CLD_CONTINUED;
        info.si_status = SIGCONT;
    } else if (status == STATUS_STOPPED(status >> 8) || status == STATUS_EXITED(status >> 8)) {
        info.si_code = status == STATUS_EXITED(status >> 8) ? CLD_EXITED : CLD_STOPPED;
        info.si_status = status >> 8;
    }
    return info;
}

void process_list_changed(struct process *child)
{
    if (!child->is_listed_changed)
        TAILQ_INSERT_TAIL(&child->parent->changed_children, child, changed_link);
    child->is_listed_changed = true;
    waitqueue_wake(&child->parent->child_changes, 0);
}

void process_unlist_changed(struct process *child)
{
    if (child->is_listed_changed)
        TAILQ_REMOVE(&child->parent->changed_children, child, changed_link);
    child->is_listed_changed = false;
}

void process_report_change(struct process *process, int status)
{
    const struct signal_action *action = &process->parent->signals.actions->of[SIGCHLD];
    siginfo_t info = process_status_info(process, status);

    process->unreported_status = status;
    process_list_changed(process);
    if (action->handler != (u64)SIG_IGN && !(action->flags & SA_NOCLDSTOP))
        signal_process(process->parent, &info);
}
