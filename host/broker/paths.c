#include "host/broker/paths.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "host/path.h"
#include "host/util.h"

/* File times come from a clock that ticks at least this often. */
#define TIME_STAMP_GRAIN_NS 20000000
#define PROC_FD "/proc/self/fd/"

static const struct config *sandbox;
static int proc_fd;

void paths_prepare(const struct config *config)
{
    sandbox = config;
    proc_fd = (int)must(open(PROC_FD, O_PATH | O_DIRECTORY | O_CLOEXEC), "open " PROC_FD);
}

/*
 * What the guest mounts on top of a share is hidden from it there, and the host holds it to that:
 * otherwise a read-only share inside a writable one could be changed through the outer handle.
 */
static bool meets_mount(const struct call_argument *path, bool from_above)
{
    const struct handle *start = path[0].handle;

    if (start->fd != start->share->fd)
        return false;
    for (size_t i = 0; i < sandbox->mount_count; i++) {
        const char *covered = path_inside(start->share->guest_path, sandbox->mounts[i].guest_path);

        if (covered && *covered &&
            (from_above ? path_inside(path[1].string, covered)
                        : path_inside(covered, path[1].string)))
            return true;
    }
    return false;
}

bool path_holds_mount(const struct call_argument *path)
{
    return meets_mount(path, true);
}

static bool is_plain(const char *path)
{
    for (;;) {
        size_t length = strcspn(path, "/");

        if (length <= 2 && strspn(path, ".") == length)
            return false;
        if (!path[length])
            return true;
        path += length + 1;
    }
}

int path_check(const struct call_argument *path, enum path_use use)
{
    const struct handle *start = path[0].handle;

    if (!start->share)
        return -EBADF;
    if (use == PATH_CHANGE && !(start->rights & RIGHT_CHANGE))
        return -EROFS;
    if (!*path[1].string)
        return 0;
    if (start->kind != HANDLE_PATH || !is_plain(path[1].string))
        return -EINVAL;
    return meets_mount(path, false) ? -EACCES : 0;
}

static int resolve(struct target *target, int start, const char *path)
{
    struct open_how how = {
        .flags = O_PATH | O_NOFOLLOW | O_CLOEXEC,
        .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS,
    };

    target->borrowed = !*path;
    target->fd =
        *path ? (int)or_errno(syscall(SYS_openat2, start, path, &how, sizeof(how))) : start;
    return target->fd < 0 ? target->fd : 0;
}

int target_open(struct target *target, const struct call_argument *path, enum path_use use)
{
    int error = path_check(path, use);

    return error ? error : resolve(target, path[0].handle->fd, path[1].string);
}

int target_open_parent(struct target *target, const struct call_argument *path)
{
    const char *text = path[1].string;
    const char *slash = strrchr(text, '/');
    char parent[HC_MAX_STRING + 1];
    int error = path_check(path, PATH_CHANGE);

    if (error)
        return error;
    if (!*text)
        return -EBUSY;
    /* With the slash kept, a link in the parent's place is refused like any other on the way. */
    target->name = slash ? slash + 1 : text;
    *(char *)mempcpy(parent, text, (size_t)(target->name - text)) = '\0';
    return resolve(target, path[0].handle->fd, parent);
}

int64_t target_close(const struct target *target, int64_t result)
{
    if (!target->borrowed)
        close(target->fd);
    return result;
}

struct proc_path target_path(const struct target *target)
{
    struct proc_path path;

    snprintf(path.text, sizeof(path.text), PROC_FD "%d", target->fd);
    return path;
}

int target_reopen(const struct target *target, int flags)
{
    struct proc_path path = target_path(target);

    return (int)or_errno(openat(proc_fd, path.text + strlen(PROC_FD), flags | O_CLOEXEC));
}

static struct hc_time time_from(struct statx_timestamp time)
{
    return (struct hc_time){time.tv_sec, time.tv_nsec};
}

static bool is_recent(struct statx_timestamp time)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    if (time.tv_sec < now.tv_sec - 2 || time.tv_sec > now.tv_sec + 2)
        return false;
    /* No fraction suggests a file system that counts whole seconds. */
    return !time.tv_nsec ||
           (now.tv_sec - time.tv_sec) * (int64_t)NS_PER_SECOND + now.tv_nsec - time.tv_nsec <
               TIME_STAMP_GRAIN_NS;
}

int attributes_read(int fd, const char *name, struct hc_attributes *attributes)
{
    struct statx status;

    if (statx(fd, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME,
              &status))
        return -errno;
    *attributes = (struct hc_attributes){
        .number = status.stx_ino,
        .size = status.stx_size,
        .blocks = status.stx_blocks,
        .device = (uint32_t)makedev(status.stx_dev_major, status.stx_dev_minor),
        .special_device = (uint32_t)makedev(status.stx_rdev_major, status.stx_rdev_minor),
        .mode = status.stx_mode,
        .links = status.stx_nlink,
        .uid = status.stx_uid,
        .gid = status.stx_gid,
        .flags = is_recent(status.stx_ctime) ? HC_JUST_CHANGED : 0,
        .accessed = time_from(status.stx_atime),
        .modified = time_from(status.stx_mtime),
        .changed = time_from(status.stx_ctime),
    };
    if (status.stx_mask & STATX_BTIME)
        attributes->born = time_from(status.stx_btime);
    return 0;
}

int attributes_report(int fd, const char *name, const struct call_argument *out)
{
    struct hc_attributes attributes;
    int error = attributes_read(fd, name, &attributes);

    return error ? error : call_copy_out(out, &attributes, sizeof(attributes));
}
