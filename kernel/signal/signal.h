/* Sending and taking signals. Only signal_deliver sleeps. */
#pragma once

#include "kernel/base/platform.h"
#include "kernel/task/task.h"

/* From the kernel itself. */
siginfo_t signal_from_kernel(int number);
/* From the current task, with `code` such as SI_USER. */
siginfo_t signal_from_current(int number, int code);

/* These check no permission. 0, or -EAGAIN when too many real-time signals are queued. */
int signal_task(struct task *task, const siginfo_t *info);
int signal_process(struct process *process, const siginfo_t *info);
/* From the kernel, to each member. */
void signal_group(struct pid *group, int number);
/* To the current task, as SIGPIPE and SIGXFSZ are sent. */
void signal_raise(int number);
/* For a fault in the current task: fatal if the signal is blocked or ignored. */
void signal_force(const siginfo_t *info);
/* Queues a timer's own entry for `task`, or with NULL for the process, unless it is ignored. */
void signal_queue_entry(struct process *process, struct task *task, struct queued_signal *entry);
void signal_unqueue_entry(struct queued_signal *entry);

/* Takes the signals in `set` off one of the process's queues. */
void signal_discard(struct process *process, struct signal_queue *queue, u64 set);
/* Gets the task to look at its signals. */
void signal_interrupt(struct task *task);
/* The current task has left its process's threads: others take over what it would have handled. */
void signal_thread_exits(void);

/* NULL when memory is short. */
struct signal_actions *signal_actions_copy(const struct signal_actions *actions);
void signal_actions_put(struct signal_actions *actions);
/* Forgets the handlers, as execve does. */
void signal_actions_reset(struct signal_actions *actions);

/* As rt_sigqueueinfo does, or with NULL as kill does. Signal 0 only checks. */
long signal_from_program(struct task *target, bool whole_process, int number,
                         const siginfo_t *user_info);

/* Whether a call's result asks signal_deliver to restart it. */
static inline bool result_asks_restart(long result)
{
    return result <= -ERESTARTSYS && result >= -ERESTARTNOHAND;
}

/* For the current task; job control needs it. */
bool signal_is_blocked_or_ignored(int number);

/* Takes the current task's next pending signal in `set`, and gives its number, or 0. */
int signal_take(u64 set, siginfo_t *info);
void signal_set_blocked(u64 blocked);

/*
 * For ppoll and its kin: blocks the program's set, if not NULL, for the rest of this system call.
 * Pass the call's result through signal_end_mask. 0, -EFAULT or -EINVAL.
 */
int signal_begin_mask(const u64 *user_set, size_t size);
long signal_end_mask(long result);

/*
 * Sleeps. On the way back to the program: runs handlers and default actions, and restarts calls.
 * False if the task has been killed, and must exit.
 */
bool signal_deliver(struct registers *registers);

/* Makes every thread end, and the process with this wait status unless it already has one. */
void process_kill(struct process *process, int status);
/* Makes all threads but the current one end. */
void process_kill_other_threads(void);
/* Tells the parent that the process has stopped or continued. */
void process_report_change(struct process *process, int status);
/* What SIGCHLD and waitid say of a child with this wait status. */
siginfo_t process_status_info(struct process *child, int status);
/* Put it on its parent's `changed_children`, and take it off. */
void process_list_changed(struct process *child);
void process_unlist_changed(struct process *child);
