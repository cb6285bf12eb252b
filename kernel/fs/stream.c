/*
 * The caller's standard streams. Opening one again, as /dev/stdout does, uses the same handle, so
 * the program gains no right that the caller did not pass.
 */
#include "kernel/fs/share/share.h"

#include "kernel/base/user.h"
#include "kernel/host/io.h"
#include "kernel/signal/signal.h"

#include <asm/ioctls.h>

#define INHERITED_FLAGS (O_ACCMODE | O_APPEND | O_NONBLOCK | O_LARGEFILE)
#define ANYONE_MAY_OPEN 0666

/* A pipe, socket or device. */
struct stream_inode {
    struct inode inode;
    struct host_stream stream;
    unsigned flags;
};

static struct stream_inode *stream_inode(struct inode *inode)
{
    return CONTAINER_OF(inode, struct stream_inode, inode);
}

static struct host_stream *stream_of(const struct file *file)
{
    return &stream_inode(file->inode)->stream;
}

static long stream_read(struct file *file, struct iter *to, u64 *position)
{
    struct host_transfer transfer = {.op = HC_READ, .offset = HC_AT_POSITION};

    return to->remaining ? host_stream_io(stream_of(file), &transfer, to, file_deadline(file)) : 0;
}

static long stream_write(struct file *file, struct iter *from, u64 *position)
{
    struct host_transfer transfer = {.op = HC_WRITE, .offset = HC_AT_POSITION};
    long count = from->remaining
                     ? host_stream_io_all(stream_of(file), &transfer, from, file_deadline(file))
                     : 0;

    if (count == -EPIPE)
        signal_raise(SIGPIPE);
    return count;
}

static long stream_seek(struct file *file, i64 offset, int whence)
{
    return host_call(HC_SEEK, hc_value(stream_of(file)->handle), hc_value(offset),
                     hc_value(whence));
}

static long stream_ioctl(struct file *file, unsigned request, void *argument)
{
    if (request != FIONREAD)
        return -ENOTTY;
    long count = host_call(HC_PENDING, hc_value(stream_of(file)->handle), hc_value(0));

    return count < 0 ? count : put_user((int *)argument, (int)count);
}

static u32 stream_poll(struct file *file, struct poller *poller)
{
    poller_add(poller, &stream_of(file)->waiters);
    return host_stream_poll_for(stream_of(file), poller_wanted(poller));
}

bool stream_allows(const struct file *file, unsigned stream_flags)
{
    return (stream_flags & O_ACCMODE) == O_RDWR || !((stream_flags ^ file->flags) & O_ACCMODE);
}

static int stream_open(struct file *file)
{
    static const struct file_ops pipe_ops = {
        .read = stream_read, .write = stream_write, .ioctl = stream_ioctl, .poll = stream_poll};
    static const struct file_ops device_ops = {
        .read = stream_read, .write = stream_write, .seek = stream_seek};

    file->ops = S_ISFIFO(file->inode->mode) ? &pipe_ops : &device_ops;
    return stream_allows(file, stream_inode(file->inode)->flags) ? 0 : -EACCES;
}

static void stream_release(struct inode *inode)
{
    host_stream_close(&stream_inode(inode)->stream);
}

static struct dentry *adopt_special(const struct hc_stream *stream)
{
    static const struct inode_ops ops = {.open = stream_open, .release = stream_release};
    /* A socket passes for a pipe, since the program can do nothing else with it. */
    bool is_pipe = S_ISFIFO(stream->type) || S_ISSOCK(stream->type);
    struct inode *inode =
        inode_create(&anonymous_mount, &ops, S_IFIFO, sizeof(struct stream_inode));
    struct name name = name_from(is_pipe ? "pipe" : "device");
    struct hc_attributes attributes = {0};

    if (!inode)
        return error_pointer(-ENOMEM);
    if (!is_pipe &&
        !host_call(HC_STAT, hc_value(stream->handle), hc_string(""), HC_OBJECT(attributes)))
        inode_set_from_host(inode, &attributes);
    inode->mode |= ANYONE_MAY_OPEN;
    stream_inode(inode)->flags = stream->open_flags;
    stream_inode(inode)->stream.handle = stream->handle;
    return dentry_create(NULL, &name, inode, 0);
}

struct file *fs_open_stream(const struct hc_stream *stream)
{
    struct dentry *dentry =
        S_ISREG(stream->type) ? share_adopt_stream("file", stream) : adopt_special(stream);

    if (pointer_error(dentry))
        return (void *)dentry;
    struct file *file = file_open_granted(dentry, stream->open_flags & INHERITED_FLAGS, -1);

    dentry_put(dentry);
    if (!pointer_error(file))
        file->shares_position = true;
    return file;
}
