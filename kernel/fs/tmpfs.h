/* Files that live in guest memory alone. The cache of names is their directory. */
#pragma once

#include "kernel/fs/pages.h"

struct tmpfs_inode {
    struct inode inode;
    struct vm_object object;
    struct vm_object set_aside; /* Zero pages that fallocate reserved past the end of the file. */
    unsigned seals;
    RB_HEAD(xattr_tree, tmpfs_xattr) xattrs;
};

static inline struct tmpfs_inode *tmpfs_inode(struct inode *inode)
{
    return CONTAINER_OF(inode, struct tmpfs_inode, inode);
}

static inline size_t tmpfs_pages_held(const struct tmpfs_inode *node)
{
    return node->object.page_count + node->set_aside.page_count;
}

bool is_tmpfs(const struct inode *inode);
/* For a place in `directory`, or with NULL in none. One reference, or an error pointer. */
struct inode *tmpfs_create_inode(struct inode *directory, const struct new_node *node);
/* Whether tmpfs may grow, after giving up some of the caches if need be. */
bool tmpfs_has_room(void);

extern const struct vm_object_ops tmpfs_object_ops;
extern const struct file_ops tmpfs_file_ops;
int tmpfs_open(struct file *file);
/* Zeroes a range of bytes. With PAGES_END, it is a truncation. */
void tmpfs_clear(struct tmpfs_inode *node, u64 start, u64 end);
int tmpfs_change(struct dentry *dentry, struct file *file, const struct change *change);

long tmpfs_xattr(struct dentry *dentry, const struct xattr_request *request);
void tmpfs_free_xattrs(struct tmpfs_inode *node);
