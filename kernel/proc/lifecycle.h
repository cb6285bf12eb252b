/* How tasks and processes begin and end. */
#pragma once

#include "kernel/proc/task.h"

#include <linux/sched.h>

/* Wait statuses. */
#define STATUS_EXITED(code) (((code)&0xff) << 8)
#define STATUS_STOPPED(signal) ((signal) << 8 | 0x7f)
#define STATUS_CONTINUED 0xffff

/* Process 1 is the kernel's: it starts the host's programs and adopts orphans. */
extern struct process *init_process;

void task_put(struct task *task);
/* Drops its address space, descriptors and directories. */
void task_release_resources(struct task *task);

/* Makes the first task, which will run `prologue`. */
void task_create_init(void (*prologue)(void *argument));
/* Gives a child of the current task that runs `prologue` in the kernel, or an error pointer. */
struct task *task_spawn(void (*prologue)(void *argument), void *argument);

/* Makes every thread end, and the process with this wait status unless it already has one. */
void process_kill(struct process *process, int status);
/* Makes all threads but the current one end. */
void process_kill_other_threads(void);
_Noreturn void task_exit(int status);
/* The current task is done with its program's memory, through exit or execve. */
void task_leave_space(void);
/* Tells the parent that the process has stopped or continued. */
void process_report_change(struct process *process, int status);
/* Frees a zombie. */
void process_reap(struct process *process);
/* What SIGCHLD and waitid say of a child with this wait status. */
siginfo_t process_status_info(struct process *child, int status);
/* Takes it off its parent's `changed_children`. */
void process_unlist_changed(struct process *child);

/* Moves the process to a group, and takes a reference to that. */
void process_join_group(struct process *process, struct pid *group);
/* As setsid. */
long process_start_session(void);

void usage_add(struct usage *total, const struct usage *part);
struct rusage usage_to_rusage(const struct usage *usage);
void limits_set_defaults(struct rlimit *limits);

/* A descriptor for the process, or an error. */
int pidfd_create(struct pid *pid, unsigned flags);
/* The ID behind one, with no new reference, and the file's flags; or an error pointer. */
struct pid *pidfd_resolve(int fd, unsigned *flags);
