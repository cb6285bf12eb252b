/* The system calls for extended attributes, and who may use which names. */
#include "kernel/fs/walk.h"

#include "kernel/task/syscall.h"

#include <linux/xattr.h>

static bool has_prefix(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

bool xattr_is_user(const char *name)
{
    return has_prefix(name, XATTR_USER_PREFIX);
}

bool xattr_is_trusted(const char *name)
{
    return has_prefix(name, XATTR_TRUSTED_PREFIX);
}

static int check_name(const struct inode *inode, const char *name, bool writing)
{
    int refusal = writing ? -EPERM : -ENODATA;

    if (writing && inode->mount->read_only)
        return -EROFS;
    if (xattr_is_trusted(name))
        return capable(CAP_SYS_ADMIN) ? 0 : refusal;
    if (has_prefix(name, XATTR_SECURITY_PREFIX))
        return !writing || capable(CAP_SYS_ADMIN) ? 0 : refusal;
    if (!xattr_is_user(name))
        return -EOPNOTSUPP;
    if (!S_ISREG(inode->mode) && !S_ISDIR(inode->mode))
        return refusal;
    if (writing && S_ISDIR(inode->mode) && (inode->mode & S_ISVTX) && !inode_is_own(inode))
        return -EPERM;
    int error = inode_permission(inode, writing ? MAY_WRITE : MAY_READ);

    return !error && !name[strlen(XATTR_USER_PREFIX)] ? -EINVAL : error;
}

static long apply(struct dentry *dentry, const struct xattr_request *request)
{
    const struct inode *inode = dentry->inode;
    bool listing = request->action == HC_XATTR_LIST;
    bool writing = !listing && request->action != HC_XATTR_GET;
    long result = listing ? 0 : check_name(inode, request->name, writing);

    if (result)
        return result;
    if (!inode->ops->xattr)
        return listing ? 0 : -EOPNOTSUPP;
    result = inode->ops->xattr(dentry, request);
    if (!result && writing)
        notify(dentry, IN_ATTRIB);
    return result;
}

static long apply_with_value(struct dentry *dentry, struct xattr_request *request, void *user_value)
{
    bool query = request->action == HC_XATTR_GET || request->action == HC_XATTR_LIST;
    bool clipped = request->size >= XATTR_SIZE_MAX;

    if (!query && request->size > XATTR_SIZE_MAX)
        return -E2BIG;
    request->size = MIN(request->size, XATTR_SIZE_MAX);
    request->value = kmalloc(request->size + 1);
    if (!request->value)
        return -ENOMEM;
    long result = query ? 0 : copy_from_user(request->value, user_value, request->size);

    if (!result)
        result = apply(dentry, request);
    if (query && result > 0 && request->size && copy_to_user(user_value, request->value, result))
        result = -EFAULT;
    kfree(request->value);
    return result == -ERANGE && clipped ? -E2BIG : result;
}

/* Takes over a dentry, which may be an error pointer. */
static long serve(struct dentry *dentry, enum hc_xattr_action action, const char *user_name,
                  void *value, size_t size)
{
    char name[XATTR_NAME_MAX + 1] = "";
    long result = 0;

    if (pointer_error(dentry))
        return pointer_error(dentry);
    if (action != HC_XATTR_LIST) {
        result = string_from_user(name, user_name, sizeof(name));
        if (!result || result == -ENAMETOOLONG)
            result = -ERANGE;
    }
    if (result >= 0)
        result = apply_with_value(dentry, &(struct xattr_request){action, name, NULL, size}, value);
    dentry_put(dentry);
    return result;
}

static struct dentry *following(const char *path)
{
    return user_lookup(AT_FDCWD, path, 0);
}

static struct dentry *not_following(const char *path)
{
    return user_lookup(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW);
}

_Static_assert(HC_XATTR_CREATE == XATTR_CREATE && HC_XATTR_REPLACE == XATTR_REPLACE,
               "setxattr's flags serve as its action");

SYSCALL_LIMIT(setxattr, "no ACLs; on a share, only names that begin with \"user.\"");
SYSCALL(setxattr, const char *, path, const char *, name, void *, value, size_t, size, unsigned,
        flags)
{
    return flags > XATTR_REPLACE ? -EINVAL : serve(following(path), flags, name, value, size);
}

SYSCALL(lsetxattr, const char *, path, const char *, name, void *, value, size_t, size, unsigned,
        flags)
{
    return flags > XATTR_REPLACE ? -EINVAL : serve(not_following(path), flags, name, value, size);
}

SYSCALL(fsetxattr, int, fd, const char *, name, void *, value, size_t, size, unsigned, flags)
{
    return flags > XATTR_REPLACE ? -EINVAL : serve(fd_lookup(fd), flags, name, value, size);
}

SYSCALL(getxattr, const char *, path, const char *, name, void *, value, size_t, size)
{
    return serve(following(path), HC_XATTR_GET, name, value, size);
}

SYSCALL(lgetxattr, const char *, path, const char *, name, void *, value, size_t, size)
{
    return serve(not_following(path), HC_XATTR_GET, name, value, size);
}

SYSCALL(fgetxattr, int, fd, const char *, name, void *, value, size_t, size)
{
    return serve(fd_lookup(fd), HC_XATTR_GET, name, value, size);
}

SYSCALL(listxattr, const char *, path, void *, names, size_t, size)
{
    return serve(following(path), HC_XATTR_LIST, NULL, names, size);
}

SYSCALL(llistxattr, const char *, path, void *, names, size_t, size)
{
    return serve(not_following(path), HC_XATTR_LIST, NULL, names, size);
}

SYSCALL(flistxattr, int, fd, void *, names, size_t, size)
{
    return serve(fd_lookup(fd), HC_XATTR_LIST, NULL, names, size);
}

SYSCALL(removexattr, const char *, path, const char *, name)
{
    return serve(following(path), HC_XATTR_REMOVE, name, NULL, 0);
}

SYSCALL(lremovexattr, const char *, path, const char *, name)
{
    return serve(not_following(path), HC_XATTR_REMOVE, name, NULL, 0);
}

SYSCALL(fremovexattr, int, fd, const char *, name)
{
    return serve(fd_lookup(fd), HC_XATTR_REMOVE, name, NULL, 0);
}
