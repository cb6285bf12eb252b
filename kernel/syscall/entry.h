/* The ways into the kernel that the machine takes for a program. */
#pragma once

#include "kernel/base/machine.h"

/* Without the kernel lock. */

/* Each returns once `registers` are ready for the program to run. */
void kernel_syscall(struct registers *registers);
void kernel_interrupted_user(struct registers *registers);
void kernel_user_exception(struct registers *registers, const siginfo_t *info);
void kernel_user_fault(struct registers *registers, u64 address, int access);

/* With it. */

/* A fault in arch_user_copy: whether to try again. */
bool kernel_copy_fault(u64 address, int access);
/* A new task's first code. It drops the lock. */
void task_begin(struct registers *registers);
