/* `linux.resources`. The guest limits memory and tasks, and the cgroup the rest. */
#pragma once

#include "host/config.h"
#include "host/oci/field.h"

void resources_size_machine(struct config *config, struct hc_launch *launch,
                            struct field resources);

/* `directories` are those of cgroup_enter. */
void resources_limit_cgroup(struct json_object *directories, struct field resources);
