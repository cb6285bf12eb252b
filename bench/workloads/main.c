/*
 * Usage: workload MILLISECONDS NAME [ARG]...
 * Runs inside the sandbox under test. Warms up for half that long, repeats steps for that long, and
 * tells `measure` when they start and stop. With 0, does one step only, cold.
 */
#include "workloads.h"

#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

char **arguments;

static const struct workload *workload_find(const char *name)
{
    const struct workload *tables[] = {kernel_workloads, io_workloads, NULL};

    for (const struct workload **table = tables; *table; table++)
        for (const struct workload *workload = *table; workload->name; workload++)
            if (strcmp(workload->name, name) == 0)
                return workload;
    errx(EXIT_FAILURE, "no workload is named %s", name);
}

static long now_ns(void)
{
    struct timespec now;

    MUST(clock_gettime(CLOCK_MONOTONIC, &now));
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void await_measure(void)
{
    char newline;

    if (read(STDIN_FILENO, &newline, 1) != 1)
        errx(EXIT_FAILURE, "run this under measure");
}

/* Does at least one step. Returns the operations, and sets `elapsed`. */
static long repeat(const struct workload *workload, long duration, long *elapsed)
{
    long start = now_ns(), operations = 0;

    do
        operations += workload->step();
    while ((*elapsed = now_ns() - start) < duration);
    return operations;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(EXIT_FAILURE, "usage: workload MILLISECONDS NAME [ARG]...");

    const struct workload *workload = workload_find(argv[2]);
    long duration = strtol(argv[1], NULL, 10) * 1000000, elapsed;

    arguments = argv + 3;
    if (workload->prepare)
        workload->prepare();
    if (duration)
        repeat(workload, duration / 2, &elapsed);
    dprintf(STDOUT_FILENO, "start\n");
    await_measure();

    long operations = repeat(workload, duration, &elapsed);

    dprintf(STDOUT_FILENO, "stop %ld %ld\n", operations, elapsed);
    await_measure();
    return EXIT_SUCCESS;
}
