/* What the guest sees of the file system. These build config->mounts, and come in this order. */
#pragma once

#include "host/config.h"

/* Shares a host path, at its own path if `guest_path` is NULL. */
void view_share(struct config *config, const char *host_path, const char *guest_path,
                bool read_only);
/* The same, from HOST[:GUEST]. */
void view_share_option(struct config *config, const char *text, bool read_only);

/* Adds what every guest has, except where the caller's shares take its place. */
void view_add_defaults(struct config *config);

/* Gives the directory to start in. `wanted` may be NULL, or relative to the default. */
const char *view_directory(const struct config *config, const char *wanted);

/* Makes a program visible if it is the host's, and gives the name by which the guest finds it. */
const char *view_program(struct config *config, const char *name);

void view_finish(struct config *config);

/* For the above: adds a mount, in place of any other at its path. */
void view_add(struct config *config, struct config_mount mount);
