/* fcntl and ioctl: what every file answers, before its own operations get the rest. */
#include "kernel/fs/internal.h"

#include "kernel/task/syscall.h"

#include <asm/ioctls.h>

#define SETTABLE_FLAGS (O_APPEND | O_NONBLOCK | O_DIRECT | O_NOATIME)

static int set_flags(int fd, struct file *file, unsigned flags)
{
    if ((flags & O_NOATIME & ~file->flags) && !inode_is_own(file->inode))
        return -EPERM;
    int error = file_set_async(file, fd, flags & FASYNC);

    /* As on Linux, F_GETFL is the only way to tell that a file has refused O_ASYNC. */
    if (error && error != -ENOTTY)
        return error;
    file->flags = (file->flags & ~SETTABLE_FLAGS) | (flags & SETTABLE_FLAGS);
    return 0;
}

static long control_open_file(int fd, struct file *file, int command, unsigned long argument)
{
    switch (command) {
    case F_SETFL:
        return set_flags(fd, file, argument);
    case F_GETLK:
    case F_SETLK:
    case F_SETLKW:
    case F_OFD_GETLK:
    case F_OFD_SETLK:
    case F_OFD_SETLKW:
        return locks_control(fd, file, command, (struct flock *)argument);
    case F_GETOWN:
    case F_SETOWN:
    case F_GETOWN_EX:
    case F_SETOWN_EX:
    case F_GETSIG:
    case F_SETSIG:
        return file_owner_control(file, command, argument);
    case F_GETLEASE:
        return F_UNLCK;
    case F_GETPIPE_SZ:
    case F_SETPIPE_SZ:
        if (!S_ISFIFO(file->inode->mode))
            return -EBADF;
        FALLTHROUGH;
    default:
        return file->ops->fcntl ? file->ops->fcntl(file, command, argument) : -EINVAL;
    }
}

static long control(int fd, struct file *file, int command, unsigned long argument)
{
    switch (command) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
        return fd_duplicate(file, argument, command == F_DUPFD_CLOEXEC);
    case F_GETFD:
        return fd_closes_on_exec(fd) ? FD_CLOEXEC : 0;
    case F_SETFD:
        fd_set_close_on_exec(fd, argument & FD_CLOEXEC);
        return 0;
    case F_GETFL:
        return file->flags;
    default:
        return file->flags & O_PATH ? -EBADF : control_open_file(fd, file, command, argument);
    }
}

SYSCALL_LIMIT(fcntl, "no leases, F_NOTIFY or write hints");
SYSCALL(fcntl, int, fd, int, command, unsigned long, argument)
{
    struct file *file = fd_get_any(fd);

    if (!file)
        return -EBADF;
    long result = control(fd, file, command, argument);

    file_put(file);
    return result;
}

static int switch_flag(int fd, struct file *file, unsigned request, const int *user)
{
    int on;

    if (get_user(&on, user))
        return -EFAULT;
    if (request == FIOASYNC)
        return file_set_async(file, fd, on);
    return set_flags(fd, file, (file->flags & ~O_NONBLOCK) | (on ? O_NONBLOCK : 0));
}

static int report_unread(struct file *file, int *user)
{
    long position = file->ops->seek(file, 0, SEEK_CUR);
    long error = position < 0 ? position : dentry_refresh(file->dentry);

    return error ? (int)error : put_user(user, (int)(file->inode->size - position));
}

static long control_device(int fd, struct file *file, unsigned request, void *argument)
{
    switch (request) {
    case FIOCLEX:
    case FIONCLEX:
        fd_set_close_on_exec(fd, request == FIOCLEX);
        return 0;
    case FIONBIO:
    case FIOASYNC:
        return switch_flag(fd, file, request, argument);
    case FIONREAD:
        if (S_ISREG(file->inode->mode) && file->ops->seek)
            return report_unread(file, argument);
        FALLTHROUGH;
    default:
        return file->ops->ioctl ? file->ops->ioctl(file, request, argument) : -ENOTTY;
    }
}

SYSCALL(ioctl, int, fd, unsigned, request, void *, argument)
{
    struct file *file = fd_get(fd);

    if (!file)
        return -EBADF;
    long result = control_device(fd, file, request, argument);

    file_put(file);
    return result;
}
