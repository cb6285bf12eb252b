/* Process 1, and the programs that it starts. */
#pragma once

#include "hypercall/abi.h"
#include "kernel/lib/base.h"

#define STATUS_PICKET_FAILED 125
#define STATUS_CANNOT_EXECUTE 126
#define STATUS_NOT_FOUND 127

/* Process 1's life: builds the file system, starts programs and reports how they end. */
_Noreturn void init_main(void *unused);
/* The host has another program to start. */
void launch_announce(void);
void launch_signal(int launch_id, int number, bool from_terminal);

/* A new child of process 1 becomes the program; `launch` is from kmalloc, and this frees it. */
void launch_program(void *launch);
/* For messages to the user. */
const char *describe_error(long error);
