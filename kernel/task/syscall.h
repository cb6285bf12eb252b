/*
 * Defining a system call. This is all that it takes: the dispatch table, --trace and the manual's
 * list find it by name.
 *
 *     SYSCALL(dup2, int, from, int, to)
 *     {
 *         ...returns a result or a negative errno
 *     }
 *
 * Pointers are the program's, and are only ever passed to kernel/base/user.h or kernel/lib/iter.h.
 * --trace prints a `const char *` argument as a string, so give data buffers the type `void *`.
 */
#pragma once

#include "kernel/base/user.h"
#include "kernel/task/task.h"

#define SYSCALL_MAX_ARGS 6

struct syscall {
    long (*call)(const struct registers *registers);
    bool unlocked;
    char formats[SYSCALL_MAX_ARGS + 1];
};

/* States how a call falls short of Linux's. The manual's table takes the text from the source. */
#define SYSCALL_LIMIT(name, text) extern const struct syscall syscall_##name

#define SYSCALL(name, ...) SYSCALL_DEFINE(syscall_##name, sys_##name, false, __VA_ARGS__)
/* Runs without the kernel lock: it may read only what its own task changes, or a single word. */
#define SYSCALL_UNLOCKED(name, ...) SYSCALL_DEFINE(syscall_##name, sys_##name, true, __VA_ARGS__)

/* A call with no arguments is SYSCALL(name, void). Within its file, others may call sys_NAME. */
#define SYSCALL_DEFINE(entry, body, is_unlocked, ...)                             \
    static inline long body(SYSCALL_MAP(SYSCALL_DECLARE, void, __VA_ARGS__));     \
    static long body##_call(const struct registers *registers)                    \
    {                                                                             \
        return body(SYSCALL_MAP(SYSCALL_LOAD, , __VA_ARGS__));                    \
    }                                                                             \
    const struct syscall entry = {                                                \
        body##_call, is_unlocked, {SYSCALL_MAP(SYSCALL_FORMAT, 0, __VA_ARGS__)}}; \
    static inline long body(SYSCALL_MAP(SYSCALL_DECLARE, void, __VA_ARGS__))

// clang-format off
#define SYSCALL_DECLARE(n, type, name) type name
#define SYSCALL_LOAD(n, type, name) (type)syscall_argument(registers, n)
#define SYSCALL_FORMAT(n, type, name) \
    _Generic((type)0, const char *: 's', int: 'd', unsigned: 'u', long: 'l', unsigned long: 'n', \
             default: 'p')

#define SYSCALL_PICK(a, b, c, d, e, f, g, h, i, j, k, l, map, ...) map
#define SYSCALL_MAP(m, none, ...) \
    SYSCALL_PICK(__VA_ARGS__, SYSCALL_6, , SYSCALL_5, , SYSCALL_4, , SYSCALL_3, , SYSCALL_2, , \
                 SYSCALL_1, SYSCALL_0, )(m, none, 0, __VA_ARGS__)
#define SYSCALL_0(m, none, n, ...) none
#define SYSCALL_1(m, none, n, type, name) m(n, type, name)
#define SYSCALL_2(m, none, n, type, name, ...) m(n, type, name), SYSCALL_1(m, , n + 1, __VA_ARGS__)
#define SYSCALL_3(m, none, n, type, name, ...) m(n, type, name), SYSCALL_2(m, , n + 1, __VA_ARGS__)
#define SYSCALL_4(m, none, n, type, name, ...) m(n, type, name), SYSCALL_3(m, , n + 1, __VA_ARGS__)
#define SYSCALL_5(m, none, n, type, name, ...) m(n, type, name), SYSCALL_4(m, , n + 1, __VA_ARGS__)
#define SYSCALL_6(m, none, n, type, name, ...) m(n, type, name), SYSCALL_5(m, , n + 1, __VA_ARGS__)
// clang-format on
