/* From a bundle's root and mounts to the guest's mount table. */
#pragma once

#include "host/config.h"
#include "host/oci/field.h"

/* Fills in config->mounts, the first being the root. Relative paths start at `bundle`. */
void mounts_read(struct config *config, struct field spec, const char *bundle);

/* Makes a directory in the root file system, if that is where it belongs and it is missing. */
void mounts_supply_directory(const struct config *config, struct field path);

enum bind_depth {
    BIND_NONE,
    BIND_TOP,
    BIND_RECURSIVE,
};

/* Applies the `options` of an entry in `mounts`. Gives the kind of bind that they ask for. */
enum bind_depth mount_read_options(struct config_mount *mount, struct field options);

/* The options without a value that picket accepts, as a new list. */
struct json_object *mount_option_names(void);
