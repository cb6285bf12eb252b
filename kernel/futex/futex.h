/* What the rest of the kernel needs of futexes. */
#pragma once

#include "kernel/task/task.h"

/* Sets the task's effective priority from its own and from those that wait for its futexes. */
void futex_update_priority(struct task *task);
/* The current task is leaving its address space: releases its robust and inheriting futexes. */
void futex_release_held(void);
/* Wakes one waiter, as for a thread's clear_tid word. */
void futex_wake_one(u32 *address);
