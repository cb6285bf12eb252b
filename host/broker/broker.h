/* The broker, as the rest of the host sees it. It serves one guest, and trusts nothing in it. */
#pragma once

#include "host/broker/handle.h"
#include "host/config.h"

/* What the broker needs of a VMM. */
struct broker_machine {
    enum hc_vmm vmm;
    uint32_t transports;
    bool emulated;
    uint64_t tsc_hz; /* 0: the host's own rate. */
    int doorbell;    /* An eventfd. */
    void (*interrupt)(uint32_t cpu);
};

/* Comes first of all: notes the standard streams, and closes all descriptors above `last_kept`. */
void broker_adopt_descriptors(int last_kept);

/* Opens all that needs more than confinement leaves, and fills in the guest's boot record. */
void broker_prepare(const struct config *config, const struct broker_machine *machine);

/* Starts the broker's thread. */
void broker_start(void);

/* Serves the request in a slot, on the calling thread. */
void broker_serve(uint32_t index, enum hc_transport transport);

/* How many requests have come by HC_EXIT or HC_RING. */
uint64_t broker_call_count(enum hc_transport transport);

/* The shares that broker_prepare opened. */
const struct share *broker_shares(size_t *count);

/* An eventfd that is written when the first program stops or ends, and its latest wait status. */
int broker_status_fd(void);
int broker_status(void);

/* Gives the caller's terminal its own modes back, and keeps the guest off it until resumed. */
void broker_suspend_terminal(void);
void broker_resume_terminal(void);
