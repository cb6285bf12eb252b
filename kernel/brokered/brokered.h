/* The kernel of a guest that the picket command started. */
#pragma once

#include "hypercall/abi.h"
#include "kernel/base/platform.h"

extern const struct platform broker_platform;

/* events.c */

void events_serve(void);
/* Sets the clocks by the host's. */
void synchronize_clock(void);

/* mounts.c: applies one entry of the table. The first is "/", and comes before any fs_context. */
int mount_entry(const struct hc_mount *entry);

/* release.c: for `chunk_freed`. */
void release_later(void);
