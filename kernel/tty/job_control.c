/*
 * Controlling terminals and foreground groups. A session keeps hold of a terminal that has hung up,
 * though it no longer controls it, so that the leader's exit still reaches the foreground group.
 */
#include "kernel/base/user.h"
#include "kernel/signal/signal.h"
#include "kernel/tty/terminal.h"

struct tty *controlling_terminal(const struct process *process)
{
    struct tty *tty = process->session ? process->session->terminal : NULL;

    return tty && !tty->hung_up && !process->detached_from_terminal ? tty : NULL;
}

static bool is_controlling(const struct tty *tty)
{
    return controlling_terminal(current->process) == tty;
}

static bool leads_session(const struct process *process)
{
    return process->pid == process->session;
}

static void leave_session(struct tty *tty)
{
    tty->session->terminal = NULL;
    pid_put(tty->session);
    pid_put(tty->foreground);
    tty->session = tty->foreground = NULL;
    tty_put(tty);
}

static void take_control(struct tty *tty)
{
    struct process *process = current->process;

    if (process->session->terminal)
        leave_session(process->session->terminal);
    tty->references++;
    tty->session = pid_get(process->session);
    tty->foreground = pid_get(process->group);
    process->session->terminal = tty;
    process->detached_from_terminal = false;
}

void tty_offer(struct tty *tty)
{
    if (!tty->session && leads_session(current->process) && !controlling_terminal(current->process))
        take_control(tty);
}

void tty_adopt(struct file *file)
{
    struct tty *tty = tty_of(file);

    if (tty && !tty->session &&
        (!controlling_terminal(current->process) || (file->readable && file->writable)))
        take_control(tty);
}

struct pid *tty_foreground_group(struct pid *session)
{
    return session->terminal && !session->terminal->hung_up ? session->terminal->foreground : NULL;
}

u32 tty_device_of(const struct process *process)
{
    const struct tty *tty = controlling_terminal(process);

    return tty ? tty->device : 0;
}

void tty_signal_foreground(struct tty *tty, int signal)
{
    if (tty->foreground && !tty->hung_up)
        signal_group(tty->foreground, signal);
}

static void disown(struct tty *tty, bool wake_stopped)
{
    signal_group(tty->foreground, SIGHUP);
    if (wake_stopped)
        signal_group(tty->foreground, SIGCONT);
    leave_session(tty);
}

void tty_session_ended(struct pid *session)
{
    if (session->terminal)
        disown(session->terminal, session->terminal->hung_up);
}

void tty_hang_up(struct tty *tty)
{
    struct process *leader = tty->session ? tty->session->process : NULL;

    tty->hung_up = true;
    if (!leader)
        return;
    siginfo_t info = signal_from_kernel(SIGHUP);

    signal_process(leader, &info);
    info = signal_from_kernel(SIGCONT);
    signal_process(leader, &info);
}

int tty_check_background(struct tty *tty, int signal)
{
    struct pid *group = current->process->group;

    if (tty->foreground == group || !is_controlling(tty))
        return 0;
    if (signal_is_blocked_or_ignored(signal))
        return signal == SIGTTIN ? -EIO : 0;
    if (group_is_orphaned(group))
        return -EIO;
    signal_group(group, signal);
    return -ERESTARTSYS;
}

static int set_foreground(struct tty *tty, const int *user)
{
    int number;
    int error = tty_check_background(tty, SIGTTOU);

    if (error)
        return error == -EIO ? -ENOTTY : error;
    if (get_user(&number, user))
        return -EFAULT;
    if (number < 0)
        return -EINVAL;
    if (!is_controlling(tty))
        return -ENOTTY;
    struct pid *group = pid_find(number);

    if (!group)
        return -ESRCH;
    const struct process *member =
        LIST_EMPTY(&group->group) ? group->process : LIST_FIRST(&group->group);

    if (!member || member->session != tty->session)
        return -EPERM;
    pid_get(group);
    pid_put(tty->foreground);
    tty->foreground = group;
    return 0;
}

static int claim(struct tty *tty, const struct file *file, bool steal)
{
    if (leads_session(current->process) && tty->session == current->process->session)
        return 0;
    if (!leads_session(current->process) || controlling_terminal(current->process))
        return -EPERM;
    if (tty->session && !steal)
        return -EPERM;
    if ((tty->session || !file->readable) && !capable(CAP_SYS_ADMIN))
        return -EPERM;
    if (tty->session)
        leave_session(tty);
    take_control(tty);
    return 0;
}

static int give_up(struct tty *tty)
{
    if (!is_controlling(tty))
        return -ENOTTY;
    if (leads_session(current->process))
        disown(tty, true);
    else
        current->process->detached_from_terminal = true;
    return 0;
}

long tty_job_ioctl(struct tty *tty, struct file *file, unsigned request, void *argument)
{
    bool may_ask = !tty_of(file) || is_controlling(tty);
    int *number = argument;

    switch (request) {
    case TIOCGPGRP:
        return may_ask ? put_user(number, tty->foreground ? tty->foreground->number : 0) : -ENOTTY;
    case TIOCGSID:
        return may_ask && tty->session ? put_user(number, tty->session->number) : -ENOTTY;
    case TIOCSPGRP:
        return set_foreground(tty, number);
    case TIOCSCTTY:
        return claim(tty, file, (int)(uintptr_t)argument == 1);
    case TIOCNOTTY:
        return give_up(tty);
    default:
        return -ENOTTY;
    }
}
