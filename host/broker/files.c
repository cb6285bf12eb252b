/* Looking at a share's files, and opening them. */
#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "host/broker/paths.h"
#include "host/broker/prepare.h"
#include "host/util.h"

/* What an open file keeps. Never O_DIRECT, which cannot pin hardened RAM. */
#define KEPT_FLAGS (O_ACCMODE | O_SYNC | O_DSYNC)
#define CREATE_ATTEMPTS 8

void files_prepare(const struct config *config)
{
    paths_prepare(config);
    watch_prepare();
}

int64_t serve_stat(struct call *call)
{
    const struct handle *start = call->args[0].handle;
    const char *path = call->args[1].string;
    struct target target;
    int error;

    if (start->kind == HANDLE_STREAM && !*path)
        return attributes_report(start->fd, "", &call->args[2]);
    /* A single plain name cannot lead out of the share, and needs no descriptor. */
    if (!strchr(path, '/')) {
        error = path_check(call->args, PATH_READ);
        return error ? error : attributes_report(start->fd, path, &call->args[2]);
    }
    error = target_open(&target, call->args, PATH_READ);
    if (error)
        return error;
    return target_close(&target, attributes_report(target.fd, "", &call->args[2]));
}

int64_t serve_statfs(struct call *call)
{
    struct target target;
    struct statfs status;
    int error = target_open(&target, call->args, PATH_READ);

    if (!error)
        error = (int)target_close(&target, or_errno(fstatfs(target.fd, &status)));
    return error ? error : call_copy_out(&call->args[2], &status, sizeof(status));
}

/*
 * The host's /proc would show the broker's own memory and descriptors. There fstatfs never fails,
 * as it does for a link on 9p.
 */
static bool is_in_proc(int fd)
{
    struct statfs status;

    return !fstatfs(fd, &status) && status.f_type == PROC_SUPER_MAGIC;
}

/* Opening a device or a FIFO has effects of its own, so the type is checked first. */
static int open_existing(const struct call *call, int flags, struct hc_attributes *attributes)
{
    bool writes = (flags & O_ACCMODE) != O_RDONLY;
    struct target target;
    int result = target_open(&target, call->args, writes ? PATH_CHANGE : PATH_READ);

    if (result)
        return result;
    result = attributes_read(target.fd, "", attributes);
    if (!result && !S_ISREG(attributes->mode))
        result = -ENXIO;
    if (!result && !attributes->blocks && is_in_proc(target.fd))
        result = -EACCES;
    return (int)target_close(&target, result ? result : target_reopen(&target, flags & KEPT_FLAGS));
}

static int open_new(const struct call *call, int flags, struct hc_attributes *attributes)
{
    bool unnamed = (flags & O_TMPFILE) == O_TMPFILE;
    mode_t mode = call->args[3].value & (ACCESSPERMS | S_ISVTX);
    struct target target = {.name = "."};
    int error = unnamed ? target_open(&target, call->args, PATH_CHANGE)
                        : target_open_parent(&target, call->args);

    if (error)
        return error;
    flags = (flags & KEPT_FLAGS) | (unnamed ? O_TMPFILE | (flags & O_EXCL) : O_CREAT | O_EXCL);
    int fd = (int)or_errno(openat(target.fd, target.name, flags | O_CLOEXEC, mode));

    target_close(&target, 0);
    error = fd < 0 ? 0 : attributes_read(fd, "", attributes);
    if (error) {
        close(fd);
        return error;
    }
    attributes->flags |= HC_JUST_CREATED;
    return fd;
}

static int open_or_create(const struct call *call, int flags, struct hc_attributes *attributes)
{
    if ((flags & O_TMPFILE) == O_TMPFILE || ((flags & O_CREAT) && (flags & O_EXCL)))
        return open_new(call, flags, attributes);
    /* Another process can make the name, or remove it, between the two steps. */
    for (int attempt = 0; attempt < CREATE_ATTEMPTS; attempt++) {
        int fd = open_existing(call, flags, attributes);

        if (fd != -ENOENT || !(flags & O_CREAT))
            return fd;
        fd = open_new(call, flags, attributes);
        if (fd != -EEXIST)
            return fd;
    }
    return -EAGAIN;
}

int64_t serve_open(struct call *call)
{
    static const uint32_t rights[O_ACCMODE + 1] = {
        [O_RDONLY] = RIGHT_READ, [O_WRONLY] = RIGHT_WRITE, [O_RDWR] = RIGHT_READ | RIGHT_WRITE};
    const struct handle *start = call->args[0].handle;
    int flags = (int)call->args[2].value;
    struct hc_attributes attributes = {0};

    if (call->args[4].length < sizeof(attributes))
        return -EINVAL;
    int fd = open_or_create(call, flags, &attributes);

    call_copy_out(&call->args[4], &attributes, sizeof(attributes));
    if (fd < 0)
        return fd;
    return handle_create(&(struct handle){
        .fd = fd,
        .kind = HANDLE_FILE,
        .rights = rights[flags & O_ACCMODE] | (start->rights & RIGHT_CHANGE),
        .share = start->share,
    });
}

int64_t serve_descend(struct call *call)
{
    const struct handle *start = call->args[0].handle;
    struct target target;
    int error = target_open(&target, call->args, PATH_READ);

    if (error)
        return error;
    if (target.borrowed || path_holds_mount(call->args))
        return target_close(&target, -EINVAL);
    return handle_create(&(struct handle){
        .fd = target.fd, .kind = HANDLE_PATH, .rights = start->rights, .share = start->share});
}

static int64_t list_from(int fd, off_t offset, char *records, size_t size)
{
    size_t used = 0;

    if (offset && lseek(fd, offset, SEEK_SET) < 0)
        return -errno;
    while (size - used >= HC_LIST_SLACK) {
        ssize_t count = getdents64(fd, records + used, size - used);

        if (count < 0)
            return -errno;
        if (!count)
            break;
        used += (size_t)count;
    }
    return (int64_t)used;
}

int64_t serve_list(struct call *call)
{
    struct target target;
    int error = target_open(&target, call->args, PATH_READ);

    if (error)
        return error;
    int fd = (int)target_close(&target, target_reopen(&target, O_RDONLY | O_DIRECTORY));

    if (fd < 0)
        return fd;
    int64_t result =
        list_from(fd, (off_t)call->args[2].value, call->args[3].out, call->args[3].length);

    close(fd);
    return result;
}

static int64_t read_link(int fd, const struct call_argument *out)
{
    if (is_in_proc(fd))
        return -EACCES;
    return or_errno(readlinkat(fd, "", out->out, out->length));
}

int64_t serve_read_link(struct call *call)
{
    struct target target;
    int error = target_open(&target, call->args, PATH_READ);

    return error ? error : target_close(&target, read_link(target.fd, &call->args[2]));
}
