#include "kernel/fs/walk.h"

#include "kernel/task/syscall.h"

struct rename {
    struct place from, to;
    struct dentry *source, *victim;
    unsigned flags;
};

/* A directory that changes parents has its ".." rewritten. */
static int may_reparent(const struct rename *rename, struct dentry *moved)
{
    if (rename->from.dentry == rename->to.dentry || !S_ISDIR(moved->inode->mode))
        return 0;
    return dentry_permission(moved, MAY_WRITE);
}

static int check_names(const struct rename *rename)
{
    const struct dentry *source = rename->source, *victim = rename->victim;
    bool exchanging = rename->flags & RENAME_EXCHANGE;

    if (victim ? rename->flags & RENAME_NOREPLACE : exchanging)
        return victim ? -EEXIST : -ENOENT;
    if (!S_ISDIR(source->inode->mode) && rename->from.trailing_slash)
        return -ENOTDIR;
    if (rename->to.trailing_slash && !S_ISDIR((exchanging ? victim : source)->inode->mode))
        return -ENOTDIR;
    if (dentry_is_within(rename->to.dentry, source))
        return -EINVAL;
    if (victim && dentry_is_within(rename->from.dentry, victim))
        return exchanging ? -EINVAL : -ENOTEMPTY;
    return 0;
}

static int check_rights(const struct rename *rename)
{
    struct dentry *source = rename->source, *victim = rename->victim;
    bool exchanging = victim && (rename->flags & RENAME_EXCHANGE);
    int error = dentry_may_delete(source, S_ISDIR(source->inode->mode));

    if (!error && victim)
        error = dentry_may_delete(victim, S_ISDIR((exchanging ? victim : source)->inode->mode));
    else if (!error)
        error = directory_may_change(rename->to.dentry);
    if (!error)
        error = may_reparent(rename, source);
    if (!error && exchanging)
        error = may_reparent(rename, victim);
    return error || rename->from.dentry->inode->ops->rename ? error : -EPERM;
}

static void announce_move(const struct place *from, const struct place *to, struct inode *moved)
{
    static u32 cookie;

    cookie++;
    notify_inode(from->dentry->inode, IN_MOVED_FROM | notify_type(moved), from->name, cookie);
    notify_inode(to->dentry->inode, IN_MOVED_TO | notify_type(moved), to->name, cookie);
    notify_inode(moved, IN_MOVE_SELF, NULL, 0);
}

static int carry_out(const struct rename *rename)
{
    struct dentry *source = rename->source, *victim = rename->victim;
    bool exchanging = victim && (rename->flags & RENAME_EXCHANGE);
    char *new_name = kstrdup(rename->to.name);
    char *old_name = exchanging ? kstrdup(rename->from.name) : NULL;
    int error = -ENOMEM;

    if (new_name && (old_name || !exchanging))
        error = rename->from.dentry->inode->ops->rename(source, rename->to.dentry, new_name, victim,
                                                        rename->flags);
    if (error) {
        kfree(new_name);
        kfree(old_name);
        return error;
    }
    announce_move(&rename->from, &rename->to, source->inode);
    if (exchanging) {
        dentry_move(victim, rename->from.dentry, old_name);
        announce_move(&rename->to, &rename->from, victim->inode);
    } else if (victim) {
        dentry_removed(dentry_get(victim));
    }
    dentry_move(source, rename->to.dentry, new_name);
    return 0;
}

static int rename_found(const struct rename *rename)
{
    int error = check_names(rename);

    if (error || (rename->victim && rename->victim->inode == rename->source->inode))
        return error;
    error = check_rights(rename);
    return error ? error : carry_out(rename);
}

/* The common case on a share, a known file moved to a name that is no directory, crosses once. */
static bool find_in_cache(struct rename *rename)
{
    if ((rename->flags & RENAME_EXCHANGE) || !place_is_left_to_host(&rename->from, true) ||
        !place_is_left_to_host(&rename->to, true))
        return false;
    struct dentry *source = place_cached(&rename->from), *victim = place_cached(&rename->to);

    if (source && !S_ISDIR(source->inode->mode) &&
        (!victim || (!S_ISDIR(victim->inode->mode) && victim->inode != source->inode))) {
        rename->source = source;
        rename->victim = victim;
        return true;
    }
    dentry_put(source);
    dentry_put(victim);
    return false;
}

static int find_and_rename(struct rename *rename)
{
    struct dentry *source = dentry_find(rename->from.dentry, rename->from.name);

    if (pointer_error(source))
        return (int)pointer_error(source);
    struct dentry *victim = dentry_find(rename->to.dentry, rename->to.name);
    int error = (int)pointer_error(victim);

    rename->source = source;
    rename->victim = error ? NULL : victim;
    return error && error != -ENOENT ? error : rename_found(rename);
}

static int rename_places(struct rename *rename)
{
    const struct mount *mount = rename->from.dentry->inode->mount;

    if (mount != rename->to.dentry->inode->mount)
        return -EXDEV;
    if (!place_is_ordinary(&rename->from))
        return -EBUSY;
    if (!place_is_ordinary(&rename->to))
        return rename->flags & RENAME_NOREPLACE ? -EEXIST : -EBUSY;
    if (mount->read_only)
        return -EROFS;
    rename->source = rename->victim = NULL;
    int error = find_in_cache(rename) ? carry_out(rename) : find_and_rename(rename);
    dentry_put(rename->victim);
    dentry_put(rename->source);
    return error;
}

SYSCALL_LIMIT(renameat2, "no RENAME_WHITEOUT");
SYSCALL(renameat2, int, old_fd, const char *, old_path, int, new_fd, const char *, new_path,
        unsigned, flags)
{
    struct rename rename;

    if (flags && flags != RENAME_NOREPLACE && flags != RENAME_EXCHANGE)
        return -EINVAL;
    rename.flags = flags;
    int error = user_walk_to_parent(&rename.from, old_fd, old_path);

    if (error)
        return error;
    error = user_walk_to_parent(&rename.to, new_fd, new_path);
    if (!error) {
        error = rename_places(&rename);
        dentry_put(rename.to.dentry);
    }
    dentry_put(rename.from.dentry);
    return error;
}

SYSCALL(renameat, int, old_fd, const char *, old_path, int, new_fd, const char *, new_path)
{
    return sys_renameat2(old_fd, old_path, new_fd, new_path, 0);
}

SYSCALL(rename, const char *, old_path, const char *, new_path)
{
    return sys_renameat2(AT_FDCWD, old_path, AT_FDCWD, new_path, 0);
}
