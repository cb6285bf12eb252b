/* Waiting for any of several descriptors, and the poll calls. */
#include "kernel/event/poll.h"

#include "kernel/fs/process.h"
#include "kernel/signal/signal.h"
#include "kernel/task/syscall.h"

#define WATCHES_PER_BLOCK 16
#define ENTRIES_ON_STACK 64

struct watch {
    struct waiter waiter;
    struct task *task;
    struct file *file; /* Keeps the queue alive. */
    u32 events;
};

struct watch_block {
    struct watch_block *previous;
    unsigned used;
    struct watch watches[WATCHES_PER_BLOCK];
};

struct watcher {
    struct poller poller;
    struct watch_block *block;
    bool out_of_memory;
    struct file *file; /* What is being polled. */
};

static bool watch_wake(struct waiter *waiter, u32 events)
{
    struct watch *watch = CONTAINER_OF(waiter, struct watch, waiter);

    if (!events || (events & watch->events))
        task_wake(watch->task);
    return false;
}

static void watcher_add(struct poller *poller, struct waitqueue *queue)
{
    struct watcher *watcher = CONTAINER_OF(poller, struct watcher, poller);

    if (watcher->block->used == WATCHES_PER_BLOCK) {
        struct watch_block *block = kmalloc(sizeof(*block));

        if (!block) {
            watcher->out_of_memory = true;
            return;
        }
        block->previous = watcher->block;
        block->used = 0;
        watcher->block = block;
    }
    struct watch *watch = &watcher->block->watches[watcher->block->used++];

    *watch = (struct watch){.waiter.wake = watch_wake,
                            .task = current,
                            .file = file_get(watcher->file),
                            .events = ~poller->ignored};
    waitqueue_add(queue, &watch->waiter, false);
}

/* The oldest block is the caller's own. */
static void watcher_end(struct watcher *watcher)
{
    for (struct watch_block *block = watcher->block, *previous; block; block = previous) {
        for (unsigned i = 0; i < block->used; i++) {
            waiter_remove(&block->watches[i].waiter);
            file_put(block->watches[i].file);
        }
        previous = block->previous;
        if (previous)
            kfree(block);
    }
}

static u32 poll_one(struct file *file, u32 events, struct watcher *watcher)
{
    if (!file || (file->flags & O_PATH))
        return POLLNVAL;
    if (!file->ops->poll)
        return (POLL_READABLE | POLL_WRITABLE) & events;
    watcher->file = file;
    watcher->poller.ignored = ~events;
    return file->ops->poll(file, &watcher->poller) & events;
}

/* Once an entry is ready there will be no sleep, so the later ones need no watching. */
static long poll_all(struct pollfd *entries, size_t count, u32 always, struct watcher *watcher)
{
    struct fd_table *table = current->files;
    long ready = 0;

    for (struct pollfd *entry = entries; entry < entries + count; entry++) {
        u32 events = (u16)entry->events | always;

        entry->revents =
            entry->fd < 0 ? 0 : poll_one(fd_table_find(table, entry->fd), events, watcher);
        if (entry->revents && !ready++)
            watcher->poller.add = NULL;
    }
    return ready;
}

long poll_entries(struct pollfd *entries, size_t count, u32 always, u64 deadline)
{
    struct watch_block first;
    struct watcher watcher = {.poller.add = deadline ? watcher_add : NULL, .block = &first};

    first.previous = NULL;
    first.used = 0;
    long result = poll_all(entries, count, always, &watcher);
    int error = deadline ? 0 : -ETIMEDOUT;

    watcher.poller.add = NULL;
    if (!result && watcher.out_of_memory)
        result = -ENOMEM;
    while (!result && !error) {
        error = task_sleep(SLEEP_INTERRUPTIBLE, deadline);
        result = poll_all(entries, count, always, &watcher);
    }
    watcher_end(&watcher);
    return !result && (error != -ETIMEDOUT || task_is_signalled(current)) ? -ERESTARTNOHAND
                                                                          : result;
}

int poll_deadline_from_user(const struct timespec *user, u64 *deadline)
{
    u64 timeout;

    *deadline = NO_DEADLINE;
    if (!user)
        return 0;
    int error = timespec_from_user(user, &timeout);

    if (!error)
        *deadline = poll_deadline(timeout);
    return error;
}

u64 poll_time_left(u64 deadline)
{
    u64 now = clock_monotonic();

    return deadline > now ? deadline - now : 0;
}

/* A restarted call reads the time left. If that cannot be stored, it must not restart. */
long poll_finish(long result, struct timespec *user_timeout, u64 deadline)
{
    result = signal_end_mask(result);
    if (user_timeout && deadline &&
        put_user(user_timeout, timespec_from_ns(poll_time_left(deadline))) &&
        result == -ERESTARTNOHAND)
        return -EINTR;
    return result;
}

/* Another thread may be changing the other fields. Most results are what they were last time. */
static int store_results(struct pollfd *user, const struct pollfd *entries, size_t count)
{
    struct pollfd old[ENTRIES_ON_STACK];

    for (size_t first = 0; first < count; first += ARRAY_SIZE(old)) {
        size_t batch = MIN(count - first, ARRAY_SIZE(old));

        if (copy_from_user(old, user + first, batch * sizeof(*old)))
            return -EFAULT;
        for (size_t i = first; i < first + batch; i++)
            if (old[i - first].revents != entries[i].revents &&
                put_user(&user[i].revents, entries[i].revents))
                return -EFAULT;
    }
    return 0;
}

static long poll_user_entries(struct pollfd *user, unsigned count, u64 deadline)
{
    struct pollfd few[ENTRIES_ON_STACK];
    size_t size = count * sizeof(*user);

    if (count > current_limit(RLIMIT_NOFILE))
        return -EINVAL;
    struct pollfd *entries = count <= ARRAY_SIZE(few) ? few : kmalloc(size);

    if (!entries)
        return -ENOMEM;
    long result = count ? copy_from_user(entries, user, size) : 0;

    if (!result) {
        result = poll_entries(entries, count, POLLERR | POLLHUP, deadline);
        if (store_results(user, entries, count))
            result = -EFAULT;
    }
    if (entries != few)
        kfree(entries);
    return result;
}

SYSCALL(poll, struct pollfd *, entries, unsigned, count, int, milliseconds)
{
    u64 deadline = deadline_resume(poll_deadline_ms(milliseconds));
    long result = poll_user_entries(entries, count, deadline);

    return result == -ERESTARTNOHAND ? restart_with_deadline(deadline) : result;
}

SYSCALL(ppoll, struct pollfd *, entries, unsigned, count, struct timespec *, timeout, const u64 *,
        mask, size_t, mask_size)
{
    u64 deadline;
    int error = poll_deadline_from_user(timeout, &deadline);

    if (!error)
        error = signal_begin_mask(mask, mask_size);
    if (error)
        return error;
    return poll_finish(poll_user_entries(entries, count, deadline), timeout, deadline);
}
