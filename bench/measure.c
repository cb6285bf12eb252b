/*
 * Usage: measure COMMAND [ARG]...
 * Runs on the host. COMMAND prints "start", and later "stop OPERATIONS NANOSECONDS", and reads a
 * newline after each, so that the host's counters are taken while it stands still. Prints, in
 * thousandths: nanoseconds an operation, busy cores, and KVM's exits an operation.
 * With ICOUNT set, idle time is left out: the clock of such a lab leaps ahead whenever it waits.
 */
#include "workloads/workloads.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

struct counters {
    double seconds, idle_seconds, exits;
};

/* The Nth number of a file, or 0 if there is no such file. */
static double number_in(const char *path, int position)
{
    char text[128] = "", *rest = text;
    FILE *file = fopen(path, "re");
    double number = 0;

    if (!file)
        return 0;
    if (!fgets(text, sizeof(text), file))
        err(EXIT_FAILURE, "%s", path);
    fclose(file);
    while (position--)
        number = strtod(rest, &rest);
    return number;
}

/* Of the first CPU. /proc/uptime has all CPUs, but only in hundredths of a second. */
static double exact_idle_seconds(void)
{
    FILE *file = fopen("/proc/timer_list", "re");
    char line[256];

    while (file && fgets(line, sizeof(line), file))
        if (strstr(line, ".idle_sleeptime")) {
            fclose(file);
            return strtod(strchr(line, ':') + 1, NULL) / 1e9;
        }
    errx(EXIT_FAILURE, "/proc/timer_list gives no idle time");
}

static struct counters counters_now(void)
{
    struct timespec now;

    MUST(clock_gettime(CLOCK_MONOTONIC, &now));
    return (struct counters){(double)now.tv_sec + (double)now.tv_nsec / 1e9,
                             getenv("ICOUNT") ? exact_idle_seconds() : number_in("/proc/uptime", 2),
                             number_in("/sys/kernel/debug/kvm/exits", 1)};
}

static FILE *from_command;
static int to_command;

static pid_t command_start(char **command)
{
    int input[2], output[2];

    MUST(pipe2(input, O_CLOEXEC));
    MUST(pipe2(output, O_CLOEXEC));

    pid_t pid = MUST(fork());

    if (pid == 0) {
        MUST(dup2(input[0], STDIN_FILENO));
        MUST(dup2(output[1], STDOUT_FILENO));
        MUST(execvp(command[0], command));
    }
    close(input[0]);
    close(output[1]);
    to_command = input[1];
    from_command = fdopen(output[0], "r");
    return pid;
}

/* Returns the rest of the line. */
static char *command_await(const char *word, struct counters *counters)
{
    static char line[256];

    if (!fgets(line, sizeof(line), from_command) || strncmp(line, word, strlen(word)) != 0)
        errx(EXIT_FAILURE, "the command did not print \"%s\"", word);
    *counters = counters_now();
    MUST(write(to_command, "\n", 1));
    return line + strlen(word);
}

int main(int argc, char **argv)
{
    struct counters before, after;
    int status;

    if (argc < 2)
        errx(EXIT_FAILURE, "usage: measure COMMAND [ARG]...");

    pid_t pid = command_start(argv + 1);

    command_await("start", &before);

    char *rest = command_await("stop", &after);
    double operations = strtod(rest, &rest), nanoseconds = strtod(rest, NULL);
    double idle = (after.idle_seconds - before.idle_seconds) / (after.seconds - before.seconds);

    if (getenv("ICOUNT"))
        nanoseconds = 1e9 * (1 - idle) * (after.seconds - before.seconds);
    close(to_command);
    MUST(waitpid(pid, &status, 0));
    if (status != 0 || operations <= 0)
        errx(EXIT_FAILURE, "the command failed");
    printf("%.0f %.0f %.0f\n", 1000 * nanoseconds / operations,
           1000 * ((double)sysconf(_SC_NPROCESSORS_ONLN) - idle),
           1000 * (after.exits - before.exits) / operations);
    return EXIT_SUCCESS;
}
