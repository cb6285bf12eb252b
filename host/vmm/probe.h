/* What this host offers a VMM. */
#pragma once

#include <stdbool.h>

struct host_features {
    int kvm_fd;              /* Negative without hardware KVM. */
    const char *kvm_problem; /* Then, why. */
    bool hypercall, hardened_ram, user_exit;
};

struct host_features probe_host(void);

/* Gives the real path of the QEMU in PATH, or NULL. */
char *probe_qemu(void);

#define QEMU_NAME "qemu-system-x86_64"
