/* Finding and changing the names in a share. */
#include "kernel/fs/share/share.h"

#define HOST_OPEN_FLAGS (O_ACCMODE | O_CREAT | O_EXCL | O_SYNC)

/* Records what the host said of a name. `attributes` is NULL if there is no such file. */
static struct dentry *record(const struct find *find, const struct hc_attributes *attributes)
{
    struct mount *mount = find->directory->inode->mount;
    struct dentry *dentry = dentry_cached(find->directory, &find->name);
    struct inode *inode = dentry ? dentry->inode : NULL;

    if (!attributes)
        inode = NULL;
    else if (inode && !(attributes->flags & HC_JUST_CREATED) &&
             share_inode_update(inode, attributes, true))
        inode_get(inode);
    else
        inode = share_inode_for(mount, attributes);

    if (pointer_error(inode))
        return (void *)inode;
    if (dentry && dentry->inode == inode) {
        if (inode)
            inode_put(inode);
        dentry_get(dentry);
    } else {
        if (dentry)
            dentry_delete(dentry);
        if ((!inode && !mount->read_only) || (find->directory->flags & DENTRY_DELETED))
            return error_pointer(-ENOENT);
        dentry = dentry_create(find->directory, &find->name, inode, DENTRY_CACHED);
        if (pointer_error(dentry))
            return dentry;
    }
    dentry->checked = share_now;
    if (inode)
        return dentry;
    dentry_put(dentry);
    return error_pointer(-ENOENT);
}

/* The host makes files as itself. Where it may, it hands them over; elsewhere they stay its own. */
static void give_to_maker(struct dentry *directory, const struct name *name, int handle,
                          struct hc_attributes *attributes)
{
    const struct cred *cred = current->cred;
    struct hc_change change = {.fields = HC_CHANGE_OWNER, .uid = cred->user.fs};

    change.gid = directory->inode->mode & S_ISGID ? attributes->gid : cred->group.fs;
    bool needed = directory->inode->mount->gives_owner &&
                  (change.uid != attributes->uid || change.gid != attributes->gid);

    if (needed && handle >= 0)
        host_call(HC_CHANGE, hc_value(handle), hc_string(""), HC_OBJECT(change),
                  HC_OBJECT(*attributes));
    else if (needed)
        share_call(HC_CHANGE, directory, name, HC_OBJECT(change), HC_OBJECT(*attributes));
    attributes->flags |= HC_JUST_CREATED;
}

/* Whether to have the host open the file as it looks for it. */
static bool opens_at_once(const struct find *find)
{
    const struct inode *directory = find->directory->inode;
    struct inode *known = find->cached ? find->cached->inode : NULL;

    if (!find->open)
        return false;
    if (directory->mount->read_only)
        return !(find->open->flags & (O_ACCMODE | O_CREAT)) &&
               !(known && share_inode(known)->reader >= 0);
    return !(find->open->flags & O_CREAT) || !inode_permission(directory, MAY_WRITE);
}

static long ask_host(const struct find *find, struct hc_attributes *attributes)
{
    struct open_intent *open = find->open;

    if (!opens_at_once(find))
        return share_call(HC_STAT, find->directory, &find->name, HC_OBJECT(*attributes));
    long handle =
        share_call(HC_OPEN, find->directory, &find->name, hc_value(open->flags & HOST_OPEN_FLAGS),
                   hc_value(open->mode), HC_OBJECT(*attributes));

    if (handle < 0)
        return handle == -ENXIO ? 0 : handle;
    open->handle = (int)handle;
    open->created = attributes->flags & HC_JUST_CREATED;
    if (open->created)
        give_to_maker(find->directory, NULL, open->handle, attributes);
    return 0;
}

/* An observed directory answers without the host, which then has no chance to refuse the path. */
static bool may_pass_unchecked(const struct find *find)
{
    struct inode *inode = find->cached->inode;

    return find->passing && inode && S_ISDIR(inode->mode) && !share_inode(inode)->observer;
}

struct dentry *share_find(struct find *find)
{
    struct dentry *cached = find->cached;
    struct hc_attributes attributes = {0};

    if (cached && share_unchanged(find->directory->inode, cached->checked)) {
        if (!cached->inode)
            return error_pointer(-ENOENT);
        if (find->passing || share_is_current(cached))
            return dentry_get(cached);
    } else if (cached && may_pass_unchecked(find)) {
        return dentry_get(cached);
    }
    if (cached && find->directory->inode->mount->read_only) {
        dentry_get(cached);
        share_observe(find->directory);
        if (cached->inode && !find->passing)
            share_observe_for(cached);
    }
    long error = ask_host(find, &attributes);

    if (find->directory->inode->mount->read_only)
        dentry_put(cached);
    if (error && error != -ENOENT)
        return error_pointer(error);
    return record(find, error ? NULL : &attributes);
}

struct inode *share_create(struct dentry *directory, const char *name, const struct new_node *node)
{
    struct name key = name_from(name);
    struct hc_attributes attributes = {0};
    long error = share_call(HC_MAKE, directory, &key, hc_value(node->mode),
                            hc_string(node->link ? node->link : ""), HC_OBJECT(attributes));

    if (error)
        return error_pointer(error);
    give_to_maker(directory, &key, -1, &attributes);
    return share_inode_for(directory->inode->mount, &attributes);
}

struct inode *share_create_unnamed(struct dentry *directory, unsigned flags, u32 mode, int *handle)
{
    struct hc_attributes attributes = {0};
    long opened =
        share_call(HC_OPEN, directory, NULL, hc_value((flags & HOST_OPEN_FLAGS) | O_TMPFILE),
                   hc_value(mode), HC_OBJECT(attributes));

    if (opened < 0)
        return error_pointer(opened);
    give_to_maker(directory, NULL, (int)opened, &attributes);
    struct inode *inode = share_inode_for(directory->inode->mount, &attributes);

    if (pointer_error(inode))
        host_call(HC_CLOSE, hc_value(opened));
    *handle = (int)opened;
    return inode;
}

/* A call on a file and a new name for it. */
static int call_with_new_name(enum hc_op op, struct dentry *old, const struct name *old_name,
                              struct dentry *directory, const char *name, unsigned flags)
{
    struct name key = name_from(name);
    struct host_path from, to;
    long result = share_path(&from, old, old_name, 0);

    if (result)
        return (int)result;
    result = share_path(&to, directory, &key, 1);
    if (!result)
        result =
            share_path_end(&to, host_call(op, HOST_PATH(from), HOST_PATH(to), hc_value(flags)));
    return (int)share_path_end(&from, result);
}

int share_link(struct dentry *directory, const char *name, struct dentry *target)
{
    int error = call_with_new_name(HC_LINK, target, NULL, directory, name, 0);

    if (!error)
        target->inode->links++;
    return error;
}

static void drop_link(struct inode *inode)
{
    inode->links = S_ISDIR(inode->mode) || !inode->links ? 0 : inode->links - 1;
    if (!inode->links)
        share_inode_retire(inode);
}

int share_remove(struct dentry *directory, const char *name, struct dentry *victim,
                 bool is_directory)
{
    struct name key = name_from(name);
    long error = share_call(HC_REMOVE, directory, &key, hc_value(is_directory));

    if (!error && victim)
        drop_link(victim->inode);
    return (int)error;
}

int share_rename(struct dentry *source, struct dentry *directory, const char *name,
                 struct dentry *victim, unsigned flags)
{
    struct name old_name = name_from(source->name);
    int error = call_with_new_name(HC_RENAME, source->parent, &old_name, directory, name, flags);

    if (!error && victim && !(flags & RENAME_EXCHANGE))
        drop_link(victim->inode);
    return error;
}
