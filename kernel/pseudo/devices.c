/* The character devices that are not terminals. */
#include "kernel/pseudo/devices.h"

#include "kernel/base/user.h"
#include "kernel/lib/random.h"
#include "kernel/signal/signal.h"
#include "kernel/task/syscall.h"
#include "kernel/tty/tty.h"

#include <linux/random.h>

/* A long read lets others run after this much. */
#define BYTES_BETWEEN_PAUSES (1UL << 20)
#define RANDOM_CHUNK 512

static long read_nothing(struct file *file, struct iter *to, u64 *position)
{
    return 0;
}

static long discard(struct file *file, struct iter *from, u64 *position)
{
    long length = (long)from->remaining;

    iter_advance(from, length);
    return length;
}

static long refuse(struct file *file, struct iter *from, u64 *position)
{
    return -ENOSPC;
}

/* Sleeps. After each `stretch` of bytes it gives way, and ends if a signal has come. */
static long repeat(long (*step)(struct iter *iter), struct iter *iter, size_t stretch)
{
    long done = 0;

    for (size_t next_pause = stretch; iter->remaining;) {
        long count = step(iter);

        if (count < 0)
            return done ? done : count;
        done += count;
        if (done >= next_pause && iter->remaining) {
            task_pause();
            if (task_is_signalled(current))
                break;
            next_pause += stretch;
        }
    }
    return done;
}

static long give_zeros(struct iter *to)
{
    return iter_zero(to, BYTES_BETWEEN_PAUSES);
}

static long give_random(struct iter *to)
{
    char bytes[PAGE_SIZE];
    size_t piece = MIN(to->remaining, sizeof bytes);

    random_fill(bytes, piece);
    return iter_copy_out(to, bytes, piece);
}

static long take_random(struct iter *from)
{
    char bytes[RANDOM_CHUNK];
    long count = iter_copy_in(bytes, from, sizeof(bytes));

    if (count > 0)
        random_seed(bytes, count);
    return count;
}

static long zero_read(struct file *file, struct iter *to, u64 *position)
{
    return repeat(give_zeros, to, BYTES_BETWEEN_PAUSES);
}

static struct vm_object *zero_mmap(struct file *file)
{
    return NULL;
}

static long random_read(struct file *file, struct iter *to, u64 *position)
{
    return repeat(give_random, to, PAGE_SIZE);
}

SYSCALL(getrandom, void *, buffer, size_t, length, unsigned, flags)
{
    struct iter to = iter_user(buffer, length);

    if (flags & ~(GRND_NONBLOCK | GRND_RANDOM | GRND_INSECURE) ||
        (flags & GRND_RANDOM && flags & GRND_INSECURE))
        return -EINVAL;
    return random_read(NULL, &to, NULL);
}

static long random_write(struct file *file, struct iter *from, u64 *position)
{
    return repeat(take_random, from, BYTES_BETWEEN_PAUSES);
}

static long random_ioctl(struct file *file, unsigned request, void *argument)
{
    return request == RNDGETENTCNT ? put_user((int *)argument, RANDOM_POOL_BITS) : -EINVAL;
}

static u32 random_poll(struct file *file, struct poller *poller)
{
    return POLL_READABLE;
}

const struct device devices[] = {
    {"null",
     DEVICE_NUMBER(1, 3),
     {.read = read_nothing, .write = discard, .seek = file_seek_nowhere}},
    {"zero",
     DEVICE_NUMBER(1, 5),
     {.read = zero_read, .write = discard, .seek = file_seek_nowhere, .mmap = zero_mmap}},
    {"full", DEVICE_NUMBER(1, 7), {.read = zero_read, .write = refuse, .seek = file_seek_nowhere}},
    {"random",
     DEVICE_NUMBER(1, 8),
     {.read = random_read,
      .write = random_write,
      .seek = file_seek_nowhere,
      .ioctl = random_ioctl,
      .poll = random_poll}},
    {"urandom",
     DEVICE_NUMBER(1, 9),
     {.read = random_read,
      .write = random_write,
      .seek = file_seek_nowhere,
      .ioctl = random_ioctl}},
    {0},
};

int device_open(struct file *file)
{
    for (const struct device *device = devices; device->name; device++) {
        if (device->number == file->inode->special_device) {
            file->ops = &device->ops;
            return 0;
        }
    }
    return tty_device_open(file);
}
