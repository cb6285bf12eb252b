/*
 * Making, opening and closing pipes and FIFOs. A file's `data` is 0, or for a reader that came
 * while there was no writer, the count of writers' opens then: it sees no hang-up until one has
 * come.
 */
#include "kernel/ipc/pipe.h"
#include "kernel/task/syscall.h"

static struct pipe *pipe_create(void)
{
    struct pipe *pipe = kzalloc(sizeof(*pipe));

    if (pipe) {
        pipe->capacity = PIPE_DEFAULT_SIZE;
        pipe->reading.opens = pipe->writing.opens = 1;
        STAILQ_INIT(&pipe->packets);
    }
    return pipe;
}

static void side_join(struct pipe_side *side, struct pipe_side *other)
{
    side->opens++;
    if (!side->files++)
        waitqueue_wake(&other->waiters, 0);
}

static void side_leave(struct pipe_side *side, struct pipe_side *other)
{
    if (!--side->files)
        waitqueue_wake(&other->waiters, 0);
}

void pipe_close(struct file *file)
{
    struct pipe *pipe = file->inode->pipe;

    if (file->readable)
        side_leave(&pipe->reading, &pipe->writing);
    if (file->writable)
        side_leave(&pipe->writing, &pipe->reading);
    if (pipe->reading.files || pipe->writing.files)
        return;
    pipe_consume(pipe, pipe->bytes.length);
    file->inode->pipe = NULL;
    kfree(pipe);
}

static int pipe_attach(struct file *file)
{
    if (!file->inode->pipe)
        file->inode->pipe = pipe_create();
    struct pipe *pipe = file->inode->pipe;

    if (!pipe)
        return -ENOMEM;
    if (file->readable)
        side_join(&pipe->reading, &pipe->writing);
    if (file->writable)
        side_join(&pipe->writing, &pipe->reading);
    return 0;
}

static int await_partner(struct pipe_side *own, const struct pipe_side *other)
{
    u64 opens = other->opens;
    int error = 0;

    while (!other->files && other->opens == opens) {
        if (error)
            return error;
        error = wait_on(&own->waiters, NO_DEADLINE);
    }
    return 0;
}

static int fifo_meet(struct file *file)
{
    struct pipe *pipe = file->inode->pipe;

    if (pipe->anonymous)
        return 0;
    if (!(file->flags & O_NONBLOCK))
        return file->readable ? await_partner(&pipe->reading, &pipe->writing)
                              : await_partner(&pipe->writing, &pipe->reading);
    if (!pipe->writing.files)
        file->data = (void *)pipe->writing.opens;
    return 0;
}

int fifo_open(struct file *file)
{
    const struct pipe *pipe = file->inode->pipe;

    if (!file->readable && !file->writable)
        return -EINVAL;
    if (!file->readable && (file->flags & O_NONBLOCK) &&
        !(pipe && (pipe->reading.files || pipe->anonymous)))
        return -ENXIO;
    int error = pipe_attach(file);

    if (error)
        return error;
    error = fifo_meet(file);
    if (error)
        pipe_close(file);
    else
        file->ops = &pipe_ops;
    return error;
}

/* A descriptor for one end, or an error. */
static int end_install(struct dentry *dentry, unsigned flags)
{
    struct file *file = file_create(dentry, &no_file_ops, NULL, flags);

    if (pointer_error(file))
        return (int)pointer_error(file);
    if (pipe_attach(file)) {
        file_put(file);
        return -ENOMEM;
    }
    file->ops = &pipe_ops;
    file->inode->pipe->anonymous = true;
    return fd_install(file, flags & O_CLOEXEC);
}

SYSCALL(pipe2, int *, user_fds, int, flags)
{
    int fds[2];

    if (flags & ~(O_CLOEXEC | O_NONBLOCK | O_DIRECT))
        return -EINVAL;
    struct dentry *dentry = dentry_create_anonymous("pipe", S_IFIFO);

    if (pointer_error(dentry))
        return pointer_error(dentry);
    fds[0] = end_install(dentry, O_RDONLY | (flags & ~O_DIRECT));
    fds[1] = fds[0] < 0 ? fds[0] : end_install(dentry, O_WRONLY | flags);
    dentry_put(dentry);
    int error = fds[1] < 0 ? fds[1] : copy_to_user(user_fds, fds, sizeof(fds));

    for (int i = 0; error && i < 2; i++)
        if (fds[i] >= 0)
            fd_close(fds[i]);
    return error;
}

SYSCALL(pipe, int *, user_fds)
{
    return sys_pipe2(user_fds, 0);
}
