#include "kernel/fs/walk.h"

#include "kernel/base/user.h"

#define MAX_LINKS 40
#define RESOLVE_SCOPED (RESOLVE_BENEATH | RESOLVE_IN_ROOT)

struct walk {
    const struct walk_request *request;
    struct dentry *root;
    struct dentry *at; /* Holds a reference. */
    const char *rest;
    char *expanded; /* Holds `rest` once a link has been followed. */
    unsigned links;
    bool fresh; /* The file system has just checked `at`. */
};

static struct dentry *find_uncached(const struct find *find)
{
    char name[NAME_MAX + 1];

    memcpy(name, find->name.text, find->name.length);
    name[find->name.length] = '\0';
    struct inode *inode = find->directory->inode->ops->lookup(find->directory, name);

    if (pointer_error(inode))
        return (void *)inode;
    return dentry_create(find->directory, &find->name, inode, 0);
}

static struct dentry *find_child(struct find *find)
{
    const struct inode_ops *ops = find->directory->inode->ops;

    if (find->name.length > NAME_MAX)
        return error_pointer(-ENAMETOOLONG);
    find->cached = dentry_cached(find->directory, &find->name);
    if (find->cached && (find->cached->flags & DENTRY_PINNED))
        return dentry_get(find->cached);
    if (ops->find)
        return ops->find(find);
    return ops->lookup ? find_uncached(find) : error_pointer(-ENOENT);
}

struct dentry *dentry_find(struct dentry *directory, const char *name)
{
    int error = dentry_permission(directory, MAY_EXECUTE);

    if (error)
        return error_pointer(error);
    return find_child(&(struct find){.directory = directory, .name = name_from(name)});
}

/* Takes over the reference to `next`. */
static int move_to(struct walk *walk, struct dentry *next)
{
    struct dentry *previous = walk->at;
    bool refused = (walk->request->resolve & RESOLVE_NO_XDEV) && previous &&
                   previous->inode->mount != next->inode->mount;

    walk->at = next;
    walk->fresh = false;
    dentry_put(previous);
    return refused ? -EXDEV : 0;
}

static int move_to_root(struct walk *walk)
{
    if (walk->request->resolve & RESOLVE_BENEATH)
        return -EXDEV;
    return move_to(walk, dentry_get(walk->root));
}

static int move_up(struct walk *walk)
{
    if (walk->at == walk->root || !walk->at->parent)
        return walk->request->resolve & RESOLVE_BENEATH ? -EXDEV : 0;
    return move_to(walk, dentry_get(walk->at->parent));
}

long link_read(struct dentry *link, char *text)
{
    const struct inode *inode = link->inode;

    if (!inode->link)
        return inode->ops->read_link ? inode->ops->read_link(link, text) : -EINVAL;
    size_t length = strlen(inode->link);

    memcpy(text, inode->link, length);
    return (long)length;
}

/* Puts the link's text in front of what is left of the path. */
static int expand_link(struct walk *walk, struct dentry *link)
{
    size_t rest_size = strlen(walk->rest) + 1;
    char *path = kmalloc((link->inode->link ? strlen(link->inode->link) : PATH_MAX) + rest_size);
    long length = path ? link_read(link, path) : -ENOMEM;

    if (length <= 0) {
        kfree(path);
        return length ? (int)length : -ENOENT;
    }
    memcpy(path + length, walk->rest, rest_size);
    kfree(walk->expanded);
    walk->rest = walk->expanded = path;
    walk->fresh = false;
    return *path == '/' ? move_to_root(walk) : 0;
}

static int follow_link(struct walk *walk, struct dentry *link)
{
    unsigned resolve = walk->request->resolve;

    if (++walk->links > MAX_LINKS || (resolve & RESOLVE_NO_SYMLINKS))
        return -ELOOP;
    if (!link->inode->ops->follow)
        return expand_link(walk, link);
    if (resolve & (RESOLVE_NO_MAGICLINKS | RESOLVE_SCOPED))
        return resolve & RESOLVE_NO_MAGICLINKS ? -ELOOP : -EXDEV;
    struct dentry *target = link->inode->ops->follow(link);

    return pointer_error(target) ? (int)pointer_error(target) : move_to(walk, target);
}

static const char *skip_slashes(const char *text)
{
    while (*text == '/')
        text++;
    return text;
}

static struct name take_name(struct walk *walk)
{
    const char *start = skip_slashes(walk->rest), *end = start;
    u32 hash = 0;

    while (*end && *end != '/')
        hash = name_hash_step(hash, *end++);
    walk->rest = end;
    return (struct name){start, (u32)(end - start), hash};
}

static int stop_at_parent(struct place *place, const struct name *name)
{
    if (name->length > NAME_MAX)
        return -ENAMETOOLONG;
    memcpy(place->name, name->text, name->length);
    place->name[name->length] = '\0';
    place->is_parent = true;
    return 0;
}

static int walk_name(struct walk *walk, struct place *place, const struct name *name)
{
    const char *next = skip_slashes(walk->rest);
    bool last = !*next;
    struct find find = {
        .directory = walk->at,
        .name = *name,
        .passing = !last && (next[0] != '.' || !name_is_dots(next, strcspn(next, "/"))),
        .open = *walk->rest ? NULL : walk->request->open,
    };

    place->trailing_slash = last && *walk->rest;
    if (last && walk->request->goal == WALK_PARENT)
        return stop_at_parent(place, name);
    if (name_is_dots(name->text, name->length))
        return name->length == 2 ? move_up(walk) : 0;

    struct dentry *child = find_child(&find);
    int error = (int)pointer_error(child);

    if (error)
        return error == -ENOENT && last ? stop_at_parent(place, name) : error;
    if (S_ISLNK(child->inode->mode) && (*walk->rest || walk->request->goal == WALK_FOLLOW)) {
        error = follow_link(walk, child);
        dentry_put(child);
        return error;
    }
    bool checked = walk->at->inode->ops->find && !(child->flags & DENTRY_PINNED);

    error = move_to(walk, child);
    walk->fresh = checked;
    return error;
}

static int walk_names(struct walk *walk, struct place *place)
{
    while (*walk->rest && !place->is_parent) {
        if (!S_ISDIR(walk->at->inode->mode))
            return -ENOTDIR;
        struct name name = take_name(walk);

        if (!name.length)
            break;
        int error = dentry_permission(walk->at, MAY_EXECUTE);

        if (!error)
            error = walk_name(walk, place, &name);
        if (error)
            return error;
    }
    if (place->is_parent)
        return 0;
    if (walk->request->goal == WALK_PARENT)
        return stop_at_parent(place, &(struct name){.text = ""});
    return walk->fresh ? 0 : dentry_refresh(walk->at);
}

/* With no new reference. */
static struct dentry *starting_point(int directory_fd)
{
    if (directory_fd == AT_FDCWD)
        return current->fs ? current->fs->directory : mounts->root;
    struct file *file = fd_table_find(current->files, directory_fd);

    return file ? file->dentry : NULL;
}

static int walk_once(struct place *place, int directory_fd, const char *path,
                     const struct walk_request *request)
{
    struct walk walk = {
        .request = request, .root = current->fs ? current->fs->root : mounts->root, .rest = path};
    int error = 0;

    if (*path != '/' || (request->resolve & RESOLVE_SCOPED)) {
        walk.at = starting_point(directory_fd);
        if (!walk.at)
            return -EBADF;
        dentry_get(walk.at);
        if (request->resolve & RESOLVE_SCOPED)
            walk.root = walk.at;
    }
    place->is_parent = place->trailing_slash = false;
    if (*path == '/')
        error = move_to_root(&walk);
    if (!error)
        error = walk_names(&walk, place);
    if (walk.expanded)
        kfree(walk.expanded);
    if (error)
        dentry_put(walk.at);
    place->dentry = error ? NULL : walk.at;
    return error;
}

int walk_path(struct place *place, int directory_fd, const char *path,
              const struct walk_request *request)
{
    int error = -ENOENT;

    /* A share asks for another try when it finds that a directory on the way has been replaced. */
    while (*path && (error = walk_once(place, directory_fd, path, request)) == -ERESTARTNOINTR)
        ;
    return error;
}

int walk_to_parent(struct place *place, int directory_fd, const char *path)
{
    return walk_path(place, directory_fd, path, &(struct walk_request){.goal = WALK_PARENT});
}

static struct dentry *lookup_empty(int directory_fd)
{
    struct dentry *dentry = starting_point(directory_fd);
    int error = dentry ? dentry_refresh(dentry) : -EBADF;

    return error ? error_pointer(error) : dentry_get(dentry);
}

struct dentry *path_lookup(int directory_fd, const char *path, int at_flags)
{
    struct walk_request request = {.goal = at_flags & AT_SYMLINK_NOFOLLOW ? WALK_NO_FOLLOW
                                                                          : WALK_FOLLOW};
    struct place place;

    if (!*path && (at_flags & AT_EMPTY_PATH))
        return lookup_empty(directory_fd);
    int error = walk_path(&place, directory_fd, path, &request);

    if (error)
        return error_pointer(error);
    if (!place.is_parent)
        return place.dentry;
    dentry_put(place.dentry);
    return error_pointer(-ENOENT);
}

int user_walk_to_parent(struct place *place, int directory_fd, const char *user_path)
{
    char path[PATH_MAX];
    long length = string_from_user(path, user_path, sizeof(path));

    return length < 0 ? (int)length : walk_to_parent(place, directory_fd, path);
}

struct dentry *user_lookup(int directory_fd, const char *user_path, int at_flags)
{
    char path[PATH_MAX];
    long length = string_from_user(path, user_path, sizeof(path));

    return length < 0 ? error_pointer(length) : path_lookup(directory_fd, path, at_flags);
}

struct dentry *fd_lookup(int fd)
{
    struct file *file = fd_table_find(current->files, fd);

    return file && !(file->flags & O_PATH) ? dentry_get(file->dentry) : error_pointer(-EBADF);
}
