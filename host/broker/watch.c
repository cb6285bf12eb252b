/* Tells the guest when what it has cached of a share changes on the host. */
#include <linux/magic.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "host/broker/events.h"
#include "host/broker/loop.h"
#include "host/broker/paths.h"
#include "host/util.h"

/* IN_CLOSE_WRITE is the only sign of a write through a mapping. */
#define CHANGES                                                                                \
    (IN_ATTRIB | IN_MODIFY | IN_CLOSE_WRITE | IN_CREATE | IN_DELETE | IN_MOVE | IN_MOVE_SELF | \
     IN_DELETE_SELF)
#define ZFS_MAGIC 0x2fc12fc1

static int inotify_fd;
/* Watches count against the user's other programs, so the guest gets only so many. */
static atomic_bool exhausted;

/* The events that the guest wants whole, until it fetches them. */
static struct {
    pthread_mutex_t lock; /* Also held to read `inotify_fd`. */
    atomic_bool wanted[HC_MAX_OBSERVED];
    bool overflowed;
    size_t size;
    char bytes[HC_CHANGES_SIZE - sizeof(struct inotify_event)];
} kept;

static void keep(const struct inotify_event *event)
{
    size_t size = sizeof(*event) + event->len;

    if (event->mask & IN_Q_OVERFLOW) {
        kept.overflowed = true;
    } else if (event->wd < HC_MAX_OBSERVED && kept.wanted[event->wd]) {
        kept.overflowed |= size > sizeof(kept.bytes) - kept.size;
        if (!kept.overflowed) {
            memcpy(kept.bytes + kept.size, event, size);
            kept.size += size;
        }
    }
}

static void read_changes(void)
{
    _Alignas(struct inotify_event) char buffer[4096];
    ssize_t size;

    while ((size = read(inotify_fd, buffer, sizeof(buffer))) > 0) {
        int last = 0;

        for (const char *next = buffer; next < buffer + size;) {
            const struct inotify_event *event = (const struct inotify_event *)next;

            next += sizeof(*event) + event->len;
            keep(event);
            if (event->mask & IN_IGNORED)
                event_post(HC_EVENT_FILES, (uint32_t)event->wd, 1);
            else if ((event->mask & IN_Q_OVERFLOW) || events_are_held())
                event_post(HC_EVENT_FILES, 0, 0);
            else if (event->wd != last)
                event_post(HC_EVENT_FILES, (uint32_t)event->wd, 0);
            last = event->wd;
        }
    }
}

static void forward_changes(struct loop_source *source, uint32_t events)
{
    (void)source, (void)events;
    pthread_mutex_lock(&kept.lock);
    read_changes();
    pthread_mutex_unlock(&kept.lock);
}

int64_t serve_changes(struct call *call)
{
    static const struct inotify_event overflow = {.wd = -1, .mask = IN_Q_OVERFLOW};

    if (call->args[0].length < HC_CHANGES_SIZE)
        return -EINVAL;
    pthread_mutex_lock(&kept.lock);
    read_changes();
    size_t size = kept.size + (kept.overflowed ? sizeof(overflow) : 0);

    memcpy(mempcpy(call->args[0].out, kept.bytes, kept.size), &overflow, size - kept.size);
    kept.size = 0;
    kept.overflowed = false;
    pthread_mutex_unlock(&kept.lock);
    return (int64_t)size;
}

/* Each user may have only a few instances. Without one, the guest checks again on each use. */
void watch_prepare(void)
{
    static struct loop_source source = {forward_changes};

    pthread_mutex_init(&kept.lock, NULL);
    inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    exhausted = inotify_fd < 0 || loop_add(inotify_fd, EPOLLIN, &source);
}

/* Elsewhere, as on a network, files change without this kernel's knowledge. */
static bool reports_changes(int fd)
{
    static const uint32_t local[] = {
        EXT4_SUPER_MAGIC,      XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
        F2FS_SUPER_MAGIC,      ZFS_MAGIC,       TMPFS_MAGIC,
        RAMFS_MAGIC,           SQUASHFS_MAGIC,  EROFS_SUPER_MAGIC_V1,
        OVERLAYFS_SUPER_MAGIC,
    };
    struct statfs status;

    if (fstatfs(fd, &status))
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(local); i++)
        if ((uint32_t)status.f_type == local[i])
            return true;
    return false;
}

static int64_t observe(const struct target *target, const struct call *call)
{
    if (exhausted || !reports_changes(target->fd))
        return -EOPNOTSUPP;
    int id = inotify_add_watch(inotify_fd, target_path(target).text, CHANGES);

    if (id < 0)
        return -errno;
    if (id >= HC_MAX_OBSERVED) {
        exhausted = true;
        return -EOPNOTSUPP;
    }
    if (call->args[2].value)
        kept.wanted[id] = true;
    /* After the watch is in place, so that no change falls between the two. */
    int error = attributes_report(target->fd, "", &call->args[3]);

    return error ? error : id;
}

int64_t serve_observe(struct call *call)
{
    struct target target;
    int error = target_open(&target, call->args, PATH_READ);

    return error ? error : target_close(&target, observe(&target, call));
}
