/* The table of system calls, and --trace. */
#pragma once

#include "kernel/task/syscall.h"

struct syscall_slot {
    const struct syscall *syscall; /* NULL for one that we lack. */
    const char *name;
};

/* Runs the call and prints it as strace does. `slot` may be NULL. */
long syscall_trace(const struct syscall_slot *slot, const struct registers *registers);

extern bool tracing;
