/* The operations that `workload` repeats. Each ends the program if it fails. */
#pragma once

#include <err.h>
#include <stdlib.h>

#define MIB (1L << 20)
#define PAGE 4096L

struct workload {
    const char *name;
    void (*prepare)(void); /* Not timed. May be NULL. */
    /* Does some operations, and returns how many. */
    long (*step)(void);
};

/* Each ends with a NULL name. */
extern const struct workload kernel_workloads[], io_workloads[];
/* What follows the workload's name on the command line. */
extern char **arguments;

#define MUST(call) must((long)(call), #call)

static inline long must(long result, const char *what)
{
    if (result == -1)
        err(EXIT_FAILURE, "%s", what);
    return result;
}
