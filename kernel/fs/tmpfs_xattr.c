/* tmpfs: extended attributes. */
#include "kernel/fs/tmpfs.h"

struct tmpfs_xattr {
    LIST_ENTRY(tmpfs_xattr) link;
    size_t size;
    char *value;
    char name[];
};

static struct tmpfs_xattr *find(const struct tmpfs_inode *node, const char *name)
{
    struct tmpfs_xattr *xattr;

    LIST_FOREACH(xattr, &node->xattrs, link) {
        if (strcmp(xattr->name, name) == 0)
            break;
    }
    return xattr;
}

static void discard(struct tmpfs_xattr *xattr)
{
    LIST_REMOVE(xattr, link);
    kfree(xattr);
}

void tmpfs_free_xattrs(struct tmpfs_inode *node)
{
    struct tmpfs_xattr *xattr, *next;

    LIST_FOREACH_SAFE(xattr, &node->xattrs, link, next)
        discard(xattr);
}

/* Adds to an answer that has `used` bytes so far, and gives its new length. */
static long answer(const struct xattr_request *request, long used, const void *bytes, size_t size)
{
    if (used < 0 || (request->size && size > request->size - used))
        return -ERANGE;
    if (request->size)
        memcpy((char *)request->value + used, bytes, size);
    return used + (long)size;
}

static long list(const struct tmpfs_inode *node, const struct xattr_request *request)
{
    const struct tmpfs_xattr *xattr;
    long used = 0;

    LIST_FOREACH(xattr, &node->xattrs, link) {
        if (!xattr_is_trusted(xattr->name) || capable(CAP_SYS_ADMIN))
            used = answer(request, used, xattr->name, strlen(xattr->name) + 1);
    }
    return used;
}

static int add(struct tmpfs_inode *node, const struct xattr_request *request)
{
    size_t name_size = strlen(request->name) + 1;
    struct tmpfs_xattr *xattr =
        tmpfs_has_room() ? kmalloc(sizeof(*xattr) + name_size + request->size) : NULL;

    if (!xattr)
        return -ENOSPC;
    xattr->size = request->size;
    xattr->value = xattr->name + name_size;
    memcpy(xattr->name, request->name, name_size);
    memcpy(xattr->value, request->value, request->size);
    LIST_INSERT_HEAD(&node->xattrs, xattr, link);
    return 0;
}

long tmpfs_xattr(struct dentry *dentry, const struct xattr_request *request)
{
    struct tmpfs_inode *node = tmpfs_inode(dentry->inode);

    if (request->action == HC_XATTR_LIST)
        return list(node, request);
    struct tmpfs_xattr *old = find(node, request->name);

    if (old && request->action == HC_XATTR_CREATE)
        return -EEXIST;
    if (!old && request->action != HC_XATTR_CREATE && request->action != HC_XATTR_SET)
        return -ENODATA;
    if (request->action == HC_XATTR_GET)
        return answer(request, 0, old->value, old->size);
    int error = request->action == HC_XATTR_REMOVE ? 0 : add(node, request);

    if (error)
        return error;
    if (old)
        discard(old);
    node->inode.changed = time_now();
    return 0;
}
