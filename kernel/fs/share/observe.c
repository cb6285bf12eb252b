/* Knowing, without asking, that what is cached of a read-only share is still right. */
#include "kernel/fs/share/share.h"

/*
 * A host process that has used inotify takes several milliseconds longer to end, so a short job is
 * better off asking again. Observing begins once that has been done this often.
 */
#define RECHECKS_BEFORE_OBSERVING 128
#define NO_LONGER_OBSERVED UINT64_MAX

u64 share_now = 1;
/* When each observer last reported a change. Entry 0 stands for all of them. */
static u64 changed_at[HC_MAX_OBSERVED];

void fs_host_event(const struct hc_event *event)
{
    if (event->id < HC_MAX_OBSERVED && changed_at[event->id] != NO_LONGER_OBSERVED)
        changed_at[event->id] = event->data ? NO_LONGER_OBSERVED : ++share_now;
    share_forward_changes();
}

bool share_unchanged(struct inode *inode, u64 checked)
{
    u32 observer = share_inode(inode)->observer;

    return observer && checked >= changed_at[observer] && checked >= changed_at[0];
}

/* A directory's observer reports on the files in it, but only when they change by that name. */
static struct dentry *reporter_of(struct dentry *dentry)
{
    const struct inode *inode = dentry->inode;
    bool own = S_ISDIR(inode->mode) || inode->links != 1 || dentry == inode->mount->root ||
               (dentry->flags & DENTRY_DELETED);

    return own ? dentry : dentry->parent;
}

bool share_is_current(struct dentry *dentry)
{
    return share_unchanged(reporter_of(dentry)->inode, share_inode(dentry->inode)->checked);
}

void share_observe(struct dentry *dentry)
{
    static unsigned rechecks;
    struct share_inode *node = share_inode(dentry->inode);
    struct hc_attributes attributes = {0};

    if (rechecks < RECHECKS_BEFORE_OBSERVING) {
        rechecks++;
        return;
    }
    if (node->unobservable || (node->observer && changed_at[node->observer] != NO_LONGER_OBSERVED))
        return;
    long id = share_call(HC_OBSERVE, dentry, NULL, hc_value(false), HC_OBJECT(attributes));

    node->observer = 0;
    node->unobservable = id < 0 && id != -ENOENT;
    if (id < 0)
        return;
    changed_at[id] = ++share_now;
    if (share_inode_update(dentry->inode, &attributes, true))
        node->observer = (u32)id;
}

void share_observe_for(struct dentry *dentry)
{
    share_observe(reporter_of(dentry));
}
