/* The main thread's job while the guest runs: signals, job control, and the time limit. */
#pragma once

#include "host/vmm/vmm.h"

enum ending {
    ENDING_PROGRAM, /* broker_status has its wait status. */
    ENDING_TIMEOUT,
    ENDING_HALT, /* The machine stopped without a word. */
};

/* Takes over the process's signals and starts the clock. Comes before any thread or child. */
void supervise_prepare(uint64_t timeout_ns);

enum ending supervise(const struct vmm *vmm);
