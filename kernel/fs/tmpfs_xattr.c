/* tmpfs: extended attributes. */
#include "kernel/fs/tmpfs.h"

struct tmpfs_xattr {
    RB_ENTRY(tmpfs_xattr) link;
    const char *name; /* It follows the value. */
    size_t size;
    char value[];
};

static int compare_names(const struct tmpfs_xattr *a, const struct tmpfs_xattr *b)
{
    return strcmp(a->name, b->name);
}

RB_GENERATE_STATIC(xattr_tree, tmpfs_xattr, link, compare_names)

static void discard(struct tmpfs_inode *node, struct tmpfs_xattr *xattr)
{
    RB_REMOVE(xattr_tree, &node->xattrs, xattr);
    kfree(xattr);
}

void tmpfs_free_xattrs(struct tmpfs_inode *node)
{
    while (!RB_EMPTY(&node->xattrs))
        discard(node, RB_ROOT(&node->xattrs));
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

static long list(struct tmpfs_inode *node, const struct xattr_request *request)
{
    struct tmpfs_xattr *xattr;
    long used = 0;

    RB_FOREACH(xattr, xattr_tree, &node->xattrs) {
        if (!xattr_is_trusted(xattr->name) || capable(CAP_SYS_ADMIN))
            used = answer(request, used, xattr->name, strlen(xattr->name) + 1);
    }
    return used;
}

static struct tmpfs_xattr *create(const struct xattr_request *request)
{
    size_t name_size = strlen(request->name) + 1;
    struct tmpfs_xattr *xattr =
        tmpfs_has_room() ? kmalloc(sizeof(*xattr) + name_size + request->size) : NULL;

    if (!xattr)
        return NULL;
    xattr->size = request->size;
    xattr->name = memcpy(xattr->value + request->size, request->name, name_size);
    memcpy(xattr->value, request->value, request->size);
    return xattr;
}

long tmpfs_xattr(struct dentry *dentry, const struct xattr_request *request)
{
    struct tmpfs_inode *node = tmpfs_inode(dentry->inode);

    if (request->action == HC_XATTR_LIST)
        return list(node, request);
    struct tmpfs_xattr *old =
        RB_FIND(xattr_tree, &node->xattrs, &(struct tmpfs_xattr){.name = request->name});

    if (old && request->action == HC_XATTR_CREATE)
        return -EEXIST;
    if (!old && request->action != HC_XATTR_CREATE && request->action != HC_XATTR_SET)
        return -ENODATA;
    if (request->action == HC_XATTR_GET)
        return answer(request, 0, old->value, old->size);
    bool removing = request->action == HC_XATTR_REMOVE;
    struct tmpfs_xattr *added = removing ? NULL : create(request);

    if (!removing && !added)
        return -ENOSPC;
    if (old)
        discard(node, old);
    if (added)
        RB_INSERT(xattr_tree, &node->xattrs, added);
    node->inode.changed = time_now();
    return 0;
}
