/*
 * The namespaces of a container's process on the host. Those for the network, the host name and
 * users matter to the guest. The VM gives it process IDs, IPC and mounts of its own.
 */
#pragma once

#include "host/config.h"
#include "host/oci/field.h"

extern const char *const namespace_types[]; /* Ends at NULL. */

/* For the container's process: joins or makes them, and sets the network and host name to suit. */
void namespaces_enter(struct config *config, struct field spec);

/* For its parent, after that: writes the ID mappings of a new user namespace. */
void namespaces_map_ids(struct field spec, pid_t pid);

/* For the container's process again: becomes the namespace's root, and applies the sysctls. */
void namespaces_settle(const struct config *config, struct field spec);
