#include "kernel/fs/internal.h"

struct inode *inode_create(struct mount *mount, const struct inode_ops *ops, u32 mode, size_t size)
{
    static u64 last_number;
    static const struct inode_ops no_ops;
    struct inode *inode = kzalloc(size);

    if (!inode)
        return NULL;
    inode->references = 1;
    inode->ops = ops ? ops : &no_ops;
    inode->mount = mount;
    inode->number = ++last_number;
    inode->device = mount->device;
    inode->mode = mode;
    inode->links = S_ISDIR(mode) ? 2 : 1;
    if (current->cred) {
        inode->uid = current->cred->user.fs;
        inode->gid = current->cred->group.fs;
    }
    inode->accessed = inode->modified = inode->changed = inode->born = time_now();
    return inode;
}

void inode_put(struct inode *inode)
{
    if (--inode->references)
        return;
    if (inode->ops->release)
        inode->ops->release(inode);
    kfree(inode->link);
    kfree(inode);
}

static bool overrides(const struct inode *inode, unsigned access, u64 capabilities)
{
    bool is_directory = S_ISDIR(inode->mode);

    if ((capabilities & BIT(CAP_DAC_READ_SEARCH)) &&
        (is_directory ? !(access & MAY_WRITE) : access == MAY_READ))
        return true;
    return (capabilities & BIT(CAP_DAC_OVERRIDE)) &&
           (is_directory || !(access & MAY_EXECUTE) || (inode->mode & MODE_ANY_EXECUTE));
}

int inode_permission(const struct inode *inode, unsigned access)
{
    const struct task *task = current;
    const struct cred *cred = task->cred;
    u32 granted = inode->mode;

    if (!task->fs)
        return 0;
    if ((access & MAY_WRITE) && inode->mount->read_only &&
        (S_ISREG(granted) || S_ISDIR(granted) || S_ISLNK(granted)))
        return -EROFS;
    if ((access & MAY_EXECUTE) && S_ISREG(granted) && inode->mount->no_execute)
        return -EACCES;
    if (inode->uid == cred->user.fs)
        granted >>= MODE_OWNER_SHIFT;
    else if (((granted ^ granted >> MODE_GROUP_SHIFT) & access) && cred_in_group(cred, inode->gid))
        granted >>= MODE_GROUP_SHIFT;
    return !(access & ~granted) || overrides(inode, access, cred->effective) ? 0 : -EACCES;
}

int dentry_permission(struct dentry *dentry, unsigned access)
{
    int error = inode_permission(dentry->inode, access);

    if (unlikely(error == -EACCES) && !dentry_refresh(dentry))
        return inode_permission(dentry->inode, access);
    return error;
}

bool inode_is_own(const struct inode *inode)
{
    return !current->fs || inode->uid == current->cred->user.fs || capable(CAP_FOWNER);
}

static u32 without_set_ids(u32 mode)
{
    /* Without the group's execute bit, S_ISGID grants nothing. */
    return S_ISDIR(mode) ? mode : mode & ~(S_ISUID | (mode & S_IXGRP ? S_ISGID : 0));
}

u32 inode_mode_after_write(const struct inode *inode)
{
    if (!(inode->mode & (S_ISUID | S_ISGID)) || !current->fs || capable(CAP_FSETID))
        return inode->mode;
    return without_set_ids(inode->mode);
}

static void set_time(struct timespec *time, struct timespec wanted, struct timespec now)
{
    if (wanted.tv_nsec != UTIME_OMIT)
        *time = wanted.tv_nsec == UTIME_NOW ? now : wanted;
}

void inode_apply_change(struct inode *inode, const struct change *change)
{
    inode->changed = time_now();
    if (change->fields & CHANGE_MODE)
        inode->mode = (inode->mode & S_IFMT) | change->mode;
    if (change->fields & CHANGE_OWNER) {
        inode->uid = change->uid == NO_ID ? inode->uid : change->uid;
        inode->gid = change->gid == NO_ID ? inode->gid : change->gid;
        inode->mode = without_set_ids(inode->mode);
    }
    if (change->fields & CHANGE_SIZE) {
        inode->size = change->size;
        inode->modified = inode->changed;
        inode->mode = inode_mode_after_write(inode);
    }
    if (change->fields & CHANGE_TIMES) {
        set_time(&inode->accessed, change->times[0], inode->changed);
        set_time(&inode->modified, change->times[1], inode->changed);
    }
}
