/* A bundle's hooks. Each runs on the host, with the container's state as its input. */
#pragma once

#include "host/oci/container.h"

extern const char *const hook_kinds[]; /* Ends at NULL. */

/* Fails for a hook that is not well formed, so that none does when it is too late to refuse. */
void hooks_check(struct field spec);

/* Runs the hooks of a kind in order. A failure before the program starts is fatal. */
void hooks_run(const struct container *container, const char *kind);
