/* What the files of signal/ share. */
#pragma once

#include "kernel/signal/signal.h"

#define STOP_SIGNALS \
    (SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU))
#define IGNORED_BY_DEFAULT \
    (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH))

static inline u64 signal_handler(const struct process *process, int number)
{
    return process->signals.actions->of[number].handler;
}

static inline bool signal_is_ignored(const struct process *process, int number)
{
    u64 handler = signal_handler(process, number);

    return handler == (u64)SIG_IGN ||
           (handler == (u64)SIG_DFL && SIGNAL_BIT(number) & IGNORED_BY_DEFAULT);
}

/* Takes the signals in `set` off all of the process's queues. */
void signal_discard_everywhere(struct process *process, u64 set);
/* Finds other threads for the process's pending signals in `set`, which this one will not take. */
void signal_retarget(u64 set);
/* Reports the stop once all threads have stopped. */
void signal_check_stopped(struct process *process);
/* As sigaltstack, for the current task. */
int signal_set_stack(const stack_t *stack, u64 stack_pointer);
bool signal_on_alternate_stack(u64 stack_pointer);
