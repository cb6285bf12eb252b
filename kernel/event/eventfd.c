/* eventfd: a counter that can be waited for. */
#include "kernel/event/event.h"
#include "kernel/task/syscall.h"

#define EFD_SEMAPHORE 1
#define COUNTER_MAX (UINT64_MAX - 1)

struct eventfd {
    u64 counter;
    bool semaphore;
    struct waitqueue waiters;
};

static long eventfd_read(struct file *file, struct iter *to, u64 *position)
{
    struct eventfd *event = file->data;

    if (to->remaining < sizeof(u64))
        return -EINVAL;
    while (!event->counter) {
        int error = file_wait(file, &event->waiters, POLLIN);

        if (error)
            return error;
    }
    u64 taken = event->semaphore ? 1 : event->counter;

    if (iter_copy_out(to, &taken, sizeof(taken)) != sizeof(taken))
        return -EFAULT;
    event->counter -= taken;
    waitqueue_wake(&event->waiters, POLL_WRITABLE);
    return sizeof(taken);
}

static long eventfd_write(struct file *file, struct iter *from, u64 *position)
{
    struct eventfd *event = file->data;
    u64 added;

    if (from->remaining < sizeof(added))
        return -EINVAL;
    if (iter_copy_in(&added, from, sizeof(added)) != sizeof(added))
        return -EFAULT;
    if (added > COUNTER_MAX)
        return -EINVAL;
    while (added > COUNTER_MAX - event->counter) {
        int error = file_wait(file, &event->waiters, POLLOUT);

        if (error)
            return error;
    }
    event->counter += added;
    waitqueue_wake(&event->waiters, POLL_READABLE);
    return sizeof(added);
}

static u32 eventfd_poll(struct file *file, struct poller *poller)
{
    struct eventfd *event = file->data;

    poller_add(poller, &event->waiters);
    return (event->counter ? POLLIN : 0) | (event->counter < COUNTER_MAX ? POLLOUT : 0);
}

static void eventfd_release(struct file *file)
{
    kfree(file->data);
}

static const struct file_ops eventfd_ops = {
    .read = eventfd_read,
    .write = eventfd_write,
    .seek = file_seek_nowhere,
    .poll = eventfd_poll,
    .release = eventfd_release,
};

SYSCALL(eventfd2, unsigned, initial, int, flags)
{
    if (flags & ~(O_CLOEXEC | O_NONBLOCK | EFD_SEMAPHORE))
        return -EINVAL;
    struct eventfd *event = kzalloc(sizeof(*event));

    if (!event)
        return -ENOMEM;
    event->counter = initial;
    event->semaphore = flags & EFD_SEMAPHORE;
    return event_file_install("[eventfd]", &eventfd_ops, event, flags);
}

SYSCALL(eventfd, unsigned, initial)
{
    return sys_eventfd2(initial, 0);
}
