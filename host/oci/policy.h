/* Refuses, by name, each setting that picket cannot honour and that the VM does not make moot. */
#pragma once

#include "host/oci/field.h"

/* All of config.json that no other part reads. */
void policy_check(struct field spec);
void policy_check_process(struct field process);

/* Accepts a profile that keeps nothing from the program but ways into the host's kernel. */
void policy_check_seccomp(struct field seccomp);
