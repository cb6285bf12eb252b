/*
 * epoll. An item listens on its file's queues, and a wake-up puts it on the set's ready list. That
 * list holds only suspects: each is polled again before it is reported.
 */
#include "kernel/base/page.h"
#include "kernel/event/poll.h"
#include "kernel/fs/vfs.h"
#include "kernel/signal/signal.h"
#include "kernel/task/syscall.h"

#include <linux/eventpoll.h>

#define DELIVERY_BITS (EPOLLWAKEUP | EPOLLONESHOT | EPOLLET | EPOLLEXCLUSIVE)
#define ALLOWED_WITH_EXCLUSIVE \
    (EPOLLIN | EPOLLOUT | EPOLLERR | EPOLLHUP | EPOLLWAKEUP | EPOLLET | EPOLLEXCLUSIVE)
/* Links in a chain of sets that watch each other. */
#define MAX_NESTING 4
#define QUEUES_PER_FILE 2

struct epoll_hook {
    struct waiter waiter;
    struct epoll_item *item;
};

struct epoll_item {
    struct epoll *set;
    struct file *file; /* With no reference: the item goes when the file does. */
    int fd;
    struct epoll_event event;
    bool queued;
    TAILQ_ENTRY(epoll_item) ready_link;
    LIST_ENTRY(epoll_item) set_link, file_link;
    struct poller poller;
    unsigned hook_count;
    struct epoll_hook hooks[QUEUES_PER_FILE];
};

struct epoll {
    struct file *file; /* Known from the first epoll_ctl on. */
    LIST_HEAD(, epoll_item) items;
    TAILQ_HEAD(, epoll_item) ready;
    size_t ready_count;
    struct waitqueue sleepers; /* In epoll_wait; an event wakes one. */
    struct waitqueue pollers;  /* Watching the set itself. */

    /* Sets can form a graph with very many paths, so a walk visits each set once. */
    u64 last_walk;
    int chain_length;
};

struct sleeper {
    struct waiter waiter;
    struct task *task;
};

static const struct file_ops epoll_ops;
static u64 walk_number;

static struct epoll *epoll_of(const struct file *file)
{
    return file->ops == &epoll_ops ? file->data : NULL;
}

static bool first_visit(struct epoll *set)
{
    bool first = set->last_walk != walk_number;

    set->last_walk = walk_number;
    return first;
}

static u32 item_wanted(const struct epoll_item *item)
{
    return item->event.events & ~DELIVERY_BITS;
}

static u32 item_poll(struct epoll_item *item)
{
    item->poller.ignored = ~item_wanted(item);
    return item->file->ops->poll(item->file, &item->poller) & item_wanted(item);
}

static void item_queue(struct epoll_item *item)
{
    if (item->queued)
        return;
    item->queued = true;
    item->set->ready_count++;
    TAILQ_INSERT_TAIL(&item->set->ready, item, ready_link);
}

static void item_unqueue(struct epoll_item *item)
{
    if (!item->queued)
        return;
    item->queued = false;
    item->set->ready_count--;
    TAILQ_REMOVE(&item->set->ready, item, ready_link);
}

static void wake_pollers(struct epoll *set)
{
    static unsigned depth;

    if (!depth++)
        walk_number++;
    if (first_visit(set))
        waitqueue_wake(&set->pollers, POLL_READABLE);
    depth--;
}

static void item_announce(struct epoll_item *item)
{
    item_queue(item);
    waitqueue_wake(&item->set->sleepers, 0);
    if (waitqueue_active(&item->set->pollers))
        wake_pollers(item->set);
}

static bool hook_wake(struct waiter *waiter, u32 events)
{
    struct epoll_item *item = CONTAINER_OF(waiter, struct epoll_hook, waiter)->item;
    bool has_sleeper = waitqueue_active(&item->set->sleepers);

    if (!(item_wanted(item) & (events ? events : UINT32_MAX)))
        return false;
    item_announce(item);
    /* A hang-up or an error is for everyone. */
    return (item->event.events & EPOLLEXCLUSIVE) && has_sleeper && events &&
           !(events & (POLLHUP | POLLERR));
}

static void item_hook(struct poller *poller, struct waitqueue *queue)
{
    struct epoll_item *item = CONTAINER_OF(poller, struct epoll_item, poller);

    ASSERT(item->hook_count < QUEUES_PER_FILE);
    struct epoll_hook *hook = &item->hooks[item->hook_count++];

    hook->item = item;
    hook->waiter.wake = hook_wake;
    waitqueue_add(queue, &hook->waiter, item->event.events & EPOLLEXCLUSIVE);
}

static void item_remove(struct epoll_item *item)
{
    for (unsigned i = 0; i < item->hook_count; i++)
        waiter_remove(&item->hooks[i].waiter);
    item_unqueue(item);
    LIST_REMOVE(item, set_link);
    LIST_REMOVE(item, file_link);
    kfree(item);
}

static struct epoll_item *item_find(const struct epoll *set, const struct file *file, int fd)
{
    struct epoll_item *item;

    LIST_FOREACH(item, &file->epoll_items, file_link)
        if (item->set == set && item->fd == fd)
            break;
    return item;
}

static void forget_file(struct file *file)
{
    struct epoll_item *item, *next;

    LIST_FOREACH_SAFE(item, &file->epoll_items, file_link, next)
        item_remove(item);
}

/* The longest chain of sets that `set` watches; too long if it reaches `watcher`. */
static int chain_below(struct epoll *set, const struct epoll *watcher)
{
    struct epoll_item *item;

    if (set == watcher)
        return MAX_NESTING;
    if (first_visit(set)) {
        set->chain_length = 0;
        LIST_FOREACH(item, &set->items, set_link) {
            int length = epoll_of(item->file) ? 1 + chain_below(item->file->data, watcher) : 0;

            set->chain_length = MAX(set->chain_length, length);
        }
    }
    return set->chain_length;
}

static int chain_above(struct epoll *set)
{
    struct epoll_item *item;

    if (first_visit(set)) {
        set->chain_length = 0;
        LIST_FOREACH(item, &set->file->epoll_items, file_link) {
            int length = 1 + chain_above(item->set);

            set->chain_length = MAX(set->chain_length, length);
        }
    }
    return set->chain_length;
}

static bool may_nest(struct epoll *outer, struct epoll *inner)
{
    walk_number++;
    int below = chain_below(inner, outer);

    walk_number++;
    return chain_above(outer) + 1 + below <= MAX_NESTING;
}

static int item_add(struct epoll *set, struct file *file, int fd, struct epoll_event event)
{
    if (epoll_of(file) && !may_nest(set, file->data))
        return -ELOOP;
    struct epoll_item *item = memory_is_short() ? NULL : kmalloc(sizeof(*item));

    if (!item)
        return -ENOMEM;
    *item = (struct epoll_item){
        .set = set, .file = file, .fd = fd, .event = event, .poller.add = item_hook};
    LIST_INSERT_HEAD(&set->items, item, set_link);
    LIST_INSERT_HEAD(&file->epoll_items, item, file_link);
    file->leave_epoll = forget_file;
    if (item_poll(item))
        item_announce(item);
    item->poller.add = NULL;
    return 0;
}

static int item_change(struct epoll_item *item, struct epoll_event event)
{
    if (item->event.events & EPOLLEXCLUSIVE)
        return -EINVAL;
    item->event = event;
    if (!item->queued && item_poll(item))
        item_announce(item);
    return 0;
}

static int epoll_control(struct file *set_file, int operation, struct file *file, int fd,
                         struct epoll_event event)
{
    struct epoll *set = epoll_of(set_file);

    if (!file->ops->poll)
        return -EPERM;
    if (!set || file == set_file)
        return -EINVAL;
    if ((event.events & EPOLLEXCLUSIVE) &&
        (operation == EPOLL_CTL_MOD || epoll_of(file) || (event.events & ~ALLOWED_WITH_EXCLUSIVE)))
        return -EINVAL;
    struct epoll_item *item = item_find(set, file, fd);

    set->file = set_file;
    event.events |= EPOLLERR | EPOLLHUP;
    switch (operation) {
    case EPOLL_CTL_ADD:
        return item ? -EEXIST : item_add(set, file, fd, event);
    case EPOLL_CTL_MOD:
        return item ? item_change(item, event) : -ENOENT;
    case EPOLL_CTL_DEL:
        if (!item)
            return -ENOENT;
        item_remove(item);
        return 0;
    default:
        return -EINVAL;
    }
}

SYSCALL(epoll_ctl, int, set_fd, int, operation, int, fd, const struct epoll_event *, user_event)
{
    struct epoll_event event = {0};

    if (operation != EPOLL_CTL_DEL && get_user(&event, user_event))
        return -EFAULT;
    struct file *set_file = fd_get(set_fd);

    if (!set_file)
        return -EBADF;
    struct file *file = fd_get(fd);
    int error = file ? epoll_control(set_file, operation, file, fd, event) : -EBADF;

    if (file)
        file_put(file);
    file_put(set_file);
    return error;
}

/* A level-triggered item goes to the back of the list, so that none starves. */
static long epoll_collect(struct epoll *set, struct epoll_event *user, int room)
{
    long count = 0;

    for (size_t left = set->ready_count; left && count < room; left--) {
        struct epoll_item *item = TAILQ_FIRST(&set->ready);
        struct epoll_event event = {item_poll(item), item->event.data};

        if (event.events && put_user(&user[count], event))
            return count ? count : -EFAULT;
        item_unqueue(item);
        if (!event.events)
            continue;
        count++;
        if (item->event.events & EPOLLONESHOT)
            item->event.events &= DELIVERY_BITS;
        else if (!(item->event.events & EPOLLET))
            item_queue(item);
    }
    return count;
}

/* It leaves the queue at once, so that the next event wakes another. */
static bool sleeper_wake(struct waiter *waiter, u32 events)
{
    waiter_remove(waiter);
    task_wake(CONTAINER_OF(waiter, struct sleeper, waiter)->task);
    return true;
}

static long epoll_await(struct epoll *set, struct epoll_event *user, int room, u64 deadline)
{
    struct sleeper sleeper = {.waiter.wake = sleeper_wake, .task = current};
    int error = deadline ? 0 : -ETIMEDOUT;
    long count;

    while (!(count = epoll_collect(set, user, room)) && !error) {
        waitqueue_add(&set->sleepers, &sleeper.waiter, false);
        error = task_sleep(SLEEP_INTERRUPTIBLE, deadline);
        waiter_remove(&sleeper.waiter);
    }
    if (set->ready_count)
        waitqueue_wake(&set->sleepers, 0);
    return count || error == -ETIMEDOUT ? count : -EINTR;
}

static long epoll_wait_until(int fd, struct epoll_event *user, int room, u64 deadline)
{
    if (room <= 0 || room > INT32_MAX / sizeof(*user))
        return -EINVAL;
    if (!user_range_ok(user, room * sizeof(*user)))
        return -EFAULT;
    struct file *file = event_file_get(fd, &epoll_ops);

    if (pointer_error(file))
        return pointer_error(file);
    long result = epoll_await(file->data, user, room, deadline);

    file_put(file);
    return result;
}

static long epoll_wait_masked(int fd, struct epoll_event *user, int room, u64 deadline,
                              const u64 *mask, size_t mask_size)
{
    int error = signal_begin_mask(mask, mask_size);

    return error ? error : signal_end_mask(epoll_wait_until(fd, user, room, deadline));
}

SYSCALL(epoll_wait, int, fd, struct epoll_event *, events, int, room, int, milliseconds)
{
    return epoll_wait_until(fd, events, room, poll_deadline_ms(milliseconds));
}

SYSCALL(epoll_pwait, int, fd, struct epoll_event *, events, int, room, int, milliseconds,
        const u64 *, mask, size_t, mask_size)
{
    return epoll_wait_masked(fd, events, room, poll_deadline_ms(milliseconds), mask, mask_size);
}

SYSCALL(epoll_pwait2, int, fd, struct epoll_event *, events, int, room, const struct timespec *,
        timeout, const u64 *, mask, size_t, mask_size)
{
    u64 deadline;
    int error = poll_deadline_from_user(timeout, &deadline);

    return error ? error : epoll_wait_masked(fd, events, room, deadline, mask, mask_size);
}

static u32 epoll_poll(struct file *file, struct poller *poller)
{
    struct epoll *set = file->data;

    poller_add(poller, &set->pollers);
    while (set->ready_count) {
        if (item_poll(TAILQ_FIRST(&set->ready)))
            return POLL_READABLE;
        item_unqueue(TAILQ_FIRST(&set->ready));
    }
    return 0;
}

static void epoll_release(struct file *file)
{
    struct epoll *set = file->data;
    struct epoll_item *item, *next;

    LIST_FOREACH_SAFE(item, &set->items, set_link, next)
        item_remove(item);
    kfree(set);
}

static const struct file_ops epoll_ops = {
    .seek = file_seek_nowhere,
    .poll = epoll_poll,
    .release = epoll_release,
};

SYSCALL(epoll_create1, int, flags)
{
    if (flags & ~EPOLL_CLOEXEC)
        return -EINVAL;
    struct epoll *set = kzalloc(sizeof(*set));

    if (!set)
        return -ENOMEM;
    TAILQ_INIT(&set->ready);
    return event_file_install("[eventpoll]", &epoll_ops, set, flags);
}

SYSCALL(epoll_create, int, size)
{
    return size > 0 ? sys_epoll_create1(0) : -EINVAL;
}
