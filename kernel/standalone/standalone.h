/* The kernel without a broker: a serial console, and files from the boot module. */
#pragma once

#include "kernel/base/platform.h"

extern const struct platform standalone_platform;

/* console.c */

/* Puts the serial line behind /dev/console. */
void console_start(void);
void console_serve_input(void);
/* Prints the kernel's own words on a line of their own. */
void console_log(const char *line);
/* Makes the console the current task's standard streams and controlling terminal. */
int console_adopt(void);

/* unpack.c: for process 1. These give up on any failure. */

/* Adds the files of one or more cpio archives to the root. */
void unpack_archives(const void *bytes, size_t size);
void unpack_program(const char *path, const void *bytes, size_t size);
