/* Asking about a file: stat, statfs, access and readlink. */
#include "kernel/fs/walk.h"

#include "kernel/task/syscall.h"

/* newlib's name for an attribute is that of a field here. */
#undef __unused
#include <asm/stat.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <linux/securebits.h>

#define STAT_FLAGS (AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH | AT_STATX_SYNC_TYPE)
/* statfs's flags are mount's, but for these. */
#define ST_VALID 0x20
#define ST_RELATIME 0x1000

/* Each `report_` takes over a dentry, which may be an error pointer. */

static long report_stat(struct dentry *dentry, struct stat *user)
{
    if (pointer_error(dentry))
        return pointer_error(dentry);
    const struct inode *inode = dentry->inode;
    struct stat status = {
        .st_dev = inode->device,
        .st_ino = inode->number,
        .st_nlink = inode->links,
        .st_mode = inode->mode,
        .st_uid = inode->uid,
        .st_gid = inode->gid,
        .st_rdev = inode->special_device,
        .st_size = (long)inode->size,
        .st_blksize = PAGE_SIZE,
        .st_blocks = (long)inode->blocks,
        .st_atime = inode->accessed.tv_sec,
        .st_atime_nsec = inode->accessed.tv_nsec,
        .st_mtime = inode->modified.tv_sec,
        .st_mtime_nsec = inode->modified.tv_nsec,
        .st_ctime = inode->changed.tv_sec,
        .st_ctime_nsec = inode->changed.tv_nsec,
    };

    dentry_put(dentry);
    return copy_to_user(user, &status, sizeof(status));
}

static struct dentry *lookup_for_stat(int directory_fd, const char *path, int flags)
{
    if (flags & ~STAT_FLAGS)
        return error_pointer(-EINVAL);
    if (!path && (flags & AT_EMPTY_PATH))
        return path_lookup(directory_fd, "", flags);
    return user_lookup(directory_fd, path, flags);
}

/* Takes O_PATH too. */
static struct dentry *lookup_descriptor(int fd)
{
    return fd < 0 ? error_pointer(-EBADF) : path_lookup(fd, "", AT_EMPTY_PATH);
}

SYSCALL(newfstatat, int, directory_fd, const char *, path, struct stat *, user, int, flags)
{
    return report_stat(lookup_for_stat(directory_fd, path, flags), user);
}

SYSCALL(stat, const char *, path, struct stat *, user)
{
    return sys_newfstatat(AT_FDCWD, path, user, 0);
}

SYSCALL(lstat, const char *, path, struct stat *, user)
{
    return sys_newfstatat(AT_FDCWD, path, user, AT_SYMLINK_NOFOLLOW);
}

SYSCALL(fstat, int, fd, struct stat *, user)
{
    return report_stat(lookup_descriptor(fd), user);
}

static struct statx_timestamp timestamp(struct timespec time)
{
    return (struct statx_timestamp){.tv_sec = time.tv_sec, .tv_nsec = (u32)time.tv_nsec};
}

SYSCALL(statx, int, directory_fd, const char *, path, int, flags, unsigned, mask, struct statx *,
        user)
{
    if ((mask & STATX__RESERVED) || (flags & AT_STATX_SYNC_TYPE) == AT_STATX_SYNC_TYPE)
        return -EINVAL;
    struct dentry *dentry = lookup_for_stat(directory_fd, path, flags);

    if (pointer_error(dentry))
        return pointer_error(dentry);
    const struct inode *inode = dentry->inode;
    struct statx status = {
        .stx_mask = STATX_BASIC_STATS | STATX_MNT_ID | (inode->born.tv_sec ? STATX_BTIME : 0),
        .stx_blksize = PAGE_SIZE,
        .stx_attributes = dentry == inode->mount->root ? STATX_ATTR_MOUNT_ROOT : 0,
        .stx_nlink = inode->links,
        .stx_uid = inode->uid,
        .stx_gid = inode->gid,
        .stx_mode = (u16)inode->mode,
        .stx_ino = inode->number,
        .stx_size = inode->size,
        .stx_blocks = inode->blocks,
        .stx_attributes_mask = STATX_ATTR_MOUNT_ROOT,
        .stx_atime = timestamp(inode->accessed),
        .stx_btime = timestamp(inode->born),
        .stx_ctime = timestamp(inode->changed),
        .stx_mtime = timestamp(inode->modified),
        .stx_rdev_major = DEVICE_MAJOR(inode->special_device),
        .stx_rdev_minor = DEVICE_MINOR(inode->special_device),
        .stx_dev_major = DEVICE_MAJOR(inode->device),
        .stx_dev_minor = DEVICE_MINOR(inode->device),
        .stx_mnt_id = inode->mount->id,
    };

    dentry_put(dentry);
    return copy_to_user(user, &status, sizeof(status));
}

static u64 magic_of(const struct inode *inode)
{
    if (inode->mount == &anonymous_mount && S_ISFIFO(inode->mode))
        return PIPEFS_MAGIC;
    if (inode->mount == &anonymous_mount && S_ISSOCK(inode->mode))
        return SOCKFS_MAGIC;
    return inode->mount->magic;
}

static long report_statfs(struct dentry *dentry, struct statfs *user)
{
    if (pointer_error(dentry))
        return pointer_error(dentry);
    const struct inode *inode = dentry->inode;
    struct statfs status = {
        .f_type = (long)magic_of(inode),
        .f_bsize = PAGE_SIZE,
        .f_frsize = PAGE_SIZE,
        .f_namelen = NAME_MAX,
        .f_fsid = {{(int)inode->device}},
    };
    int error = inode->ops->statfs ? inode->ops->statfs(dentry, &status) : 0;

    status.f_flags =
        ST_VALID | ST_RELATIME | MS_NOSUID | (inode->mount->read_only ? MS_RDONLY : 0) |
        (inode->mount->has_devices ? 0 : MS_NODEV) | (inode->mount->no_execute ? MS_NOEXEC : 0);
    dentry_put(dentry);
    return error ? error : copy_to_user(user, &status, sizeof(status));
}

SYSCALL(statfs, const char *, path, struct statfs *, user)
{
    return report_statfs(user_lookup(AT_FDCWD, path, 0), user);
}

SYSCALL(fstatfs, int, fd, struct statfs *, user)
{
    return report_statfs(lookup_descriptor(fd), user);
}

/* What access() judges by: the current credentials, with the real IDs in charge. Or NULL. */
static struct cred *real_credentials(void)
{
    struct cred *own = current->cred;
    u64 capabilities = own->user.real ? 0 : own->permitted;

    if (own->secure_bits & SECBIT_NO_SETUID_FIXUP)
        capabilities = own->effective;
    if (own->user.fs == own->user.real && own->group.fs == own->group.real &&
        own->effective == capabilities)
        return cred_get(own);
    struct cred *real = cred_copy(own, own->group_count);

    if (real) {
        real->user.fs = own->user.real;
        real->group.fs = own->group.real;
        real->effective = capabilities;
    }
    return real;
}

SYSCALL(faccessat2, int, directory_fd, const char *, path, unsigned, access, int, flags)
{
    struct cred *own = current->cred;

    if ((access & ~S_IRWXO) || (flags & ~(AT_EACCESS | AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)))
        return -EINVAL;
    struct cred *judge = flags & AT_EACCESS ? cred_get(own) : real_credentials();

    if (!judge)
        return -ENOMEM;
    /* Nothing here sleeps, so no other task sees the swap. */
    current->cred = judge;
    struct dentry *dentry = user_lookup(directory_fd, path, flags);
    long error = pointer_error(dentry);

    if (!error) {
        error = inode_permission(dentry->inode, access);
        dentry_put(dentry);
    }
    current->cred = own;
    cred_put(judge);
    return error;
}

SYSCALL(faccessat, int, directory_fd, const char *, path, unsigned, access)
{
    return sys_faccessat2(directory_fd, path, access, 0);
}

SYSCALL(access, const char *, path, unsigned, access)
{
    return sys_faccessat2(AT_FDCWD, path, access, 0);
}

SYSCALL(readlinkat, int, directory_fd, const char *, user_path, void *, buffer, int, size)
{
    char text[PATH_MAX];
    long length = size <= 0 ? -EINVAL : string_from_user(text, user_path, sizeof(text));

    if (length < 0)
        return length;
    struct dentry *link = path_lookup(directory_fd, text, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH);

    if (pointer_error(link))
        return pointer_error(link);
    if (S_ISLNK(link->inode->mode))
        length = link_read(link, text);
    else
        length = length ? -EINVAL : -ENOENT;
    dentry_put(link);
    if (length < 0)
        return length;
    length = MIN(length, size);
    return copy_to_user(buffer, text, length) ? -EFAULT : length;
}

SYSCALL(readlink, const char *, path, void *, buffer, int, size)
{
    return sys_readlinkat(AT_FDCWD, path, buffer, size);
}
