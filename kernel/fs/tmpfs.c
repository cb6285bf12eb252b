/* tmpfs: its inodes and directories. */
#include "kernel/fs/tmpfs.h"

#include "kernel/task/syscall.h"

#include <linux/magic.h>
#include <linux/memfd.h>

/* What each entry adds to a directory's size, as on Linux. */
#define ENTRY_SIZE 20
#define RECLAIM_PAGES 512
#define MEMFD_PREFIX "/memfd:"
#define MEMFD_NAME_SIZE 250

static const struct inode_ops directory_inode_ops, regular_inode_ops, other_inode_ops;

static struct mount unlinked_mount = {
    .type = "tmpfs", .magic = TMPFS_MAGIC, .device = DEVICE_NUMBER(0, FIRST_MINOR - 1)};

bool is_tmpfs(const struct inode *inode)
{
    return inode->ops->xattr == tmpfs_xattr;
}

bool tmpfs_has_room(void)
{
    while (unlikely(memory_is_short()))
        if (!fs_reclaim(RECLAIM_PAGES))
            return false;
    return true;
}

static struct inode *create_in(struct mount *mount, u32 mode)
{
    const struct inode_ops *ops = S_ISDIR(mode)   ? &directory_inode_ops
                                  : S_ISREG(mode) ? &regular_inode_ops
                                                  : &other_inode_ops;
    struct inode *inode = inode_create(mount, ops, mode, sizeof(struct tmpfs_inode));

    if (inode) {
        inode->size = S_ISDIR(mode) ? 2 * ENTRY_SIZE : 0;
        tmpfs_inode(inode)->object.ops = &tmpfs_object_ops;
        tmpfs_inode(inode)->seals = F_SEAL_SEAL;
    }
    return inode;
}

static void inherit_group(struct inode *inode, const struct inode *directory)
{
    inode->gid = directory->gid;
    if (S_ISDIR(inode->mode))
        inode->mode |= S_ISGID;
    else if (!cred_in_group(current->cred, inode->gid) && !capable(CAP_FSETID))
        inode->mode &= ~S_ISGID;
}

struct inode *tmpfs_create_inode(struct inode *directory, const struct new_node *node)
{
    if (!tmpfs_has_room())
        return error_pointer(-ENOSPC);
    struct inode *inode = create_in(directory ? directory->mount : &unlinked_mount, node->mode);

    if (!inode)
        return error_pointer(-ENOMEM);
    inode->special_device = node->device;
    if (directory && (directory->mode & S_ISGID) && current->cred)
        inherit_group(inode, directory);
    if (!node->link)
        return inode;
    inode->size = strlen(node->link);
    inode->link = kstrdup(node->link);
    if (inode->link)
        return inode;
    inode_put(inode);
    return error_pointer(-ENOMEM);
}

/* `change` is 1 when `inode` gains a name in the directory, and -1 when it loses one. */
static void count_entry(struct inode *directory, struct inode *inode, int change)
{
    directory->size += change * ENTRY_SIZE;
    if (S_ISDIR(inode->mode))
        directory->links += change;
    inode_touch(directory);
    inode->changed = directory->changed;
}

static struct inode *tmpfs_create(struct dentry *directory, const char *name,
                                  const struct new_node *node)
{
    struct inode *inode = tmpfs_create_inode(directory->inode, node);

    if (!pointer_error(inode))
        count_entry(directory->inode, inode, 1);
    return inode;
}

static struct inode *create_unlinked(struct inode *directory, u32 mode)
{
    struct inode *inode = tmpfs_create_inode(directory, &(struct new_node){.mode = S_IFREG | mode});

    if (!pointer_error(inode))
        inode->links = 0;
    return inode;
}

static struct inode *tmpfs_create_unnamed(struct dentry *directory, unsigned flags, u32 mode,
                                          int *handle)
{
    return create_unlinked(directory->inode, mode);
}

static int tmpfs_link(struct dentry *directory, const char *name, struct dentry *target)
{
    if (!tmpfs_has_room())
        return -ENOSPC;
    target->inode->links++;
    count_entry(directory->inode, target->inode, 1);
    return 0;
}

static int tmpfs_remove(struct dentry *directory, const char *name, struct dentry *victim,
                        bool is_directory)
{
    if (!RB_EMPTY(&victim->children))
        return -ENOTEMPTY;
    victim->inode->links = is_directory ? 0 : victim->inode->links - 1;
    count_entry(directory->inode, victim->inode, -1);
    return 0;
}

static void move_entry(const struct dentry *dentry, struct inode *directory)
{
    count_entry(dentry->parent->inode, dentry->inode, -1);
    count_entry(directory, dentry->inode, 1);
}

static int tmpfs_rename(struct dentry *source, struct dentry *directory, const char *name,
                        struct dentry *victim, unsigned flags)
{
    int error = 0;

    if (flags & RENAME_EXCHANGE)
        move_entry(victim, source->parent->inode);
    else if (victim)
        error = tmpfs_remove(directory, name, victim, S_ISDIR(victim->inode->mode));
    if (!error)
        move_entry(source, directory->inode);
    return error;
}

static int tmpfs_list(struct file *directory, struct listing *listing)
{
    const struct dentry *child;

    while ((child = dentry_child_from(directory->dentry, listing->position)) &&
           listing_add(listing, child->name, child->inode->number, child->inode->mode,
                       child->position + 1))
        ;
    return 0;
}

static int tmpfs_refresh(struct dentry *dentry)
{
    dentry->inode->blocks = tmpfs_pages_held(tmpfs_inode(dentry->inode)) * PAGE_SIZE / SECTOR_SIZE;
    return 0;
}

static int tmpfs_statfs(struct dentry *dentry, struct statfs *status)
{
    const struct mount *mount = dentry->inode->mount;
    size_t total = mount->page_limit ? mount->page_limit : memory_usage.total;
    size_t obtainable = memory_usage.free + memory_usage.in_objects - tmpfs_page_count;

    status->f_blocks = (long)total;
    status->f_bfree = status->f_bavail =
        (long)MIN(total - MIN(total, mount->page_count), obtainable);
    status->f_files = (long)memory_usage.total;
    status->f_ffree = (long)obtainable;
    return 0;
}

static void tmpfs_release(struct inode *inode)
{
    struct tmpfs_inode *node = tmpfs_inode(inode);

    if (tmpfs_pages_held(node))
        tmpfs_clear(node, 0, PAGES_END);
    tmpfs_free_xattrs(node);
}

#define COMMON_OPS .xattr = tmpfs_xattr, .statfs = tmpfs_statfs, .release = tmpfs_release

static const struct inode_ops directory_inode_ops = {
    COMMON_OPS,
    .list = tmpfs_list,
    .create = tmpfs_create,
    .create_unnamed = tmpfs_create_unnamed,
    .link = tmpfs_link,
    .remove = tmpfs_remove,
    .rename = tmpfs_rename,
};

static const struct inode_ops regular_inode_ops = {
    COMMON_OPS,
    .open = tmpfs_open,
    .refresh = tmpfs_refresh,
    .change = tmpfs_change,
};

static const struct inode_ops other_inode_ops = {COMMON_OPS};

struct mount *tmpfs_mount(const char *path, u32 mode)
{
    struct mount *mount = mount_create("tmpfs", TMPFS_MAGIC);
    struct inode *root = mount ? create_in(mount, S_IFDIR | mode) : NULL;
    int error = root ? mount_attach(root, path) : -ENOMEM;

    return error ? error_pointer(error) : mount;
}

static struct file *open_unlinked(const char *name)
{
    struct inode *inode = create_unlinked(NULL, S_IRWXU | S_IRWXG | S_IRWXO);
    struct name key = name_from(name);

    if (pointer_error(inode))
        return error_pointer(-ENOMEM);
    struct dentry *dentry = dentry_create(NULL, &key, inode, DENTRY_DELETED);

    if (pointer_error(dentry))
        return (void *)dentry;
    struct file *file = file_create(dentry, &tmpfs_file_ops, NULL, O_RDWR | O_LARGEFILE);

    dentry_put(dentry);
    return file;
}

struct file *tmpfs_open_unlinked(const char *name, u64 size)
{
    char path[NAME_MAX];

    snprintf(path, sizeof(path), "/%s", name + (*name == '/'));
    struct file *file = open_unlinked(path);

    if (!pointer_error(file))
        file->inode->size = size;
    return file;
}

SYSCALL_LIMIT(memfd_create, "no MFD_HUGETLB, MFD_EXEC or MFD_NOEXEC_SEAL");
SYSCALL(memfd_create, const char *, user_name, unsigned, flags)
{
    char name[sizeof(MEMFD_PREFIX) - 1 + MEMFD_NAME_SIZE] = MEMFD_PREFIX;

    if (flags & ~(MFD_CLOEXEC | MFD_ALLOW_SEALING))
        return -EINVAL;
    long length = string_from_user(name + strlen(MEMFD_PREFIX), user_name, MEMFD_NAME_SIZE);

    if (length < 0)
        return length == -ENAMETOOLONG ? -EINVAL : length;
    struct file *file = open_unlinked(name);

    if (pointer_error(file))
        return pointer_error(file);
    if (flags & MFD_ALLOW_SEALING)
        tmpfs_inode(file->inode)->seals = 0;
    return fd_install(file, flags & MFD_CLOEXEC);
}
