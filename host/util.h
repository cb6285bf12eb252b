/* Diagnostics and small helpers for all of the host's code. */
#pragma once

#include <errno.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define NS_PER_SECOND 1000000000ULL

enum exit_status {
    EXIT_TIMED_OUT = 124,
    EXIT_FAILED = 125,
    EXIT_CANNOT_EXECUTE = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNALLED = 128,
};

/* Prints "picket: " and one line on stderr, with control characters escaped. */
__attribute__((format(printf, 1, 2))) void report(const char *format, ...);

/* Reports, and exits with `status`. */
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

/* CLOCK_MONOTONIC. */
uint64_t now_ns(void);

/* Starts a detached thread with a small stack. Gives 0 or an errno. */
int thread_start(void *(*body)(void *), void *argument);
