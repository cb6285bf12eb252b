/* All that describes one sandbox. A front end fills it in; nothing changes it afterwards. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>

#include "hypercall/abi.h"

enum config_vmm {
    CONFIG_VMM_AUTO,
    CONFIG_VMM_KVM,
    CONFIG_VMM_QEMU,
};

struct config_mount {
    enum hc_mount_kind kind;
    const char *guest_path;
    const char *source; /* A share's host path, a link's target or a file's text. */
    bool read_only;
    uint32_t mode;
};

/* Connections to a host address go to whoever listens on `guest_port` in the guest. */
struct config_publish {
    struct sockaddr_storage address;
    socklen_t address_length;
    uint16_t guest_port;
};

struct config_process {
    const char *program;
    char *const *arguments;   /* Ends at NULL. */
    char *const *environment; /* Ends at NULL. */
    const char *directory;
    struct hc_launch attributes; /* The user, the limits and the like; the broker adds the rest. */
};

struct config {
    enum config_vmm vmm;
    uint32_t transport; /* An enum hc_transport, or 0 for any. */
    uint64_t memory;
    uint32_t cpus;
    uint64_t timeout_ns; /* 0: none. */
    bool host_net, hardened, trace, stats;
    const char *hostname;

    struct config_mount *mounts; /* Parents first, starting with "/". */
    size_t mount_count;
    struct config_publish *publishes;
    size_t publish_count;
    const struct config_process *process;
};
