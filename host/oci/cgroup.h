/*
 * A container's cgroup, which holds its whole virtual machine. `directories` is a JSON object that
 * gives the cgroup's directory for each controller of version 1, or for "" in version 2.
 */
#pragma once

#include "host/config.h"
#include "host/oci/field.h"

/* Moves a process into the cgroup, which it makes, and adds each directory as it goes. */
void cgroup_enter(struct json_object *directories, struct field path, pid_t pid, bool by_systemd);

/* Stops or continues all that is in the cgroup. Gives false if there is none that can. */
bool cgroup_freeze(struct json_object *directories, bool frozen);

void cgroup_remove(struct json_object *directories);

/* The directory for a controller, or NULL; and whether it is of version 2. */
const char *cgroup_directory(struct json_object *directories, const char *controller);
bool cgroup_is_unified(void);
