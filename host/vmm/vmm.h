/* The virtual machine: one interface over the built-in VMM and QEMU. */
#pragma once

#include "host/broker/broker.h"
#include "host/vmm/probe.h"

/* Must stay unblocked: on a stock host it forces a vCPU out of the guest. */
#define VMM_KICK_SIGNAL SIGRTMAX

struct vmm {
    const char *name;
    bool hardened;
    struct broker_machine machine;
    int halt_fd; /* Becomes readable when the machine has stopped by itself. */

    void (*start)(void);
    /* Called around a stop of this process, for what does not stop with it. May be NULL. */
    void (*pause)(bool paused);
    /* Ends the guest. Gives why the machine stopped if that was no triple fault, or NULL. */
    const char *(*stop)(void);
};

/* Makes guest RAM and a machine that suits the configuration, or fails. It does not run yet. */
void vmm_create(struct vmm *vmm, const struct config *config);

/* The back ends. They find guest RAM mapped, the kernel open and the doorbell made. */
void kvm_create(struct vmm *vmm, const struct config *config, const struct host_features *host);
void qemu_create(struct vmm *vmm, const struct config *config, const struct host_features *host);

/* For a back end: offers the guest the hypercall if `vm_fd`, or its negative errno, allows. */
void vmm_offer_hypercall(struct vmm *vmm, const struct config *config, int kvm_fd, int vm_fd);

/* Whether the host has the hypercall and the configuration can have a use for it. */
static inline bool vmm_wants_hypercall(const struct config *config,
                                       const struct host_features *host)
{
    return host->hypercall && (!config->transport || config->transport == HC_HYPERCALL);
}
