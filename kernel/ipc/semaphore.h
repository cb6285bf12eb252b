#pragma once

struct process;

/* Takes back what the process did to System V semaphores with SEM_UNDO. */
void semaphore_undo_exit(struct process *process);
