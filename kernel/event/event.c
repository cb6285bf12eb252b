#include "kernel/event/event.h"

int event_file_install(const char *name, const struct file_ops *ops, void *data, int flags)
{
    struct file *file = file_create_anonymous(name, 0, ops, data, O_RDWR | (flags & O_NONBLOCK));

    if (pointer_error(file)) {
        kfree(data);
        return (int)pointer_error(file);
    }
    return fd_install(file, flags & O_CLOEXEC);
}

struct file *event_file_get(int fd, const struct file_ops *ops)
{
    struct file *file = fd_get(fd);

    if (!file)
        return error_pointer(-EBADF);
    if (file->ops == ops)
        return file;
    file_put(file);
    return error_pointer(-EINVAL);
}
