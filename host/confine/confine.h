/* The second wall: what is left to a broker or a QEMU that the guest has taken over. */
#pragma once

#include <sys/types.h>

#include "host/broker/handle.h"
#include "host/config.h"

/* Confines this process for good. It must still have only one thread. */
void confine_broker(const struct config *config, const struct share *shares, size_t share_count);

struct qemu_needs {
    char *const *arguments; /* The first is its real path. */
    bool kvm;
    int log_fd; /* Becomes all three of its standard streams. */
    int kernel_fd, ram_fd;
    int socket, parent_socket; /* The two ends of a pair. */
};

struct confined_child {
    pid_t pid;
    int pidfd;
};

/* Starts QEMU with those descriptors and no others. It dies when the calling thread does. */
struct confined_child confine_spawn_qemu(const struct qemu_needs *needs);

/* Landlock's ABI version, or 0 if it is of no use. */
int confine_landlock_version(void);

/* Whether QEMU would get namespaces of its own. */
bool confine_has_namespaces(void);
