/* How tasks and processes begin and end. */
#pragma once

#include "kernel/task/task.h"

#include <linux/sched.h>

void task_put(struct task *task);
/* Drops its address space, descriptors and directories. */
void task_release_resources(struct task *task);

/* Makes the first task, which will run `prologue`. */
void task_create_init(void (*prologue)(void *argument));
/* Gives a child of the current task that runs `prologue` in the kernel, or an error pointer. */
struct task *task_spawn(void (*prologue)(void *argument), void *argument);

_Noreturn void task_exit(int status);
/* The current task is done with its program's memory, through exit or execve. */
void task_leave_space(void);
/* Frees a zombie. */
void process_reap(struct process *process);

/* Sleeps. Between system calls: reclaims caches and, if that is not enough, kills a process. */
void memory_relieve(void);

struct rusage usage_to_rusage(const struct usage *usage);
void limits_set_defaults(struct rlimit *limits);

/* A descriptor for the process, or an error. */
int pidfd_create(struct pid *pid, unsigned flags);
/* The ID behind one, with no new reference, and the file's flags; or an error pointer. */
struct pid *pidfd_resolve(int fd, unsigned *flags);
