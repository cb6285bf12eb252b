#pragma once

#include "kernel/pseudo/tree.h"

/* The children of /proc/net and of /proc/sys/net. */
extern const struct entry net_entries[], net_sysctl_entries[];

/* The process that a file names if it is a directory /proc/PID, or NULL. It takes no reference. */
struct pid *proc_directory_pid(const struct file *file);
