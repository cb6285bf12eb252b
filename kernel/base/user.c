#include "kernel/base/user.h"

/* Most strings are short, and the first piece should not copy much past them. */
#define STRING_PIECE 128

long string_from_user(char *to, const char *user, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t piece = MIN(size - done, STRING_PIECE - (uintptr_t)(user + done) % STRING_PIECE);

        if (copy_from_user(to + done, user + done, piece))
            return -EFAULT;
        const char *end = memchr(to + done, 0, piece);

        if (end)
            return end - to;
        done += piece;
    }
    return -ENAMETOOLONG;
}

int struct_from_user(void *to, size_t size, const void *user, size_t user_size)
{
    if (user_size > PAGE_SIZE)
        return -E2BIG;
    for (size_t offset = size; offset < user_size; offset++) {
        char extra;

        if (get_user(&extra, (const char *)user + offset))
            return -EFAULT;
        if (extra)
            return -E2BIG;
    }
    memset(to, 0, size);
    return copy_from_user(to, user, MIN(size, user_size));
}
