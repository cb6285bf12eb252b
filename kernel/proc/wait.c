/* Waiting for children. */
#include "kernel/fs/file.h"
#include "kernel/proc/lifecycle.h"
#include "kernel/signal/signal.h"
#include "kernel/task/syscall.h"

#include <linux/wait.h>

#define COMMON_OPTIONS (WNOHANG | WSTOPPED | WCONTINUED | __WNOTHREAD | __WCLONE | __WALL)

struct wait {
    int type; /* P_ALL, P_PID or P_PGID. */
    int id;
    unsigned options;

    struct process *child; /* NULL if there is nothing to report. */
    siginfo_t info;
    int status;
    struct usage usage;
};

static bool is_awaited(const struct wait *wait, const struct process *child)
{
    if ((wait->type == P_PID && child->id != wait->id) ||
        (wait->type == P_PGID && child->group->number != wait->id))
        return false;
    return wait->options & __WALL ||
           (child->exit_signal != SIGCHLD) == !!(wait->options & __WCLONE);
}

static bool has_wanted_change(const struct wait *wait, const struct process *child)
{
    if (child->zombie)
        return wait->options & WEXITED;
    return child->unreported_status &&
           wait->options & (child->unreported_status == STATUS_CONTINUED ? WCONTINUED : WSTOPPED);
}

static bool may_yet_change(const struct wait *wait, const struct process *child)
{
    return is_awaited(wait, child) && !child->zombie;
}

/* A child to report, NULL if there may be one later, or -ECHILD. */
static struct process *find_child(const struct wait *wait)
{
    struct process *self = current->process, *child;

    if (wait->type == P_PID) {
        child = process_find(wait->id);
        if (!child || child->parent != self || !is_awaited(wait, child))
            return error_pointer(-ECHILD);
        if (has_wanted_change(wait, child))
            return child;
        return child->zombie ? error_pointer(-ECHILD) : NULL;
    }
    TAILQ_FOREACH(child, &self->changed_children, changed_link)
        if (is_awaited(wait, child) && has_wanted_change(wait, child))
            return child;
    TAILQ_FOREACH(child, &self->children, sibling_link)
        if (may_yet_change(wait, child))
            return NULL;
    return error_pointer(-ECHILD);
}

/* Gives the child's ID, 0 under WNOHANG, or an error. The caller owes finish_wait. */
static long wait_for_child(struct wait *wait)
{
    struct process *self = current->process, *child;

    while (!(child = find_child(wait))) {
        int error = wait->options & WNOHANG ? 0 : wait_on(&self->child_changes, NO_DEADLINE);

        if (error || wait->options & WNOHANG)
            return error;
    }
    if (pointer_error(child))
        return pointer_error(child);
    wait->child = child;
    wait->status = child->zombie ? child->exit_status : child->unreported_status;
    wait->info = process_status_info(child, wait->status);
    wait->usage = process_usage(child);
    usage_add(&wait->usage, &child->reaped_children);
    return child->id;
}

/* Uses up the child's change, unless a copy lacked memory and the call is to be made again. */
static long finish_wait(const struct wait *wait, long result)
{
    struct process *child = wait->child;

    if (!child || wait->options & WNOWAIT || (result == -EFAULT && current->copy_lacked_memory))
        return result;
    child->unreported_status = 0;
    process_unlist_changed(child);
    if (child->zombie) {
        usage_add(&current->process->reaped_children, &wait->usage);
        process_reap(child);
    }
    return result;
}

SYSCALL(wait4, int, pid, int *, status, unsigned, options, struct rusage *, usage)
{
    struct wait wait = {
        .type = pid > 0     ? P_PID
                : pid == -1 ? P_ALL
                            : P_PGID,
        .id = pid > 0 ? pid
              : pid   ? -pid
                      : current->process->group->number,
        .options = options | WEXITED,
    };

    if (options & ~COMMON_OPTIONS)
        return -EINVAL;
    long result = pid == INT32_MIN ? -ESRCH : wait_for_child(&wait);

    if (result > 0 && ((status && put_user(status, wait.status)) ||
                       (usage && put_user(usage, usage_to_rusage(&wait.usage)))))
        result = -EFAULT;
    return finish_wait(&wait, result);
}

SYSCALL(waitid, int, type, int, id, siginfo_t *, info, unsigned, options, struct rusage *, usage)
{
    struct wait wait = {.type = type, .id = id, .options = options};
    unsigned file_flags = 0;

    if (options & ~(COMMON_OPTIONS | WEXITED | WNOWAIT) ||
        !(options & (WEXITED | WSTOPPED | WCONTINUED)) || (unsigned)type > P_PIDFD ||
        (type != P_ALL && id < (type == P_PID)))
        return -EINVAL;
    if (type == P_PIDFD) {
        const struct pid *pid = pidfd_resolve(id, &file_flags);

        if (pointer_error(pid))
            return pointer_error(pid);
        wait = (struct wait){P_PID, pid->number,
                             .options = options | (file_flags & O_NONBLOCK ? WNOHANG : 0)};
    } else if (type == P_PGID && !id) {
        wait.id = current->process->group->number;
    }
    long result = wait_for_child(&wait);

    if (!result && !(options & WNOHANG))
        return -EAGAIN;
    if (result > 0 && usage && put_user(usage, usage_to_rusage(&wait.usage)))
        result = -EFAULT;
    if (result >= 0)
        result = info ? put_user(info, wait.info) : 0;
    return finish_wait(&wait, result);
}
