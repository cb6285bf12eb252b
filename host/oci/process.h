/* An OCI process: the program of a container, or one that `exec` adds. */
#pragma once

#include "host/config.h"
#include "host/oci/field.h"

/*
 * Capabilities and limits that it does not list are those of `container_process`. `root` is the
 * host's path to the root file system, whose /etc/passwd gives a HOME to a process that has none.
 */
struct config_process process_read(struct field process, struct field container_process,
                                   const char *root);

/* Gives the process that `pid` stands for on the host its `oomScoreAdj`. */
void process_adjust_oom_score(struct field process, pid_t pid);

/* The names of the capabilities, in order of their numbers, ended by NULL. */
extern const char *const capability_names[];
