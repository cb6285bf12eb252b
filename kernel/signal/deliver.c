/* Acting on signals on the way back to the program, and coming back from a handler. */
#include "kernel/signal/internal.h"
#include "kernel/task/syscall.h"

void signal_check_stopped(struct process *process)
{
    if (!process->signals.stop_signal || process->stopped || !process->thread_count ||
        process->stopped_threads < process->thread_count)
        return;
    process->stopped = true;
    process_report_change(process, STATUS_STOPPED(process->signals.stop_signal));
}

static void act_by_default(int number)
{
    struct process *process = current->process;

    if (!(SIGNAL_BIT(number) & STOP_SIGNALS)) {
        process_kill(process, number);
    } else if (number == SIGSTOP || !group_is_orphaned(process->group)) {
        process->signals.stop_signal = number;
        FOR_EACH_THREAD(task, process)
            signal_interrupt(task);
    }
}

static void stop(void)
{
    struct task *task = current;

    task->process->stopped_threads++;
    signal_check_stopped(task->process);
    /* Telling the parent cannot have resumed or killed this process, so the wake-up is to come. */
    task->sched.state = TASK_STOPPED;
    schedule();
}

bool signal_on_alternate_stack(u64 stack_pointer)
{
    const stack_t *stack = &current->signals.alternate_stack;

    return !(stack->ss_flags & SS_AUTODISARM) && stack_pointer > (u64)stack->ss_sp &&
           stack_pointer - (u64)stack->ss_sp <= stack->ss_size;
}

/* `action` is NULL if no handler is to run. */
static void settle_interrupted_call(struct registers *registers, const struct signal_action *action)
{
    long error = in_syscall(registers) ? -syscall_result(registers) : 0;

    if (action)
        current->resumed_deadline = 0;
    if (!result_asks_restart(-error))
        return;
    if (!action || error == ERESTARTNOINTR || (error == ERESTARTSYS && action->flags & SA_RESTART))
        syscall_restart(registers);
    else
        syscall_set_result(registers, -EINTR);
}

/* Sleeps. False if the frame has no place. Short of memory, it tries until the task is killed. */
static bool push_frame(struct registers *registers, const struct signal_action *action,
                       const siginfo_t *info, u64 top)
{
    struct task *task = current;
    const struct task_signals *signals = &task->signals;
    u64 blocked = signals->restore_blocked ? signals->saved_blocked : signals->blocked;

    for (;;) {
        task->copy_lacked_memory = false;
        if (!arch_signal_enter(registers, action, info, top, blocked, &signals->alternate_stack))
            return true;
        if (!task->copy_lacked_memory)
            return false;
        task_pause();
        if (task_is_killed(task))
            return false;
    }
}

static void enter_handler(struct registers *registers, const siginfo_t *info)
{
    struct task_signals *signals = &current->signals;
    struct signal_action *slot = &current->process->signals.actions->of[info->si_signo],
                         action = *slot;
    stack_t *alternate = &signals->alternate_stack;
    u64 top = user_stack_pointer(registers) - ARCH_RED_ZONE;
    bool nested = signal_on_alternate_stack(user_stack_pointer(registers));
    bool switches = action.flags & SA_ONSTACK && alternate->ss_size && !nested;

    if (action.flags & SA_RESETHAND)
        slot->handler = (u64)SIG_DFL;
    if (switches)
        top = (u64)alternate->ss_sp + alternate->ss_size;
    settle_interrupted_call(registers, &action);

    bool overflows =
        (switches || nested) && (i64)(top - (u64)alternate->ss_sp) < (i64)arch_signal_frame_size();

    if (overflows || !push_frame(registers, &action, info, top)) {
        siginfo_t fault = signal_from_kernel(SIGSEGV);

        if (task_is_killed(current))
            return;
        if (info->si_signo == SIGSEGV)
            process_kill(current->process, SIGSEGV);
        signal_force(&fault);
        return;
    }
    signals->restore_blocked = false;
    if (alternate->ss_flags & SS_AUTODISARM)
        *alternate = (stack_t){.ss_flags = SS_DISABLE};
    signal_set_blocked(signals->blocked | action.mask |
                       (action.flags & SA_NODEFER ? 0 : SIGNAL_BIT(info->si_signo)));
}

bool signal_deliver(struct registers *registers)
{
    struct task *task = current;

    while (task_is_signalled(task)) {
        siginfo_t info;

        if (task_is_killed(task))
            return false;
        if (task->process->signals.stop_signal) {
            stop();
            continue;
        }
        int number = signal_take(~task->signals.blocked, &info);

        if (signal_is_ignored(task->process, number))
            continue;
        if (signal_handler(task->process, number) == (u64)SIG_DFL)
            act_by_default(number);
        else
            enter_handler(registers, &info);
    }
    settle_interrupted_call(registers, NULL);
    signal_end_mask(0);
    return true;
}

SYSCALL(rt_sigreturn, void)
{
    struct registers *registers = current->arch.registers;
    stack_t alternate;
    u64 blocked;

    if (arch_signal_return(registers, &blocked, &alternate)) {
        siginfo_t fault = signal_from_kernel(SIGSEGV);

        signal_force(&fault);
        return 0;
    }
    signal_set_blocked(blocked);
    signal_set_stack(&alternate, user_stack_pointer(registers));
    return syscall_result(registers);
}
