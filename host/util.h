/* Diagnostics and small helpers for all of the host's code. */
#pragma once

#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/wait.h>
#include <time.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define NS_PER_SECOND 1000000000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_US 1000ULL
#define MIB (1ULL << 20)
#define GIB (1ULL << 30)

enum exit_status {
    EXIT_TIMED_OUT = 124,
    EXIT_FAILED = 125,
    EXIT_CANNOT_EXECUTE = 126,
    EXIT_SIGNALLED = 128,
};

static inline int exit_status_from(int wait_status)
{
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status)
                                  : EXIT_SIGNALLED + WTERMSIG(wait_status);
}

/* Prints one line on stderr, with the text's control characters escaped. */
void print_line(const char *prefix, const char *text, size_t length);
void print_text(const char *prefix, const char *text);

/* As above, after "picket: ". */
__attribute__((format(printf, 1, 2))) void report(const char *format, ...);

/* If set, is also given the text of each report. */
extern void (*report_observer)(const char *text);

/* Blocks the calling thread for good. */
_Noreturn void park(void);

/* Runs the atexit functions and exits. Any thread may call it, and the first decides. */
_Noreturn void quit(int status);

/* Reports, and quits with `status`. */
__attribute__((format(printf, 2, 3))) _Noreturn void fail_with(int status, const char *format, ...);
#define fail(...) fail_with(EXIT_FAILED, __VA_ARGS__)

/* Gives `result` unless it is negative; then fails with "cannot `action`" and errno's text. */
long must(long result, const char *action);

/* Turns a libc result into the contract's: itself, or the negative errno. */
static inline int64_t or_errno(int64_t result)
{
    return result < 0 ? -errno : result;
}

/* These fail when memory runs out, so they are for start-up. The caller owns the result. */
__attribute__((returns_nonnull)) void *resize(void *array, size_t count, size_t size);
__attribute__((format(printf, 1, 2), returns_nonnull)) char *format_text(const char *format, ...);

/* Sends bytes on a Unix socket with up to MAX_SENT_FDS descriptors. Gives what sendmsg does. */
#define MAX_SENT_FDS 3
long send_with_fds(int socket, const void *data, size_t size, const int *fds, size_t fd_count);

uint64_t clock_ns(clockid_t clock);

static inline uint64_t now_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

static inline struct timespec to_timespec(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};
}

/* Starts a detached thread with a small stack. Gives 0, or sets errno and gives its negative. */
int thread_start(void *(*body)(void *), void *argument);

/* How many CPUs this process may run on. */
uint32_t usable_cpus(void);
