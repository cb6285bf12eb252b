/* The calls with which a program says how it takes signals, and waits for them. */
#include "kernel/signal/internal.h"
#include "kernel/task/syscall.h"

#define KNOWN_ACTION_FLAGS                                                             \
    (SA_NOCLDSTOP | SA_NOCLDWAIT | SA_SIGINFO | SA_ONSTACK | SA_RESTART | SA_NODEFER | \
     SA_RESETHAND | SA_EXPOSE_TAGBITS | SA_RESTORER)

struct signal_actions *signal_actions_copy(const struct signal_actions *actions)
{
    struct signal_actions *copy = kmalloc(sizeof *copy);

    if (copy) {
        *copy = *actions;
        copy->references = 1;
    }
    return copy;
}

void signal_actions_put(struct signal_actions *actions)
{
    if (!--actions->references)
        kfree(actions);
}

void signal_actions_reset(struct signal_actions *actions)
{
    for (struct signal_action *action = actions->of; action <= &actions->of[SIGNAL_COUNT]; action++)
        *action = (struct signal_action){
            .handler = (u64)(action->handler == (u64)SIG_IGN ? SIG_IGN : SIG_DFL)};
}

SYSCALL(rt_sigaction, int, number, const struct signal_action *, user_new, struct signal_action *,
        user_old, size_t, set_size)
{
    struct process *process = current->process;
    struct signal_action wanted;

    if (set_size != sizeof wanted.mask)
        return -EINVAL;
    if (user_new && get_user(&wanted, user_new))
        return -EFAULT;
    if (number < 1 || number > SIGNAL_COUNT ||
        (user_new && SIGNAL_BIT(number) & UNBLOCKABLE_SIGNALS))
        return -EINVAL;
    struct signal_action *action = &process->signals.actions->of[number], old = *action;

    if (user_new) {
        wanted.flags &= KNOWN_ACTION_FLAGS;
        wanted.mask &= ~UNBLOCKABLE_SIGNALS;
        *action = wanted;
        if (signal_is_ignored(process, number))
            signal_discard_everywhere(process, SIGNAL_BIT(number));
        else if (process->signals.heeded)
            process->signals.heeded(process, number);
    }
    return user_old ? put_user(user_old, old) : 0;
}

static int set_from_user(u64 *set, const u64 *user, size_t size)
{
    return size == sizeof *set ? get_user(set, user) : -EINVAL;
}

SYSCALL(rt_sigprocmask, int, how, const u64 *, user_set, u64 *, user_old, size_t, size)
{
    u64 old = current->signals.blocked, set;

    if (size != sizeof set)
        return -EINVAL;
    if (user_set) {
        if (get_user(&set, user_set))
            return -EFAULT;
        if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK)
            return -EINVAL;
        signal_set_blocked(how == SIG_BLOCK ? old | set : how == SIG_UNBLOCK ? old & ~set : set);
    }
    return user_old ? put_user(user_old, old) : 0;
}

SYSCALL(rt_sigpending, u64 *, user_set, size_t, size)
{
    u64 set = signals_pending(current) & current->signals.blocked;

    return size > sizeof set ? -EINVAL : copy_to_user(user_set, &set, size);
}

int signal_begin_mask(const u64 *user_set, size_t size)
{
    struct task_signals *signals = &current->signals;
    u64 set;

    if (!user_set)
        return 0;
    int error = set_from_user(&set, user_set, size);

    if (error)
        return error;
    signals->saved_blocked = signals->blocked;
    signals->restore_blocked = true;
    signal_set_blocked(set);
    return 0;
}

long signal_end_mask(long result)
{
    struct task_signals *signals = &current->signals;
    /* The signal that ended the call must be delivered under the call's mask. */
    bool interrupted =
        (result == -EINTR && task_is_signalled(current)) || result_asks_restart(result);

    if (signals->restore_blocked && !interrupted) {
        signals->restore_blocked = false;
        signal_set_blocked(signals->saved_blocked);
    }
    return result;
}

SYSCALL(pause, void)
{
    while (!task_sleep(SLEEP_INTERRUPTIBLE, NO_DEADLINE)) {
    }
    return -ERESTARTNOHAND;
}

SYSCALL(rt_sigsuspend, const u64 *, set, size_t, size)
{
    int error = set ? signal_begin_mask(set, size) : -EFAULT;

    return error ? error : sys_pause();
}

SYSCALL(rt_sigtimedwait, const u64 *, user_set, siginfo_t *, user_info, const struct timespec *,
        timeout, size_t, size)
{
    u64 set, duration;
    int error = set_from_user(&set, user_set, size), number;
    siginfo_t info;

    if (!error && timeout)
        error = timespec_from_user(timeout, &duration);
    if (error)
        return error;
    u64 deadline = timeout ? deadline_after(duration) : NO_DEADLINE;

    current->signals.awaited = set &= ~UNBLOCKABLE_SIGNALS;
    while (!(number = signal_take(set, &info)) && !error)
        error = task_sleep(SLEEP_INTERRUPTIBLE, deadline);
    current->signals.awaited = 0;
    signal_retarget(set & current->signals.blocked);
    if (!number)
        return error == -ETIMEDOUT || (timeout && !duration) ? -EAGAIN : -EINTR;
    return user_info && put_user(user_info, info) ? -EFAULT : number;
}

int signal_set_stack(const stack_t *stack, u64 stack_pointer)
{
    int mode = stack->ss_flags & ~(int)SS_FLAG_BITS;

    if (signal_on_alternate_stack(stack_pointer))
        return -EPERM;
    if (mode && mode != SS_DISABLE && mode != SS_ONSTACK)
        return -EINVAL;
    if (mode != SS_DISABLE && stack->ss_size < MINSIGSTKSZ)
        return -ENOMEM;
    current->signals.alternate_stack =
        mode == SS_DISABLE ? (stack_t){.ss_flags = stack->ss_flags} : *stack;
    return 0;
}

SYSCALL(sigaltstack, const stack_t *, user_new, stack_t *, user_old)
{
    u64 stack_pointer = user_stack_pointer(current->arch.registers);
    stack_t old = current->signals.alternate_stack, wanted;

    old.ss_flags &= (int)SS_FLAG_BITS;
    old.ss_flags |= !old.ss_size                               ? SS_DISABLE
                    : signal_on_alternate_stack(stack_pointer) ? SS_ONSTACK
                                                               : 0;
    if (user_new) {
        int error =
            get_user(&wanted, user_new) ? -EFAULT : signal_set_stack(&wanted, stack_pointer);

        if (error)
            return error;
    }
    return user_old ? put_user(user_old, old) : 0;
}
