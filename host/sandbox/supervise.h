/* The main thread's job while the guest runs: signals, job control, and the time limit. */
#pragma once

#include <sys/signalfd.h>

#include "host/vmm/vmm.h"

enum ending {
    ENDING_PROGRAM, /* broker_status has its wait status. */
    ENDING_TIMEOUT,
    ENDING_HALT, /* The machine stopped without a word. */
};

/* Takes over the process's signals and starts the clock. Comes before any thread or child. */
void supervise_prepare(uint64_t timeout_ns);

/* As a job, the process stops whenever the program does. */
enum ending supervise(const struct vmm *vmm, bool is_job);

/* Blocks the signals that are meant for a program, and gives a non-blocking signalfd for them. */
int supervise_take_signals(void);

/* How a signal that came from there is passed on. */
enum hc_event_type supervise_event_for(const struct signalfd_siginfo *info);
