/* Signal-driven I/O. A file with O_ASYNC waits on its own poll queues, so no driver need know. */
#include "kernel/fs/internal.h"

#include "kernel/base/user.h"
#include "kernel/signal/signal.h"

#define MAX_QUEUES 2
#define MAX_SIGNAL 64

struct owner_waiter {
    struct waiter waiter;
    struct file *file;
};

struct file_owner {
    struct pid *pid; /* Or NULL. */
    int type;        /* F_OWNER_ */
    int signal;      /* 0 for a plain SIGIO. */
    struct cred *cred;
    int fd;
    struct poller poller;
    struct owner_waiter waiters[MAX_QUEUES];
};

static bool may_signal(const struct file_owner *owner, const struct task *target)
{
    const struct ids *from = &owner->cred->user, *to = &target->cred->user;

    return !from->effective || from->effective == to->saved || from->effective == to->real ||
           from->real == to->saved || from->real == to->real;
}

static void signal_owner(const struct file_owner *owner, const siginfo_t *info)
{
    struct pid *pid = owner->pid;
    struct process *member;

    if (owner->type == F_OWNER_TID && pid->task && may_signal(owner, pid->task))
        signal_task(pid->task, info);
    if (owner->type == F_OWNER_PID && pid->process && may_signal(owner, pid->process->leader))
        signal_process(pid->process, info);
    if (owner->type != F_OWNER_PGRP)
        return;
    LIST_FOREACH(member, &pid->group, group_link) {
        if (may_signal(owner, member->leader))
            signal_process(member, info);
    }
}

void file_signal_owner(struct file *file, int number)
{
    siginfo_t info = signal_from_kernel(number);

    if (file->owner && file->owner->pid)
        signal_owner(file->owner, &info);
}

static bool on_ready(struct waiter *waiter, u32 events)
{
    const struct file *file = CONTAINER_OF(waiter, struct owner_waiter, waiter)->file;
    const struct file_owner *owner = file->owner;
    siginfo_t info = signal_from_kernel(owner->signal ? owner->signal : SIGIO);
    u32 wanted = POLLHUP | POLLERR | (file->readable ? POLLIN : 0) | (file->writable ? POLLOUT : 0);

    if (!owner->pid || (events && !(events & wanted)))
        return false;
    if (owner->signal) {
        bool output = (events & (POLLIN | POLLOUT)) == POLLOUT;

        info.si_code = output ? POLL_OUT : POLL_IN;
        info.si_band = output ? POLL_WRITABLE | POLLWRBAND : POLL_READABLE;
        info.si_fd = owner->fd;
    }
    signal_owner(owner, &info);
    return false;
}

static void add_queue(struct poller *poller, struct waitqueue *queue)
{
    struct owner_waiter *waiters = CONTAINER_OF(poller, struct file_owner, poller)->waiters;

    waitqueue_add(queue, &waiters[waiters[0].waiter.queue ? 1 : 0].waiter, false);
}

static struct file_owner *owner_of(struct file *file)
{
    if (!file->owner && (file->owner = kzalloc(sizeof(*file->owner)))) {
        file->owner->poller.add = add_queue;
        for (int i = 0; i < MAX_QUEUES; i++)
            file->owner->waiters[i] = (struct owner_waiter){.waiter.wake = on_ready, .file = file};
    }
    return file->owner;
}

static void stop_waiting(struct file_owner *owner)
{
    for (int i = 0; i < MAX_QUEUES; i++)
        waiter_remove(&owner->waiters[i].waiter);
}

/* As on Linux. A signalfd, or an epoll set that holds one, would answer each signal with another.
 */
static bool can_signal(const struct file *file)
{
    u32 mode = file->inode->mode;

    return file->ops->poll &&
           (S_ISFIFO(mode) || S_ISSOCK(mode) || S_ISCHR(mode) || file_is_inotify(file));
}

int file_set_async(struct file *file, int fd, bool on)
{
    if (on == !!(file->flags & FASYNC))
        return 0;
    if (!can_signal(file))
        return -ENOTTY;
    struct file_owner *owner = owner_of(file);

    if (!owner)
        return -ENOMEM;
    stop_waiting(owner);
    owner->fd = fd;
    if (on)
        file->ops->poll(file, &owner->poller);
    file->flags = on ? file->flags | FASYNC : file->flags & ~FASYNC;
    return 0;
}

static void forget_target(struct file_owner *owner)
{
    if (owner->pid) {
        pid_put(owner->pid);
        cred_put(owner->cred);
    }
    owner->pid = NULL;
}

void file_owner_release(struct file *file)
{
    stop_waiting(file->owner);
    forget_target(file->owner);
    kfree(file->owner);
    file->owner = NULL;
}

static int set_target(struct file_owner *owner, struct f_owner_ex target)
{
    struct pid *pid = target.pid > 0 ? pid_find(target.pid) : NULL;

    if ((unsigned)target.type > F_OWNER_PGRP)
        return -EINVAL;
    if (target.pid && !pid)
        return -ESRCH;
    if (pid)
        pid_get(pid);
    forget_target(owner);
    owner->type = target.type;
    owner->pid = pid;
    owner->cred = pid ? cred_get(current->cred) : NULL;
    return 0;
}

long file_owner_control(struct file *file, int command, unsigned long argument)
{
    struct file_owner *owner = owner_of(file);
    int number = (int)argument;

    if (!owner)
        return -ENOMEM;
    struct f_owner_ex target = {owner->type, owner->pid ? owner->pid->number : 0};

    switch (command) {
    case F_GETOWN:
        /* A group's negative ID is no error, and some would be taken for a restart. */
        syscall_finish(current->arch.registers);
        return target.type == F_OWNER_PGRP ? -target.pid : target.pid;
    case F_SETOWN:
        if (number == INT32_MIN)
            return -EINVAL;
        return set_target(owner, number < 0 ? (struct f_owner_ex){F_OWNER_PGRP, -number}
                                            : (struct f_owner_ex){F_OWNER_PID, number});
    case F_GETOWN_EX:
        return copy_to_user((void *)argument, &target, sizeof(target));
    case F_SETOWN_EX:
        return get_user(&target, (struct f_owner_ex *)argument) ? -EFAULT
                                                                : set_target(owner, target);
    case F_GETSIG:
        return owner->signal;
    default:
        if ((unsigned)number > MAX_SIGNAL)
            return -EINVAL;
        owner->signal = number;
        return 0;
    }
}
