/* The one way into the program's memory. None of these sleeps. */
#pragma once

#include "kernel/base/machine.h"

static inline bool user_range_ok(const void *user, size_t length)
{
    return length <= USER_END && (uintptr_t)user <= USER_END - length;
}

/* Both give 0 or -EFAULT. */
static inline int copy_from_user(void *to, const void *user, size_t length)
{
    return user_range_ok(user, length) && !arch_user_copy(to, user, length) ? 0 : -EFAULT;
}

static inline int copy_to_user(void *user, const void *from, size_t length)
{
    return user_range_ok(user, length) && !arch_user_copy(user, from, length) ? 0 : -EFAULT;
}

/* One object, of the type that `user` points to. */
#define get_user(to, user) copy_from_user(1 ? (to) : (__typeof__(to))(user), user, sizeof(*(user)))
#define put_user(user, value) copy_to_user(user, (__typeof__(*(user))[]){value}, sizeof(*(user)))

/* Gives the length, -EFAULT, or -ENAMETOOLONG if the NUL does not fit (`to` is then full). */
long string_from_user(char *to, const char *user, size_t size);

/* Reads a struct that grows with Linux's versions: a short one is padded, a long one must end in 0.
 */
int struct_from_user(void *to, size_t size, const void *user, size_t user_size);
