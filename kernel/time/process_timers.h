/* A process's timers, which signal it: setitimer's, POSIX ones and RLIMIT_CPU. */
#pragma once

#include "kernel/task/task.h"

/* For execve. */
void timers_delete_posix(struct process *process);
void timers_free(struct process *process);
/* After RLIMIT_CPU is set or inherited. 0 or -ENOMEM. */
int timers_apply_cpu_limit(struct process *process);
