/* A pretend machine, on which the kernel's memory code runs as an ordinary, sanitized program. */
#pragma once

#include "kernel/fs/file.h"
#include "kernel/mman/mman.h"
#include "kernel/task/task.h"

void machine_start(void);
/* Pages in use, but for the empty slabs that kmalloc keeps. */
size_t machine_pages_used(void);
/* A read-only file that holds the bytes, which must outlive it. */
struct file *machine_file(const void *bytes, size_t size);

/* From the host's C library, whose headers do not mix with the kernel's. */
long syscall(long number, ...);
_Noreturn void abort(void);
