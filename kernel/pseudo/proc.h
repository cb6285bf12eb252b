#pragma once

struct file;

/* The process that a file names if it is a directory /proc/PID, or NULL. It takes no reference. */
struct pid *proc_directory_pid(const struct file *file);
