/* From a name to an open file. */
#include "kernel/fs/walk.h"

#include "hypercall/hostcall.h"
#include "kernel/task/syscall.h"

#define KNOWN_FLAGS                                                                                \
    (O_ACCMODE | O_CREAT | O_EXCL | O_NOCTTY | O_TRUNC | O_APPEND | O_NONBLOCK | O_SYNC | FASYNC | \
     O_DIRECT | O_LARGEFILE | O_DIRECTORY | O_NOFOLLOW | O_NOATIME | O_CLOEXEC | O_PATH |          \
     O_TMPFILE)
#define PATH_FLAGS (O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
#define CREATING_FLAGS (O_CREAT | __O_TMPFILE)
#define KNOWN_RESOLVE                                                                  \
    (RESOLVE_NO_XDEV | RESOLVE_NO_MAGICLINKS | RESOLVE_NO_SYMLINKS | RESOLVE_BENEATH | \
     RESOLVE_IN_ROOT | RESOLVE_CACHED)

struct special_files special_files;

static int open_by_type(struct file *file)
{
    const struct inode *inode = file->inode;

    if (S_ISDIR(inode->mode))
        file->ops = &directory_ops;
    if (inode->ops->open)
        return inode->ops->open(file);
    switch (inode->mode & S_IFMT) {
    case S_IFDIR:
        return 0;
    case S_IFIFO:
        return special_files.open_fifo(file);
    case S_IFCHR:
        return inode->mount->has_devices ? special_files.open_device(file) : -EACCES;
    case S_IFBLK:
        return inode->mount->has_devices ? -ENXIO : -EACCES;
    default:
        return -ENXIO;
    }
}

/* Gives a file that has just been set up, or undoes it. */
static struct file *finish_open(struct file *file, int error)
{
    if (error) {
        file->ops = &no_file_ops;
        file->readable = file->writable = false;
        file_put(file);
        return error_pointer(error);
    }
    file->flags &= ~O_NOCTTY;
    file->writer_count = file->writable && S_ISREG(file->inode->mode);
    file->inode->writers += file->writer_count;
    notify(file->dentry, IN_OPEN);
    return file;
}

static struct file *refuse_open(int handle, long error)
{
    if (handle >= 0)
        host_call(HC_CLOSE, hc_value(handle));
    return error_pointer(error);
}

struct file *file_open_granted(struct dentry *dentry, unsigned flags, int handle)
{
    struct file *file = file_create(dentry, &no_file_ops, NULL, flags);

    if (pointer_error(file))
        return refuse_open(handle, pointer_error(file));
    /* A terminal's open needs to see it. */
    file->flags |= flags & O_NOCTTY;
    file->handle = handle;
    return flags & O_PATH ? file : finish_open(file, open_by_type(file));
}

static int check_open(struct dentry *dentry, unsigned flags)
{
    const struct inode *inode = dentry->inode;
    unsigned access = (flags & O_ACCMODE) == O_WRONLY ? 0 : MAY_READ;

    if (flags & (O_ACCMODE | O_TRUNC))
        access |= MAY_WRITE;
    if ((flags & O_DIRECTORY) && !S_ISDIR(inode->mode))
        return -ENOTDIR;
    if (flags & O_PATH)
        return 0;
    if (S_ISLNK(inode->mode))
        return -ELOOP;
    if (S_ISDIR(inode->mode) && ((access & MAY_WRITE) || (flags & O_CREAT)))
        return -EISDIR;
    int error = inode_permission(inode, access);

    if (error)
        return error;
    if ((flags & O_NOATIME) && !inode_is_own(inode))
        return -EPERM;
    return (access & MAY_WRITE) && inode->writers < 0 ? -ETXTBSY : 0;
}

static struct file *open_existing(struct dentry *dentry, unsigned flags, int handle)
{
    int error = check_open(dentry, flags);

    if (error)
        return refuse_open(handle, error);
    struct file *file = file_open_granted(dentry, flags, handle);

    if (pointer_error(file) || !(flags & O_TRUNC) || !S_ISREG(dentry->inode->mode))
        return file;
    error = dentry_change(dentry, file->writable ? file : NULL,
                          &(struct change){.fields = CHANGE_SIZE});
    if (!error)
        return file;
    file_put(file);
    return error_pointer(error);
}

struct file *dentry_open(struct dentry *dentry, unsigned flags)
{
    return open_existing(dentry, flags, -1);
}

static struct file *open_missing(const struct place *place, const struct open_intent *intent)
{
    if (!(intent->flags & O_CREAT))
        return error_pointer(-ENOENT);
    if (place->trailing_slash)
        return error_pointer(-EISDIR);
    struct dentry *dentry = place_create(place, &(struct new_node){.mode = S_IFREG | intent->mode});

    if (pointer_error(dentry))
        return (void *)dentry;
    struct file *file = file_open_granted(dentry, intent->flags, -1);

    dentry_put(dentry);
    return file;
}

static struct file *open_unnamed(struct dentry *directory, const struct open_intent *intent)
{
    const struct inode *inode = directory->inode;
    int error = S_ISDIR(inode->mode) ? inode_permission(inode, MAY_WRITE | MAY_EXECUTE) : -ENOTDIR;
    int handle = -1;
    char name[NAME_MAX];

    if (error || !inode->ops->create_unnamed)
        return error_pointer(error ? error : -EOPNOTSUPP);
    struct inode *made =
        inode->ops->create_unnamed(directory, intent->flags, intent->mode, &handle);

    if (pointer_error(made))
        return (void *)made;
    made->linkable = !(intent->flags & O_EXCL);
    snprintf(name, sizeof(name), "#%lu", made->number);
    struct name key = name_from(name);
    struct dentry *dentry = dentry_create(directory, &key, made, DENTRY_DELETED);

    if (pointer_error(dentry))
        return refuse_open(handle, pointer_error(dentry));
    struct file *file = file_open_granted(dentry, intent->flags, handle);

    dentry_put(dentry);
    return file;
}

static struct file *open_place(const struct place *place, const struct open_intent *intent)
{
    struct dentry *dentry = place->dentry;

    if (place->is_parent)
        return open_missing(place, intent);
    if (intent->flags & __O_TMPFILE)
        return open_unnamed(dentry, intent);
    if (intent->created) {
        notify_inode(dentry->parent->inode, IN_CREATE, dentry->name, 0);
        return file_open_granted(dentry, intent->flags, intent->handle);
    }
    if ((intent->flags & O_CREAT) && (intent->flags & O_EXCL))
        return refuse_open(intent->handle, -EEXIST);
    return open_existing(dentry, intent->flags, intent->handle);
}

static struct file *open_resolving(int directory_fd, const char *path, unsigned flags, u32 mode,
                                   unsigned resolve)
{
    flags = flags & O_PATH ? flags & PATH_FLAGS : (flags & KNOWN_FLAGS) | O_LARGEFILE;
    bool exclusive = (flags & O_CREAT) && (flags & O_EXCL);
    struct open_intent intent = {flags, apply_umask(mode & MODE_BITS), -1, false};
    struct walk_request request = {
        .goal = exclusive || (flags & O_NOFOLLOW) ? WALK_NO_FOLLOW : WALK_FOLLOW,
        .resolve = resolve,
        .open = flags & (O_PATH | O_DIRECTORY) ? NULL : &intent,
    };
    struct place place;

    if ((flags & O_CREAT) && (flags & O_DIRECTORY))
        return error_pointer(-EINVAL);
    if ((flags & __O_TMPFILE) && (!(flags & O_DIRECTORY) || !(flags & O_ACCMODE)))
        return error_pointer(-EINVAL);
    int error = walk_path(&place, directory_fd, path, &request);

    if (error)
        return refuse_open(intent.handle, error);
    struct file *file = open_place(&place, &intent);

    dentry_put(place.dentry);
    return file;
}

struct file *path_open(int directory_fd, const char *path, unsigned flags, u32 mode)
{
    return open_resolving(directory_fd, path, flags, mode, 0);
}

static int check_executable(const struct inode *inode)
{
    if (!S_ISREG(inode->mode))
        return S_ISLNK(inode->mode) ? -ELOOP : -EACCES;
    int error = inode_permission(inode, MAY_EXECUTE);

    return !error && inode->writers > 0 ? -ETXTBSY : error;
}

struct file *fs_open_executable(int directory_fd, const char *path, int at_flags)
{
    struct dentry *dentry = path_lookup(directory_fd, path, at_flags);

    if (pointer_error(dentry))
        return (void *)dentry;
    int error = check_executable(dentry->inode);
    struct file *file =
        error ? error_pointer(error) : file_open_granted(dentry, O_RDONLY | O_LARGEFILE, -1);

    dentry_put(dentry);
    if (!pointer_error(file)) {
        file->writer_count = -1;
        file->inode->writers--;
    }
    return file;
}

static long open_for_user(int directory_fd, const char *user_path, const struct open_how *how)
{
    char path[PATH_MAX];
    long length = string_from_user(path, user_path, sizeof(path));
    int fd = length < 0 ? (int)length : fd_reserve();

    if (fd < 0)
        return fd;
    struct file *file = open_resolving(directory_fd, path, how->flags, how->mode, how->resolve);

    return fd_finish_open(fd, file, how->flags & O_CLOEXEC);
}

SYSCALL(openat, int, directory_fd, const char *, path, unsigned, flags, unsigned, mode)
{
    return open_for_user(directory_fd, path, &(struct open_how){flags, mode, 0});
}

SYSCALL(open, const char *, path, unsigned, flags, unsigned, mode)
{
    return sys_openat(AT_FDCWD, path, flags, mode);
}

SYSCALL(creat, const char *, path, unsigned, mode)
{
    return sys_openat(AT_FDCWD, path, O_CREAT | O_WRONLY | O_TRUNC, mode);
}

SYSCALL_LIMIT(openat2, "RESOLVE_CACHED always gives EAGAIN");
SYSCALL(openat2, int, directory_fd, const char *, path, struct open_how *, user, size_t, size)
{
    struct open_how how;
    int error = size < sizeof(how) ? -EINVAL : struct_from_user(&how, sizeof(how), user, size);

    if (error)
        return error;
    if ((how.flags & ~(u64)(how.flags & O_PATH ? PATH_FLAGS : KNOWN_FLAGS)) ||
        (how.mode & ~(u64)(how.flags & CREATING_FLAGS ? MODE_BITS : 0)) ||
        (how.resolve & ~(u64)KNOWN_RESOLVE) ||
        ((how.resolve & RESOLVE_BENEATH) && (how.resolve & RESOLVE_IN_ROOT)))
        return -EINVAL;
    return how.resolve & RESOLVE_CACHED ? -EAGAIN : open_for_user(directory_fd, path, &how);
}
