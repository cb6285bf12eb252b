/* The broker's table of mounts. */
#include "kernel/brokered/brokered.h"
#include "kernel/fs/share/share.h"
#include "kernel/fs/tmpfs.h"
#include "kernel/pseudo/devices.h"

static int mount_file_system(const struct hc_mount *entry, const char *path)
{
    if (entry->kind == HC_MOUNT_SHARE)
        return share_mount(path, entry->handle, entry->read_only);
    if (entry->kind == HC_MOUNT_TMPFS)
        return (int)pointer_error(tmpfs_mount(path, entry->mode));
    return pseudo_mount(entry->kind, path);
}

static int apply_options(const struct hc_mount *entry, const char *path)
{
    struct dentry *root = path_lookup(AT_FDCWD, path, 0);

    if (pointer_error(root))
        return (int)pointer_error(root);
    struct mount *mount = root->inode->mount;

    mount->no_execute = entry->flags & HC_MOUNT_NO_EXEC;
    mount->gives_owner = entry->flags & HC_MOUNT_GIVES_OWNER;
    mount->makes_parents = entry->flags & HC_MOUNT_MAKES_PARENTS;
    if (is_tmpfs(root->inode)) {
        mount->read_only = entry->read_only;
        mount->page_limit = pages_for(entry->byte_limit);
        root->inode->uid = entry->uid;
        root->inode->gid = entry->gid;
    }
    dentry_put(root);
    return 0;
}

int mount_entry(const struct hc_mount *entry)
{
    const char *path = entry->strings, *text = path + strlen(path) + 1;

    if (entry->kind == HC_MOUNT_SYMLINK)
        return mount_file(path, &(struct new_node){.mode = S_IFLNK | 0777, .link = text}, NULL);
    if (entry->kind == HC_MOUNT_TEXT)
        return mount_file(path, &(struct new_node){.mode = S_IFREG | 0644}, text);
    int error = mount_file_system(entry, path);

    /* A share's root would have to be asked for, and few have options. */
    if (error || (entry->kind == HC_MOUNT_SHARE && !entry->flags))
        return error;
    return apply_options(entry, path);
}
