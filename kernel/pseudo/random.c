/* Random bytes for programs. */
#include "kernel/lib/random.h"
#include "kernel/pseudo/devices.h"
#include "kernel/task/syscall.h"

#include <linux/random.h>

long random_copy_out(struct iter *to)
{
    long done = 0;

    while (to->remaining) {
        char bytes[PAGE_SIZE];
        size_t piece = MIN(to->remaining, sizeof bytes);

        random_fill(bytes, piece);
        long moved = iter_copy_out(to, bytes, piece);

        if (moved < 0)
            return done ? done : moved;
        done += moved;
        if (to->remaining) {
            task_pause();
            if (task_is_signalled(current))
                break;
        }
    }
    return done;
}

SYSCALL(getrandom, void *, buffer, size_t, length, unsigned, flags)
{
    struct iter to = iter_user(buffer, length);

    if (flags & ~(GRND_NONBLOCK | GRND_RANDOM | GRND_INSECURE) ||
        (flags & GRND_RANDOM && flags & GRND_INSECURE))
        return -EINVAL;
    return random_copy_out(&to);
}
