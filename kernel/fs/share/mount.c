/* Mounting shares, and what concerns one as a whole. */
#include "kernel/fs/share/share.h"

#include "kernel/task/syscall.h"

#include <linux/magic.h>

bool is_share(const struct inode *inode)
{
    return inode->ops->refresh == share_refresh;
}

static struct inode *create_root(u32 handle, bool read_only)
{
    struct hc_attributes attributes = {0};
    long error = host_call(HC_STAT, hc_value(handle), hc_string(""), HC_OBJECT(attributes));

    if (error)
        return error_pointer(error);
    struct share *share = kzalloc(sizeof(*share));
    struct mount *mount = share ? mount_create("hostfs", HOSTFS_SUPER_MAGIC) : NULL;

    if (!mount) {
        kfree(share);
        return error_pointer(-ENOMEM);
    }
    share->handle = (int)handle;
    mount->data = share;
    mount->device = attributes.device;
    mount->read_only = read_only;
    mount->host_decides = !read_only;
    return share_inode_for(mount, &attributes);
}

int share_mount(const char *path, u32 handle, bool read_only)
{
    struct inode *root = create_root(handle, read_only);

    return pointer_error(root) ? (int)pointer_error(root) : mount_attach(root, path);
}

struct dentry *share_adopt_stream(const char *name, const struct hc_stream *stream)
{
    struct inode *inode = create_root(stream->handle, false);
    struct name key = name_from(name);

    if (pointer_error(inode))
        return (void *)inode;
    share_of(inode)->is_stream = true;
    share_of(inode)->stream_flags = stream->open_flags;
    return dentry_create(NULL, &key, inode, 0);
}

/* Sleeps. */
static int sync_mount(const struct mount *mount)
{
    if (!mount->host_decides || !mount->root)
        return 0;
    share_cache_flush_all();
    return S_ISDIR(mount->root->inode->mode) ? share_sync(mount->root, HC_SYNC_FILE_SYSTEM) : 0;
}

SYSCALL(sync, void)
{
    for (const struct mount *mount = mounts; mount; mount = mount->next)
        sync_mount(mount);
    return 0;
}

SYSCALL(syncfs, int, fd)
{
    struct file *file = fd_get(fd);

    if (!file)
        return -EBADF;
    const struct inode *inode = file->inode;
    int error = is_share(inode) && S_ISREG(inode->mode) ? file->ops->sync(file, false) : 0;

    if (!error)
        error = sync_mount(inode->mount);
    file_put(file);
    return error;
}
