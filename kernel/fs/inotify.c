#include "kernel/fs/share/share.h"

#include "kernel/base/page.h"
#include "kernel/lib/radix.h"
#include "kernel/task/syscall.h"

#include <asm/ioctls.h>

#define WATCH_OPTIONS (IN_ONESHOT | IN_EXCL_UNLINK)
#define KNOWN_BITS                                                                          \
    (IN_ALL_EVENTS | WATCH_OPTIONS | IN_UNMOUNT | IN_Q_OVERFLOW | IN_IGNORED | IN_ONLYDIR | \
     IN_DONT_FOLLOW | IN_MASK_CREATE | IN_MASK_ADD | IN_ISDIR)

struct queued_event {
    TAILQ_ENTRY(queued_event) link;
    struct inotify_event *event; /* Follows this in memory. */
};

struct inotify {
    struct radix watches; /* By ID. */
    int last_id;
    TAILQ_HEAD(event_queue, queued_event) events;
    size_t event_count, event_bytes;
    struct waitqueue readers;
};

struct inotify_watch {
    struct inotify *inotify;
    struct inode *inode;
    int id;
    u32 mask;
    LIST_ENTRY(inotify_watch) link;
};

unsigned inotify_watch_count;

static size_t event_size(const struct inotify_event *event)
{
    return sizeof(*event) + event->len;
}

static void post(struct inotify *inotify, int id, u32 mask, u32 cookie, const char *name)
{
    struct inotify_event header = {.wd = id, .mask = mask, .cookie = cookie};

    if (inotify->event_count >= INOTIFY_MAX_QUEUED || memory_is_short()) {
        header = (struct inotify_event){.wd = -1, .mask = IN_Q_OVERFLOW};
        name = NULL;
    }
    header.len = name ? ALIGN_UP(strlen(name) + 1, sizeof(header)) : 0;
    const struct queued_event *last = TAILQ_LAST(&inotify->events, event_queue);

    if (last && !memcmp(last->event, &header, sizeof(header)) &&
        (!name || strcmp(last->event->name, name) == 0))
        return;
    struct queued_event *queued = kzalloc(sizeof(*queued) + event_size(&header));

    if (!queued)
        return;
    queued->event = memcpy(queued + 1, &header, sizeof(header));
    if (name)
        strlcpy(queued->event->name, name, header.len);
    TAILQ_INSERT_TAIL(&inotify->events, queued, link);
    inotify->event_count++;
    inotify->event_bytes += event_size(&header);
    waitqueue_wake(&inotify->readers, POLL_READABLE);
}

static void drop_first_event(struct inotify *inotify)
{
    struct queued_event *first = TAILQ_FIRST(&inotify->events);

    TAILQ_REMOVE(&inotify->events, first, link);
    inotify->event_count--;
    inotify->event_bytes -= event_size(first->event);
    kfree(first);
}

static void end_watch(struct inotify_watch *watch)
{
    post(watch->inotify, watch->id, IN_IGNORED, 0, NULL);
    radix_remove(&watch->inotify->watches, watch->id);
    LIST_REMOVE(watch, link);
    inotify_watch_count--;
    if (LIST_EMPTY(&watch->inode->watches) && is_share(watch->inode))
        share_unfollow(watch->inode);
    inode_put(watch->inode);
    kfree(watch);
}

/* Watches that have any of the `excluded` options are not told. */
static void deliver(struct inode *inode, u32 mask, u32 cookie, const char *name, u32 excluded)
{
    struct inotify_watch *watch, *next;

    LIST_FOREACH_SAFE(watch, &inode->watches, link, next) {
        if (!(watch->mask & mask & IN_ALL_EVENTS) || (watch->mask & excluded))
            continue;
        post(watch->inotify, watch->id, mask, cookie, name);
        if (watch->mask & IN_ONESHOT)
            end_watch(watch);
    }
}

static void deliver_own(struct inode *inode, u32 mask, u32 cookie, const char *name, u32 excluded)
{
    if (!LIST_EMPTY(&inode->watches) && is_share(inode))
        share_expect_echo(inode, mask, name);
    deliver(inode, mask, cookie, name, excluded);
}

void notify_inode(struct inode *inode, u32 mask, const char *name, u32 cookie)
{
    deliver_own(inode, mask, cookie, name, 0);
}

void notify_from_host(struct inode *inode, const struct inotify_event *event)
{
    const struct inotify_watch *watch;

    if (event->mask & IN_Q_OVERFLOW) {
        LIST_FOREACH(watch, &inode->watches, link)
            post(watch->inotify, event->wd, event->mask, 0, NULL);
    } else if (event->mask & IN_DELETE_SELF) {
        notify_deleted(inode);
    } else {
        deliver(inode, event->mask, event->cookie, event->len ? event->name : NULL, 0);
    }
}

void notify_watchers(struct dentry *dentry, u32 mask)
{
    u32 excluded = dentry->flags & DENTRY_DELETED ? IN_EXCL_UNLINK : 0;

    mask |= notify_type(dentry->inode);
    if (dentry->parent && dentry->parent->inode->mount == dentry->inode->mount)
        deliver_own(dentry->parent->inode, mask, 0, dentry->name, excluded);
    deliver_own(dentry->inode, mask, 0, NULL, excluded);
}

void notify_deleted(struct inode *inode)
{
    struct inotify_watch *watch, *next;

    notify_inode(inode, IN_DELETE_SELF, NULL, 0);
    LIST_FOREACH_SAFE(watch, &inode->watches, link, next)
        end_watch(watch);
}

static long inotify_read(struct file *file, struct iter *to, u64 *position)
{
    struct inotify *inotify = file->data;
    long total = 0;

    while (!inotify->event_count) {
        int error = file_wait(file, &inotify->readers, POLLIN);

        if (error)
            return error;
    }
    while (inotify->event_count) {
        const struct inotify_event *event = TAILQ_FIRST(&inotify->events)->event;
        size_t size = event_size(event);

        if (size > to->remaining)
            return total ? total : -EINVAL;
        if (iter_copy_out(to, event, size) != size)
            return total ? total : -EFAULT;
        total += (long)size;
        drop_first_event(inotify);
    }
    return total;
}

static long inotify_ioctl(struct file *file, unsigned request, void *argument)
{
    const struct inotify *inotify = file->data;

    return request == FIONREAD ? put_user((int *)argument, (int)inotify->event_bytes) : -ENOTTY;
}

static u32 inotify_poll(struct file *file, struct poller *poller)
{
    struct inotify *inotify = file->data;

    poller_add(poller, &inotify->readers);
    return inotify->event_count ? POLL_READABLE : 0;
}

static void inotify_release(struct file *file)
{
    struct inotify *inotify = file->data;
    struct inotify_watch *watch;

    for (u64 id = 0; (watch = radix_next(&inotify->watches, &id));)
        end_watch(watch);
    while (inotify->event_count)
        drop_first_event(inotify);
    kfree(inotify);
}

static const struct file_ops inotify_ops = {
    .read = inotify_read,
    .ioctl = inotify_ioctl,
    .poll = inotify_poll,
    .release = inotify_release,
};

bool file_is_inotify(const struct file *file)
{
    return file->ops == &inotify_ops;
}

SYSCALL(inotify_init1, int, flags)
{
    if (flags & ~(IN_CLOEXEC | IN_NONBLOCK))
        return -EINVAL;
    struct inotify *inotify = kzalloc(sizeof(*inotify));

    if (!inotify)
        return -ENOMEM;
    TAILQ_INIT(&inotify->events);
    struct file *file = file_create_anonymous("inotify", 0, &inotify_ops, inotify, flags);

    if (!pointer_error(file))
        return fd_install(file, flags & IN_CLOEXEC);
    kfree(inotify);
    return pointer_error(file);
}

SYSCALL(inotify_init, void)
{
    return sys_inotify_init1(0);
}

/* With no new reference, or an error pointer. */
static struct inotify *inotify_at(int fd)
{
    const struct file *file = fd_table_find(current->files, fd);

    if (!file)
        return error_pointer(-EBADF);
    return file_is_inotify(file) ? file->data : error_pointer(-EINVAL);
}

static int set_watch(struct inotify *inotify, struct inode *inode, u32 mask)
{
    struct inotify_watch *watch;

    LIST_FOREACH(watch, &inode->watches, link) {
        if (watch->inotify != inotify)
            continue;
        if (mask & IN_MASK_CREATE)
            return -EEXIST;
        watch->mask = mask & IN_MASK_ADD ? watch->mask | mask : mask;
        return watch->id;
    }
    watch = memory_is_short() || inotify->last_id == INT32_MAX ? NULL : kmalloc(sizeof(*watch));
    if (!watch || radix_set(&inotify->watches, inotify->last_id + 1, watch)) {
        kfree(watch);
        return -ENOSPC;
    }
    *watch = (struct inotify_watch){inotify, inode_get(inode), ++inotify->last_id, .mask = mask};
    LIST_INSERT_HEAD(&inode->watches, watch, link);
    inotify_watch_count++;
    return watch->id;
}

SYSCALL_LIMIT(inotify_add_watch, "of a host process it reports only changes, on local disks");
SYSCALL(inotify_add_watch, int, fd, const char *, path, unsigned, mask)
{
    if (!mask || (mask & ~KNOWN_BITS) || ((mask & IN_MASK_ADD) && (mask & IN_MASK_CREATE)))
        return -EINVAL;
    struct inotify *inotify = inotify_at(fd);

    if (pointer_error(inotify))
        return pointer_error(inotify);
    struct dentry *dentry =
        user_lookup(AT_FDCWD, path, mask & IN_DONT_FOLLOW ? AT_SYMLINK_NOFOLLOW : 0);

    if (pointer_error(dentry))
        return pointer_error(dentry);
    int result = (mask & IN_ONLYDIR) && !S_ISDIR(dentry->inode->mode)
                     ? -ENOTDIR
                     : inode_permission(dentry->inode, MAY_READ);

    if (!result)
        result = set_watch(inotify, dentry->inode, mask);
    if (result > 0 && is_share(dentry->inode))
        share_follow(dentry);
    dentry_put(dentry);
    return result;
}

SYSCALL(inotify_rm_watch, int, fd, int, id)
{
    struct inotify *inotify = inotify_at(fd);

    if (pointer_error(inotify))
        return pointer_error(inotify);
    struct inotify_watch *watch = radix_get(&inotify->watches, (unsigned)id);

    if (!watch)
        return -EINVAL;
    end_watch(watch);
    return 0;
}
