/* All that describes one sandbox. A front end fills it in; nothing changes it afterwards. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>

#include "hypercall/abi.h"

#define MIN_MEMORY (16 * MIB)
#define MAX_MEMORY (512 * GIB)

/* Where a container's process finds its listening socket. See broker/control.h. */
#define CONTROL_FD 3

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
    uint32_t mode, uid, gid, flags;
    uint64_t byte_limit;
    bool refuses_links; /* A share's host path may pass through no symbolic link. */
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
    bool is_container; /* It has CONTROL_FD, and is no job of a shell. */
    const char *hostname;

    struct config_mount *mounts; /* Parents first, starting with "/". */
    size_t mount_count;
    struct config_publish *publishes;
    size_t publish_count;
    const struct config_process *process;
};

/* Rounds a size of guest RAM up. */
uint64_t whole_chunks(uint64_t bytes);

/* A machine of the default size, with no mounts and no program. */
struct config config_defaults(void);

/* The deepest mount that holds a guest path, or NULL. */
const struct config_mount *config_mount_at(const struct config *config, const char *guest_path);

/* Puts parents first. */
void config_sort_mounts(struct config *config);
