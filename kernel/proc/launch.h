/* Process 1, and the programs that it starts. */
#pragma once

#include "hypercall/abi.h"
#include "kernel/base/base.h"

/* Process 1's life: builds the file system, starts programs and reports how they end. */
_Noreturn void init_main(void *unused);
/* The host has another program to start. */
void launch_announce(void);
void launch_signal(int launch_id, int number, bool from_terminal);

/* A new child of process 1 becomes the program; `launch` is from kmalloc, and this frees it. */
void launch_program(void *launch);
/* For messages to the user. */
const char *describe_error(long error);

/*
 * For a platform's `start_next`: a child of process 1 that runs `prologue` on `launch`, which is
 * from kmalloc. NULL after a failure, which it has reported.
 */
struct task *init_spawn(void (*prologue)(void *launch), struct hc_launch *launch);
