/* Building the tree of mounts, which happens once, before any program runs. */
#include "kernel/fs/tmpfs.h"
#include "kernel/fs/walk.h"

#include <linux/magic.h>

#define SUPPLIED_MODE 0755

struct mount *mounts;
struct mount anonymous_mount = {
    .type = "anon_inodefs", .magic = ANON_INODE_FS_MAGIC, .device = DEVICE_NUMBER(0, FIRST_MINOR)};

struct mount *mount_create(const char *type, u64 magic)
{
    static unsigned last_id;
    struct mount *mount = kzalloc(sizeof(*mount));

    if (!mount)
        return NULL;
    mount->type = type;
    mount->magic = magic;
    mount->id = ++last_id;
    mount->device = DEVICE_NUMBER(0, FIRST_MINOR + mount->id);
    return mount;
}

/* Where it may not be made, a tmpfs stands in for it. */
static int supply_directory(const char *path)
{
    struct place place;
    int error = walk_to_parent(&place, AT_FDCWD, path);

    if (error)
        return error;
    struct inode *parent = place.dentry->inode;
    struct dentry *made =
        is_tmpfs(parent) || parent->mount->makes_parents
            ? place_create(&place, &(struct new_node){.mode = S_IFDIR | SUPPLIED_MODE})
            : error_pointer(-EROFS);

    dentry_put(place.dentry);
    if (!pointer_error(made)) {
        dentry_put(made);
        return 0;
    }
    /* Another guest on the same share has just made it. */
    if (pointer_error(made) == -EEXIST)
        return 0;
    struct mount *stand_in = tmpfs_mount(path, SUPPLIED_MODE);

    if (!pointer_error(stand_in))
        stand_in->is_stand_in = true;
    return (int)pointer_error(stand_in);
}

void mounts_seal(void)
{
    for (struct mount *mount = mounts; mount; mount = mount->next)
        mount->read_only |= mount->is_stand_in;
}

static int supply_parents(const char *path)
{
    char *parent = kstrdup(path);
    int error = parent ? 0 : -ENOMEM;

    for (char *slash = parent; !error && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        struct dentry *found = path_lookup(AT_FDCWD, parent, 0);

        error = (int)pointer_error(found);
        if (error == -ENOENT)
            error = supply_directory(parent);
        else if (!error)
            dentry_put(found);
    }
    kfree(parent);
    return error;
}

/* Puts an inode at a place, over whatever is there. Takes over the reference to it. */
static struct dentry *graft(const struct place *place, struct inode *inode)
{
    struct name name = name_from(place->name);
    struct dentry *old = dentry_cached(place->dentry, &name);

    if (old)
        dentry_delete(old);
    else if (S_ISDIR(inode->mode) && is_tmpfs(place->dentry->inode))
        place->dentry->inode->links++;
    for (struct dentry *above = place->dentry; above; above = above->parent)
        dentry_pin_mounted(above);
    return dentry_create(place->dentry, &name, inode,
                         DENTRY_CACHED | DENTRY_PINNED | DENTRY_MOUNTED);
}

static int find_mount_point(struct place *place, const char *path)
{
    int error = supply_parents(path);

    return error ? error : walk_to_parent(place, AT_FDCWD, path);
}

static struct dentry *attach_below_root(struct inode *inode, const char *path)
{
    struct place place;
    int error = find_mount_point(&place, path);

    if (error) {
        inode_put(inode);
        return error_pointer(error);
    }
    struct dentry *dentry = graft(&place, inode);

    dentry_put(place.dentry);
    return dentry;
}

int mount_attach(struct inode *root, const char *path)
{
    struct mount *mount = root->mount, **end = &mounts;
    bool is_root = strcmp(path, "/") == 0;
    struct dentry *dentry = is_root ? dentry_create(NULL, &(struct name){.text = ""}, root,
                                                    DENTRY_PINNED | DENTRY_MOUNTED)
                                    : attach_below_root(root, path);

    if (pointer_error(dentry))
        return (int)pointer_error(dentry);
    mount->root = dentry;
    /* Mounts that the new one hides leave the list. */
    while (*end) {
        if (is_root || ((*end)->root->flags & DENTRY_DELETED))
            *end = (*end)->next;
        else
            end = &(*end)->next;
    }
    *end = mount;
    return 0;
}

static int fill_with_text(struct dentry *dentry, const char *text)
{
    struct file *file = file_open_granted(dentry, O_WRONLY, -1);
    struct iter from = iter_kernel(text, strlen(text));

    if (pointer_error(file))
        return (int)pointer_error(file);
    long written = file_write(file, &from, NULL);

    file_put(file);
    return written < 0 ? (int)written : 0;
}

int mount_file(const char *path, const struct new_node *node, const char *contents)
{
    struct place place;
    int error = find_mount_point(&place, path);

    if (error)
        return error;
    bool in_tmpfs = is_tmpfs(place.dentry->inode);
    struct inode *inode = tmpfs_create_inode(in_tmpfs ? place.dentry->inode : NULL, node);
    struct dentry *dentry = (void *)inode;

    if (!pointer_error(inode))
        dentry = in_tmpfs ? dentry_add(place.dentry, place.name, inode) : graft(&place, inode);
    dentry_put(place.dentry);
    if (pointer_error(dentry))
        return (int)pointer_error(dentry);
    error = contents ? fill_with_text(dentry, contents) : 0;
    dentry_put(dentry);
    return error;
}
