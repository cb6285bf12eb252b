/* Changing a share's names and its files' metadata. */
#include <fcntl.h>
#include <linux/limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "host/broker/paths.h"
#include "host/util.h"

#define SET_ID_BITS (S_ISUID | S_ISGID)
#define USER_PREFIX "user."

static int make_node(const struct target *parent, mode_t mode, const char *link)
{
    mode_t permissions = mode & (ACCESSPERMS | S_ISVTX);

    switch (mode & S_IFMT) {
    case S_IFDIR:
        return (int)or_errno(mkdirat(parent->fd, parent->name, permissions));
    case S_IFLNK:
        return (int)or_errno(symlinkat(link, parent->fd, parent->name));
    case S_IFREG:
    case S_IFIFO:
    case S_IFSOCK:
        return (int)or_errno(mknodat(parent->fd, parent->name, (mode & S_IFMT) | permissions, 0));
    default:
        return -EPERM;
    }
}

int64_t serve_make(struct call *call)
{
    struct target parent;
    int error = target_open_parent(&parent, call->args);

    if (error)
        return error;
    error = make_node(&parent, (mode_t)call->args[2].value, call->args[3].string);
    if (!error)
        error = attributes_report(parent.fd, parent.name, &call->args[4]);
    return target_close(&parent, error);
}

/* A new name would keep a set-ID file or a device alive after its owner has removed it. */
static int link_target(const struct target *file, const struct call_argument *new_path)
{
    struct hc_attributes attributes;
    struct target parent;
    int error = attributes_read(file->fd, "", &attributes);

    if (error)
        return error;
    if ((attributes.mode & SET_ID_BITS) || S_ISCHR(attributes.mode) || S_ISBLK(attributes.mode))
        return -EPERM;
    error = target_open_parent(&parent, new_path);
    if (error)
        return error;
    error = linkat(AT_FDCWD, target_path(file).text, parent.fd, parent.name, AT_SYMLINK_FOLLOW);
    return (int)target_close(&parent, or_errno(error));
}

int64_t serve_link(struct call *call)
{
    struct target file;

    if (call->args[0].handle->share != call->args[2].handle->share)
        return -EXDEV;
    int error = target_open(&file, call->args, PATH_CHANGE);

    return error ? error : target_close(&file, link_target(&file, &call->args[2]));
}

static int open_movable_parent(struct target *parent, const struct call_argument *path)
{
    int error = target_open_parent(parent, path);

    return !error && path_holds_mount(path) ? (int)target_close(parent, -EBUSY) : error;
}

int64_t serve_rename(struct call *call)
{
    uint64_t flags = call->args[4].value;
    struct target from, to;

    if (flags & ~(uint64_t)(RENAME_NOREPLACE | RENAME_EXCHANGE))
        return -EINVAL;
    if (call->args[0].handle->share != call->args[2].handle->share)
        return -EXDEV;
    int error = open_movable_parent(&from, call->args);

    if (error)
        return error;
    error = open_movable_parent(&to, &call->args[2]);
    if (!error)
        error = (int)target_close(
            &to, or_errno(renameat2(from.fd, from.name, to.fd, to.name, (unsigned)flags)));
    return target_close(&from, error);
}

int64_t serve_remove(struct call *call)
{
    struct target parent;
    int error = open_movable_parent(&parent, call->args);

    if (error)
        return error;
    error = unlinkat(parent.fd, parent.name, call->args[2].value ? AT_REMOVEDIR : 0);
    return target_close(&parent, or_errno(error));
}

static int change_mode(const struct target *target, mode_t mode)
{
    struct hc_attributes attributes;

    if ((mode & SET_ID_BITS) &&
        (attributes_read(target->fd, "", &attributes) || !S_ISDIR(attributes.mode)))
        return -EPERM;
    return (int)or_errno(fchmodat(AT_FDCWD, target_path(target).text, mode & ALLPERMS, 0));
}

static int change_metadata(const struct target *target, const struct hc_change *change)
{
    const struct timespec times[] = {
        {change->accessed.seconds, change->accessed.nanoseconds},
        {change->modified.seconds, change->modified.nanoseconds},
    };

    if ((change->fields & HC_CHANGE_OWNER) &&
        fchownat(target->fd, "", change->uid, change->gid, AT_EMPTY_PATH))
        return -errno;
    if ((change->fields & HC_CHANGE_TIMES) && utimensat(target->fd, "", times, AT_EMPTY_PATH))
        return -errno;
    return change->fields & HC_CHANGE_MODE ? change_mode(target, change->mode) : 0;
}

int64_t serve_change(struct call *call)
{
    const struct handle *handle = call->args[0].handle;
    const struct hc_change *change = call->args[2].in;
    struct target target;

    if (call->args[2].length != sizeof(*change))
        return -EINVAL;
    if (change->fields == HC_CHANGE_SIZE) {
        if (!(handle->rights & RIGHT_WRITE) || *call->args[1].string)
            return -EBADF;
        if (ftruncate(handle->fd, (off_t)change->size))
            return -errno;
        return attributes_report(handle->fd, "", &call->args[3]);
    }
    if (change->fields & HC_CHANGE_SIZE)
        return -EINVAL;
    int error = target_open(&target, call->args, PATH_CHANGE);

    if (error)
        return error;
    error = change_metadata(&target, change);
    return target_close(&target, error ? error : attributes_report(target.fd, "", &call->args[3]));
}

static bool is_user_name(const char *name)
{
    return strncmp(name, USER_PREFIX, strlen(USER_PREFIX)) == 0;
}

static int64_t list_user_names(const char *path, const struct call_argument *out)
{
    char *names = malloc(XATTR_LIST_MAX);
    int64_t size = names ? or_errno(listxattr(path, names, XATTR_LIST_MAX)) : -ENOMEM;
    size_t kept = 0;

    for (int64_t offset = 0; offset < size;) {
        size_t length = strlen(names + offset) + 1;

        if (is_user_name(names + offset)) {
            memmove(names + kept, names + offset, length);
            kept += length;
        }
        offset += (int64_t)length;
    }
    if (kept && out->length && call_copy_out(out, names, kept))
        size = -ERANGE;
    free(names);
    return size < 0 ? size : (int64_t)kept;
}

static int64_t apply_xattr(const char *path, const struct call *call)
{
    static const int set_flags[] = {
        [HC_XATTR_SET] = 0, [HC_XATTR_CREATE] = XATTR_CREATE, [HC_XATTR_REPLACE] = XATTR_REPLACE};
    const struct call_argument *value = &call->args[4], *out = &call->args[5];
    const char *name = call->args[3].string;
    uint64_t action = call->args[2].value;

    if (action == HC_XATTR_LIST)
        return list_user_names(path, out);
    /* Other names hold capabilities, ACLs and labels. */
    if (!is_user_name(name))
        return -EOPNOTSUPP;
    if (action < ARRAY_SIZE(set_flags))
        return or_errno(setxattr(path, name, value->in, value->length, set_flags[action]));
    if (action == HC_XATTR_GET)
        return or_errno(getxattr(path, name, out->out, out->length));
    return action == HC_XATTR_REMOVE ? or_errno(removexattr(path, name)) : -EINVAL;
}

int64_t serve_xattr(struct call *call)
{
    bool reads = call->args[2].value == HC_XATTR_GET || call->args[2].value == HC_XATTR_LIST;
    struct target target;
    int error = target_open(&target, call->args, reads ? PATH_READ : PATH_CHANGE);

    return error ? error : target_close(&target, apply_xattr(target_path(&target).text, call));
}
