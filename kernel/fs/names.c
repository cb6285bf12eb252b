/* Making, linking and removing names. */
#include "kernel/fs/walk.h"

#include "kernel/task/syscall.h"

#define LINK_MODE (S_IFLNK | 0777)

bool place_is_ordinary(const struct place *place)
{
    return *place->name && !name_is_dots(place->name, strlen(place->name));
}

int directory_may_change(struct dentry *directory)
{
    if (directory->flags & DENTRY_DELETED)
        return -ENOENT;
    return dentry_permission(directory, MAY_WRITE | MAY_EXECUTE);
}

struct dentry *place_cached(const struct place *place)
{
    struct name name = name_from(place->name);
    struct dentry *cached = dentry_cached(place->dentry, &name);

    return cached ? dentry_get(cached) : NULL;
}

bool place_is_left_to_host(const struct place *place, bool removing)
{
    const struct inode *directory = place->dentry->inode;

    if (!directory->mount->host_decides || place->trailing_slash ||
        inode_permission(directory, MAY_WRITE | MAY_EXECUTE) ||
        (removing && (directory->mode & S_ISVTX) && !inode_is_own(directory)))
        return false;
    struct dentry *cached = place->dentry->flags & DENTRY_MOUNTED ? place_cached(place) : NULL;
    bool covered = cached && (cached->flags & DENTRY_MOUNTED);

    dentry_put(cached);
    return !covered;
}

static int check_absent(const struct place *place, bool for_directory)
{
    if (!place_is_ordinary(place))
        return -EEXIST;
    if (place_is_left_to_host(place, false))
        return 0;
    struct dentry *found = dentry_find(place->dentry, place->name);

    if (pointer_error(found) == -ENOENT)
        return place->trailing_slash && !for_directory ? -ENOENT : 0;
    if (pointer_error(found))
        return (int)pointer_error(found);
    dentry_put(found);
    return -EEXIST;
}

/* Takes over `inode`, which may be an error pointer. */
static struct dentry *name_new(const struct place *place, struct inode *inode)
{
    struct dentry *dentry =
        pointer_error(inode) ? (void *)inode : dentry_add(place->dentry, place->name, inode);

    if (!pointer_error(dentry))
        notify_inode(place->dentry->inode, IN_CREATE | notify_type(dentry->inode), place->name, 0);
    return dentry;
}

struct dentry *place_create(const struct place *place, const struct new_node *node)
{
    const struct inode_ops *ops = place->dentry->inode->ops;
    int error = directory_may_change(place->dentry);

    if (error)
        return error_pointer(error);
    if (!ops->create)
        return error_pointer(S_ISREG(node->mode) ? -EACCES : -EPERM);
    if ((S_ISCHR(node->mode) || S_ISBLK(node->mode)) && current->fs && !capable(CAP_MKNOD))
        return error_pointer(-EPERM);
    return name_new(place, ops->create(place->dentry, place->name, node));
}

/* This, link_at and remove_at take over the place. */
static struct dentry *create_at(struct place *place, struct new_node node)
{
    int error = check_absent(place, S_ISDIR(node.mode));

    node.mode = S_ISLNK(node.mode) ? LINK_MODE : apply_umask(node.mode);
    struct dentry *dentry = error ? error_pointer(error) : place_create(place, &node);

    dentry_put(place->dentry);
    return dentry;
}

static int check_link(const struct place *place, const struct inode *target)
{
    const struct inode *directory = place->dentry->inode;
    int error = check_absent(place, false);

    if (error)
        return error;
    if (directory->mount != target->mount)
        return directory->mount->read_only ? -EROFS : -EXDEV;
    error = directory_may_change(place->dentry);
    if (error)
        return error;
    if (!directory->ops->link || S_ISDIR(target->mode))
        return -EPERM;
    return target->links || target->linkable ? 0 : -ENOENT;
}

static int link_at(struct place *place, struct dentry *target)
{
    struct inode *inode = target->inode;
    int error = check_link(place, inode);

    if (!error)
        error = place->dentry->inode->ops->link(place->dentry, place->name, target);
    if (!error) {
        inode->linkable = false;
        notify_inode(inode, IN_ATTRIB, NULL, 0);
        struct dentry *dentry = name_new(place, inode_get(inode));

        error = (int)pointer_error(dentry);
        if (!error)
            dentry_put(dentry);
    }
    dentry_put(place->dentry);
    return error;
}

int dentry_may_delete(const struct dentry *victim, bool as_directory)
{
    const struct inode *directory = victim->parent->inode;
    int error = directory_may_change(victim->parent);

    if (error)
        return error;
    if ((directory->mode & S_ISVTX) && !inode_is_own(victim->inode) && !inode_is_own(directory))
        return -EPERM;
    if (as_directory != S_ISDIR(victim->inode->mode))
        return as_directory ? -ENOTDIR : -EISDIR;
    return victim->flags & DENTRY_MOUNTED ? -EBUSY : 0;
}

/* A new reference, an error pointer, or NULL if the host is to find it. */
static struct dentry *find_victim(const struct place *place, bool is_directory)
{
    const struct inode *directory = place->dentry->inode;

    if (!place_is_ordinary(place)) {
        if (!is_directory)
            return error_pointer(-EISDIR);
        return error_pointer(!*place->name ? -EBUSY : place->name[1] ? -ENOTEMPTY : -EINVAL);
    }
    if (directory->mount->read_only)
        return error_pointer(-EROFS);
    if (place_is_left_to_host(place, true))
        return place_cached(place);
    struct dentry *victim = dentry_find(place->dentry, place->name);
    int error = (int)pointer_error(victim);

    if (error)
        return victim;
    if (place->trailing_slash && !is_directory)
        error = S_ISDIR(victim->inode->mode) ? -EISDIR : -ENOTDIR;
    else
        error = dentry_may_delete(victim, is_directory);
    if (error)
        dentry_put(victim);
    return error ? error_pointer(error) : victim;
}

void dentry_removed(struct dentry *victim)
{
    if (!S_ISDIR(victim->inode->mode))
        notify_inode(victim->inode, IN_ATTRIB, NULL, 0);
    dentry_delete(victim);
    dentry_put(victim);
}

static int remove_at(struct place *place, bool is_directory)
{
    struct inode *directory = place->dentry->inode;
    struct dentry *victim = find_victim(place, is_directory);
    int error = (int)pointer_error(victim);

    if (!error) {
        error = directory->ops->remove
                    ? directory->ops->remove(place->dentry, place->name, victim, is_directory)
                    : -EPERM;
        if (error)
            dentry_put(victim);
        else if (victim)
            dentry_removed(victim);
    }
    if (!error)
        notify_inode(directory, IN_DELETE | (is_directory ? IN_ISDIR : 0), place->name, 0);
    dentry_put(place->dentry);
    return error;
}

struct dentry *path_create(int directory_fd, const char *path, struct new_node node)
{
    struct place place;
    int error = walk_to_parent(&place, directory_fd, path);

    return error ? error_pointer(error) : create_at(&place, node);
}

int path_link(struct dentry *target, int directory_fd, const char *path)
{
    struct place place;
    int error = walk_to_parent(&place, directory_fd, path);

    return error ? error : link_at(&place, target);
}

int path_remove(int directory_fd, const char *path, bool is_directory)
{
    struct place place;
    int error = walk_to_parent(&place, directory_fd, path);

    return error ? error : remove_at(&place, is_directory);
}

static long create_for_user(int directory_fd, const char *path, struct new_node node)
{
    struct place place;
    int error = user_walk_to_parent(&place, directory_fd, path);
    struct dentry *dentry = error ? error_pointer(error) : create_at(&place, node);

    if (!pointer_error(dentry))
        dentry_put(dentry);
    return pointer_error(dentry);
}

SYSCALL(mkdirat, int, directory_fd, const char *, path, unsigned, mode)
{
    mode &= MODE_BITS & ~(S_ISUID | S_ISGID);
    return create_for_user(directory_fd, path, (struct new_node){.mode = S_IFDIR | mode});
}

SYSCALL(mkdir, const char *, path, unsigned, mode)
{
    return sys_mkdirat(AT_FDCWD, path, mode);
}

SYSCALL_LIMIT(mknodat, "a device cannot be made in a share, and opens only under /dev");
SYSCALL(mknodat, int, directory_fd, const char *, path, unsigned, mode, unsigned, device)
{
    struct new_node node = {.mode = (mode & S_IFMT ? mode & S_IFMT : S_IFREG) | (mode & MODE_BITS)};

    if (S_ISCHR(mode) || S_ISBLK(mode))
        node.device = device;
    else if (!S_ISREG(node.mode) && !S_ISFIFO(mode) && !S_ISSOCK(mode))
        return S_ISDIR(mode) ? -EPERM : -EINVAL;
    return create_for_user(directory_fd, path, node);
}

SYSCALL(mknod, const char *, path, unsigned, mode, unsigned, device)
{
    return sys_mknodat(AT_FDCWD, path, mode, device);
}

SYSCALL(symlinkat, const char *, user_text, int, directory_fd, const char *, path)
{
    char text[PATH_MAX];
    long length = string_from_user(text, user_text, sizeof(text));

    if (length <= 0)
        return length ? length : -ENOENT;
    return create_for_user(directory_fd, path, (struct new_node){.mode = S_IFLNK, .link = text});
}

SYSCALL(symlink, const char *, text, const char *, path)
{
    return sys_symlinkat(text, AT_FDCWD, path);
}

SYSCALL(linkat, int, old_fd, const char *, old_path, int, new_fd, const char *, new_path, int,
        flags)
{
    struct place place;

    if (flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH))
        return -EINVAL;
    struct dentry *target = user_lookup(
        old_fd, old_path, flags | (flags & AT_SYMLINK_FOLLOW ? 0 : AT_SYMLINK_NOFOLLOW));

    if (pointer_error(target))
        return pointer_error(target);
    int error = user_walk_to_parent(&place, new_fd, new_path);

    if (!error)
        error = link_at(&place, target);
    dentry_put(target);
    return error;
}

SYSCALL(link, const char *, old_path, const char *, new_path)
{
    return sys_linkat(AT_FDCWD, old_path, AT_FDCWD, new_path, 0);
}

SYSCALL(unlinkat, int, directory_fd, const char *, path, int, flags)
{
    struct place place;
    int error = flags & ~AT_REMOVEDIR ? -EINVAL : user_walk_to_parent(&place, directory_fd, path);

    return error ? error : remove_at(&place, flags);
}

SYSCALL(unlink, const char *, path)
{
    return sys_unlinkat(AT_FDCWD, path, 0);
}

SYSCALL(rmdir, const char *, path)
{
    return sys_unlinkat(AT_FDCWD, path, AT_REMOVEDIR);
}
