/* Changing a file's mode, owner, size and times. */
#include "kernel/fs/walk.h"

#include "kernel/task/syscall.h"

#include <linux/falloc.h>
#include <linux/utime.h>

#define LOOKUP_FLAGS (AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)

static int check_owner_change(const struct inode *inode, const struct change *change)
{
    const struct cred *cred = current->cred;

    if ((change->uid == NO_ID && change->gid == NO_ID) || !current->fs || capable(CAP_CHOWN))
        return 0;
    if (inode->uid != cred->user.fs || (change->uid != NO_ID && change->uid != inode->uid))
        return -EPERM;
    if (change->gid == NO_ID || change->gid == inode->gid || cred_in_group(cred, change->gid))
        return 0;
    return -EPERM;
}

static int check_times_change(struct dentry *dentry, const struct change *change)
{
    if (inode_is_own(dentry->inode))
        return 0;
    if (change->times[0].tv_nsec != UTIME_NOW || change->times[1].tv_nsec != UTIME_NOW)
        return -EPERM;
    return dentry_permission(dentry, MAY_WRITE);
}

static int check_size_change(struct dentry *dentry, const struct file *file, u64 size)
{
    const struct inode *inode = dentry->inode;

    if (!S_ISREG(inode->mode))
        return S_ISDIR(inode->mode) && !file ? -EISDIR : -EINVAL;
    int error = file ? 0 : dentry_permission(dentry, MAY_WRITE);

    if (error || inode->writers < 0)
        return error ? error : -ETXTBSY;
    return size > inode->size ? file_limit_size(size) : 0;
}

static int check_change(struct dentry *dentry, const struct file *file, struct change *change)
{
    const struct inode *inode = dentry->inode;
    int error = 0;

    if (change->fields & CHANGE_SIZE)
        error = check_size_change(dentry, file, change->size);
    if (!error && inode->mount->read_only && current->fs)
        error = -EROFS;
    if (!error && (change->fields & CHANGE_OWNER))
        error = check_owner_change(inode, change);
    if (!error && (change->fields & CHANGE_TIMES))
        error = check_times_change(dentry, change);
    if (error || !(change->fields & CHANGE_MODE))
        return error;
    if (current->fs && !cred_in_group(current->cred, inode->gid) && !capable(CAP_FSETID))
        change->mode &= ~S_ISGID;
    if (S_ISLNK(inode->mode))
        return -EOPNOTSUPP;
    return inode_is_own(inode) ? 0 : -EPERM;
}

static u32 event_for(const struct change *change)
{
    if (change->fields == CHANGE_TIMES && change->times[1].tv_nsec == UTIME_OMIT)
        return IN_ACCESS;
    if (change->fields == CHANGE_TIMES && change->times[0].tv_nsec == UTIME_OMIT)
        return IN_MODIFY;
    return change->fields == CHANGE_SIZE ? IN_MODIFY : IN_ATTRIB;
}

int dentry_change(struct dentry *dentry, struct file *file, struct change *change)
{
    struct inode *inode = dentry->inode;
    int error = check_change(dentry, file, change);

    if (error)
        return error;
    if (inode->ops->change)
        error = inode->ops->change(dentry, file, change);
    else
        inode_apply_change(inode, change);
    if (!error)
        notify(dentry, event_for(change));
    return error;
}

/* Takes over a dentry, which may be an error pointer. */
static long change_found(struct dentry *dentry, struct change change)
{
    long error = pointer_error(dentry);

    if (!error) {
        error = dentry_change(dentry, NULL, &change);
        dentry_put(dentry);
    }
    return error;
}

static struct change new_mode(unsigned mode)
{
    return (struct change){.fields = CHANGE_MODE, .mode = mode & MODE_BITS};
}

SYSCALL_LIMIT(fchmodat, "on a share, a set-ID bit on anything but a directory gives EPERM");
SYSCALL(fchmodat, int, directory_fd, const char *, path, unsigned, mode)
{
    return change_found(user_lookup(directory_fd, path, 0), new_mode(mode));
}

SYSCALL(chmod, const char *, path, unsigned, mode)
{
    return sys_fchmodat(AT_FDCWD, path, mode);
}

SYSCALL(fchmod, int, fd, unsigned, mode)
{
    return change_found(fd_lookup(fd), new_mode(mode));
}

static struct change new_owner(u32 uid, u32 gid)
{
    return (struct change){.fields = CHANGE_OWNER, .uid = uid, .gid = gid};
}

SYSCALL_LIMIT(fchownat, "a share's files belong to the caller, who cannot give them away");
SYSCALL(fchownat, int, directory_fd, const char *, path, unsigned, uid, unsigned, gid, int, flags)
{
    if (flags & ~LOOKUP_FLAGS)
        return -EINVAL;
    return change_found(user_lookup(directory_fd, path, flags), new_owner(uid, gid));
}

SYSCALL(chown, const char *, path, unsigned, uid, unsigned, gid)
{
    return sys_fchownat(AT_FDCWD, path, uid, gid, 0);
}

SYSCALL(lchown, const char *, path, unsigned, uid, unsigned, gid)
{
    return sys_fchownat(AT_FDCWD, path, uid, gid, AT_SYMLINK_NOFOLLOW);
}

SYSCALL(fchown, int, fd, unsigned, uid, unsigned, gid)
{
    return change_found(fd_lookup(fd), new_owner(uid, gid));
}

SYSCALL(truncate, const char *, path, long, size)
{
    if (size < 0)
        return -EINVAL;
    return change_found(user_lookup(AT_FDCWD, path, 0),
                        (struct change){.fields = CHANGE_SIZE, .size = size});
}

SYSCALL(ftruncate, int, fd, long, size)
{
    struct change change = {.fields = CHANGE_SIZE, .size = size};

    if (size < 0)
        return -EINVAL;
    struct file *file = fd_get(fd);

    if (!file)
        return -EBADF;
    int error = file->writable ? dentry_change(file->dentry, file, &change) : -EINVAL;

    file_put(file);
    return error;
}

static bool time_is_valid(struct timespec time)
{
    return (u64)time.tv_nsec < NS_PER_SECOND || time.tv_nsec == UTIME_NOW ||
           time.tv_nsec == UTIME_OMIT;
}

/* With no `times`, both become now. */
static long change_times(int directory_fd, const char *path, const struct timespec *times,
                         int flags)
{
    struct change change = {.fields = CHANGE_TIMES, .times = {{0, UTIME_NOW}, {0, UTIME_NOW}}};
    bool by_descriptor = !path && directory_fd != AT_FDCWD;

    if (times)
        memcpy(change.times, times, sizeof(change.times));
    if (change.times[0].tv_nsec == UTIME_OMIT && change.times[1].tv_nsec == UTIME_OMIT)
        return 0;
    if (!time_is_valid(change.times[0]) || !time_is_valid(change.times[1]) ||
        (flags & ~(by_descriptor ? 0 : LOOKUP_FLAGS)))
        return -EINVAL;
    return change_found(
        by_descriptor ? fd_lookup(directory_fd) : user_lookup(directory_fd, path, flags), change);
}

SYSCALL(utimensat, int, directory_fd, const char *, path, struct timespec *, user, int, flags)
{
    struct timespec times[2];

    if (user && copy_from_user(times, user, sizeof(times)))
        return -EFAULT;
    return change_times(directory_fd, path, user ? times : NULL, flags);
}

SYSCALL(futimesat, int, directory_fd, const char *, path, struct timeval *, user)
{
    struct timeval coarse[2];
    struct timespec times[2];

    if (user && copy_from_user(coarse, user, sizeof(coarse)))
        return -EFAULT;
    for (size_t i = 0; user && i < ARRAY_SIZE(times); i++) {
        if ((u64)coarse[i].tv_usec >= NS_PER_SECOND / NS_PER_US)
            return -EINVAL;
        times[i] = (struct timespec){coarse[i].tv_sec, coarse[i].tv_usec * (long)NS_PER_US};
    }
    return change_times(directory_fd, path, user ? times : NULL, 0);
}

SYSCALL(utimes, const char *, path, struct timeval *, user)
{
    return sys_futimesat(AT_FDCWD, path, user);
}

SYSCALL(utime, const char *, path, struct utimbuf *, user)
{
    struct utimbuf seconds = {0};

    if (user && get_user(&seconds, user))
        return -EFAULT;
    struct timespec times[] = {{seconds.actime, 0}, {seconds.modtime, 0}};

    return change_times(AT_FDCWD, path, user ? times : NULL, 0);
}

static int check_allocate_mode(int mode)
{
    switch (mode) {
    case 0:
    case FALLOC_FL_KEEP_SIZE:
    case FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE:
    case FALLOC_FL_ZERO_RANGE:
    case FALLOC_FL_ZERO_RANGE | FALLOC_FL_KEEP_SIZE:
        return 0;
    default:
        return -EOPNOTSUPP;
    }
}

static int file_allocate(struct file *file, int mode, i64 offset, i64 length)
{
    u32 type = file->inode->mode;
    int error = offset < 0 || length <= 0 ? -EINVAL : check_allocate_mode(mode);

    if (error || !file->writable)
        return error ? error : -EBADF;
    if (!S_ISREG(type))
        return S_ISFIFO(type) ? -ESPIPE : -ENODEV;
    if (offset + length < 0)
        return -EFBIG;
    if (!file->ops->allocate)
        return -EOPNOTSUPP;
    if (!(mode & FALLOC_FL_KEEP_SIZE) && offset + length > file->inode->size)
        error = file_limit_size(offset + length);
    if (!error)
        error = file->ops->allocate(file, mode, offset, length);
    if (!error)
        notify(file->dentry, IN_MODIFY);
    return error;
}

int file_punch_hole(struct file *file, u64 offset, u64 length)
{
    return file_allocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (i64)offset,
                         (i64)length);
}

SYSCALL_LIMIT(fallocate, "ranges cannot be collapsed, inserted or unshared");
SYSCALL(fallocate, int, fd, int, mode, long, offset, long, length)
{
    struct file *file = fd_get(fd);

    if (!file)
        return -EBADF;
    int error = file_allocate(file, mode, offset, length);

    file_put(file);
    return error;
}
