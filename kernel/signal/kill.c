/* The calls that send signals. */
#include "kernel/signal/signal.h"
#include "kernel/task/syscall.h"

static bool signal_permitted(const struct task *target, int number)
{
    const struct ids *own = &current->cred->user, *other = &target->cred->user;

    return target->process == current->process || own->effective == other->real ||
           own->effective == other->saved || own->real == other->real ||
           own->real == other->saved || capable(CAP_KILL) ||
           (number == SIGCONT && target->process->session == current->process->session);
}

long signal_from_program(struct task *target, bool whole_process, int number,
                         const siginfo_t *user_info)
{
    siginfo_t info = signal_from_current(number, whole_process ? SI_USER : SI_TKILL);

    if (user_info) {
        if (get_user(&info, user_info))
            return -EFAULT;
        /* Only to itself may a program pose as the kernel, or as kill. */
        if ((info.si_code >= 0 || info.si_code == SI_TKILL) && target != current)
            return -EPERM;
        info.si_signo = number;
    }
    if (!target)
        return -ESRCH;
    if ((unsigned)number > SIGNAL_COUNT)
        return -EINVAL;
    if (!signal_permitted(target, number))
        return -EPERM;
    if (!number)
        return 0;
    return whole_process ? signal_process(target->process, &info) : signal_task(target, &info);
}

/* It counts as done if any process got the signal. */
static long add_outcome(long so_far, struct process *process, int number)
{
    long outcome = signal_from_program(process_live_thread(process), true, number, NULL);

    return so_far ? outcome : 0;
}

SYSCALL(kill, int, pid, int, number)
{
    const struct pid *group = pid ? pid_find(-pid) : current->process->group;
    struct process *member;
    long result = -ESRCH;

    if (pid > 0)
        return signal_from_program(task_find(pid), true, number, NULL);
    if (pid == -1) {
        FOR_EACH_PROCESS(process)
            if (process != init_process && process != current->process)
                result = add_outcome(result, process, number);
        /* Linux asks only that there was a process to try. */
        result = result == -EPERM ? 0 : result;
    } else if (group) {
        LIST_FOREACH(member, &group->group, group_link)
            result = add_outcome(result, member, number);
    }
    return result;
}

SYSCALL(rt_sigqueueinfo, int, pid, int, number, const siginfo_t *, info)
{
    return info ? signal_from_program(task_find(pid), true, number, info) : -EFAULT;
}

static long signal_thread(int pid, int tid, int number, const siginfo_t *info)
{
    struct task *task = task_find(tid);

    if (pid <= 0 || tid <= 0)
        return -EINVAL;
    return signal_from_program(task && task->process->id == pid ? task : NULL, false, number, info);
}

SYSCALL(rt_tgsigqueueinfo, int, pid, int, tid, int, number, const siginfo_t *, info)
{
    return info ? signal_thread(pid, tid, number, info) : -EFAULT;
}

SYSCALL(tgkill, int, pid, int, tid, int, number)
{
    return signal_thread(pid, tid, number, NULL);
}

SYSCALL(tkill, int, tid, int, number)
{
    return tid > 0 ? signal_from_program(task_find(tid), false, number, NULL) : -EINVAL;
}
