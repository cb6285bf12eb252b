/* The network's part of /proc. */
#pragma once

#include "kernel/pseudo/tree.h"

/* The children of /proc/net and of /proc/sys/net. */
extern const struct entry net_entries[], net_sysctl_entries[];
