/* The harness of the ABI tests. tests/README.md shows how to use it. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PAGE 4096L
#define MIB (1L << 20)
#define GIB (1L << 30)
#define MILLISECOND 1000000L /* in nanoseconds */
#define SECOND 1000000000L
#define BAD_POINTER ((void *)16)

struct test_case {
    const char *name;
    void (*run)(void);
    const char *known_failure;
    bool heavy;
    bool helper;
    struct test_case *next;
};

void test_register(struct test_case *test);

#define DEFINE_CASE(id, ...)                                                         \
    static void case_##id(void);                                                     \
    __attribute__((constructor)) static void register_##id(void)                     \
    {                                                                                \
        static struct test_case test = {.name = #id, .run = case_##id, __VA_ARGS__}; \
        test_register(&test);                                                        \
    }                                                                                \
    static void case_##id(void)

/* A case. It runs in a process and process group of its own, in an empty directory. */
#define TEST(id) DEFINE_CASE(id)
/* A case that takes too long under nested emulation, so the lab skips it. */
#define HEAVY_TEST(id) DEFINE_CASE(id, .heavy = true)
/* A case that passes on Linux and is known to fail in picket. It fails once it passes there. */
#define KNOWN_FAILURE(id, reason) DEFINE_CASE(id, .known_failure = (reason))
/* Not a case: what this program does when executed as `test_program --helper ID [ARG]...`. */
#define HELPER(id) DEFINE_CASE(id, .helper = true)

/* This program's absolute path, and the arguments of a HELPER (ended by NULL). */
extern const char *test_program;
extern char **helper_arguments;

/* Each check ends the calling process when it fails, and prints what differed. */
#define FAIL(...) test_fail(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s is false (errno: %m)", #condition))
#define CHECK_EQ(actual, expected) \
    check_equal(__FILE__, __LINE__, #actual, (long)(actual), (long)(expected))
#define CHECK_RANGE(actual, low, high) \
    check_range(__FILE__, __LINE__, #actual, (long)(actual), (long)(low), (long)(high))
#define CHECK_STR(actual, expected) check_string(__FILE__, __LINE__, #actual, actual, expected)
/* The call must not return -1. Its result is the macro's value. */
#define OK(call) ({ (__typeof__(call))check_success(__FILE__, __LINE__, #call, (long)(call)); })
/* The call must return -1 with this errno. */
#define CHECK_ERRNO(call, error) check_errno(__FILE__, __LINE__, #call, (long)(call), error)
/* Waits for a child, which must exit with this code or be killed by this signal. */
#define CHECK_EXITS(pid, code) check_child(__FILE__, __LINE__, pid, (code) << 8)
#define CHECK_KILLED(pid, signal) check_child(__FILE__, __LINE__, pid, signal)
/* Polls until the condition holds. The watchdog ends a wait that never does. */
#define WAIT_UNTIL(condition) \
    while (!(condition))      \
    sleep_ms(1)

/* Ends the case as skipped, for a machine that lacks what it needs. */
_Noreturn void skip(const char *reason);
/* Forks a child that calls the function and exits with 0. Checks work in it. */
pid_t spawn(void (*function)(void));
/* Replaces this process with a HELPER. The argument may be NULL. */
_Noreturn void exec_helper(const char *name, const char *argument);
/* Returns once the process or thread sleeps in a system call, by its state in /proc. */
void wait_until_asleep(pid_t tid);
int64_t clock_ns(clockid_t clock);
void sleep_ms(long milliseconds);
/* Creates or replaces a file. */
void write_file(const char *path, const char *text);
/* A file's text, in a buffer that lasts until the next call. */
const char *read_file(const char *path);

_Noreturn void test_fail(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void check_equal(const char *file, int line, const char *what, long actual, long expected);
void check_range(const char *file, int line, const char *what, long actual, long low, long high);
void check_string(const char *file, int line, const char *what, const char *actual,
                  const char *expected);
long check_success(const char *file, int line, const char *what, long result);
void check_errno(const char *file, int line, const char *what, long result, int expected);
void check_child(const char *file, int line, pid_t pid, int expected_status);
