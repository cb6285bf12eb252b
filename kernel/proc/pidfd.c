/* Descriptors that name processes. */
#include "kernel/fs/process.h"
#include "kernel/proc/lifecycle.h"
#include "kernel/pseudo/proc.h"
#include "kernel/signal/signal.h"
#include "kernel/task/syscall.h"

static u32 pidfd_poll(struct file *file, struct poller *poller)
{
    struct pid *pid = file->data;

    poller_add(poller, &pid->exited);
    if (!pid->process)
        return POLLIN | POLLRDNORM | POLLHUP;
    return pid->process->zombie ? POLLIN | POLLRDNORM : 0;
}

static void pidfd_release(struct file *file)
{
    pid_put(file->data);
}

static const struct file_ops pidfd_ops = {.poll = pidfd_poll, .release = pidfd_release};

int pidfd_create(struct pid *pid, unsigned flags)
{
    struct file *file = file_create_anonymous("[pidfd]", 0, &pidfd_ops, pid, O_RDWR | flags);

    if (pointer_error(file))
        return (int)pointer_error(file);
    pid_get(pid);
    return fd_install(file, true);
}

struct pid *pidfd_resolve(int fd, unsigned *flags)
{
    const struct file *file = fd_table_find(current->files, fd);

    if (!file || file->ops != &pidfd_ops)
        return error_pointer(-EBADF);
    if (flags)
        *flags = file->flags;
    return file->data;
}

static struct task *task_named_by(const struct pid *pid)
{
    if (pointer_error(pid))
        return error_pointer(pointer_error(pid));
    return pid->process ? process_live_thread(pid->process) : error_pointer(-ESRCH);
}

SYSCALL(pidfd_open, int, pid, unsigned, flags)
{
    const struct process *process = process_find(pid);

    if (pid <= 0 || flags & ~O_NONBLOCK || (!process && task_find(pid)))
        return -EINVAL;
    return process ? pidfd_create(process->pid, flags) : -ESRCH;
}

SYSCALL(pidfd_send_signal, int, fd, int, number, const siginfo_t *, info, unsigned, flags)
{
    const struct file *file = fd_table_find(current->files, fd);
    const struct pid *in_proc = file ? proc_directory_pid(file) : NULL;
    struct task *task = task_named_by(in_proc ? in_proc : pidfd_resolve(fd, NULL));

    if (flags)
        return -EINVAL;
    return pointer_error(task) ? pointer_error(task)
                               : signal_from_program(task, true, number, info);
}

SYSCALL(pidfd_getfd, int, fd, int, wanted_fd, unsigned, flags)
{
    const struct task *task = task_named_by(pidfd_resolve(fd, NULL));

    if (flags)
        return -EINVAL;
    if (pointer_error(task))
        return pointer_error(task);
    if (!task->files || !task_may_inspect(task))
        return task->files ? -EPERM : -ESRCH;
    struct file *file = fd_table_find(task->files, wanted_fd);

    return file ? fd_install(file_get(file), true) : -EBADF;
}
