/* Operations on the data of any open handle. */
#include <poll.h>
#include <stdalign.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "host/broker/internal.h"
#include "host/util.h"

#define BOUNCE_SIZE (64 << 10)
#define BOUNCE_ALIGNMENT 4096 /* Enough for O_DIRECT. */

/* Hardened RAM cannot be pinned, which O_DIRECT, FUSE and uncached 9p do to their buffers. */
__attribute__((noinline)) static int64_t
transfer_by_bounce(int fd, const struct call_argument *data, off_t offset, bool writing, int flags)
{
    alignas(BOUNCE_ALIGNMENT) char buffer[BOUNCE_SIZE];
    struct iovec bounce = {.iov_base = buffer};

    for (size_t i = 0; i < data->length; i++) {
        size_t part = MIN(data->vector[i].iov_len, sizeof(buffer) - bounce.iov_len);

        if (writing)
            memcpy(buffer + bounce.iov_len, data->vector[i].iov_base, part);
        bounce.iov_len += part;
    }
    int64_t count = or_errno((writing ? pwritev2 : preadv2)(fd, &bounce, 1, offset, flags));

    for (size_t i = 0, done = 0; !writing && (int64_t)done < count; i++) {
        size_t part = MIN(data->vector[i].iov_len, (size_t)count - done);

        memcpy(data->vector[i].iov_base, buffer + done, part);
        done += part;
    }
    return count;
}

int64_t data_transfer(const struct call *call, bool writing, int flags)
{
    int fd = call->args[0].handle->fd;
    const struct call_argument *data = &call->args[1];
    off_t offset = (off_t)call->args[2].value;

    if (call->args[2].value == HC_AT_END && writing) {
        offset = (off_t)HC_AT_POSITION;
        flags |= RWF_APPEND;
    }
    int64_t count = or_errno(
        (writing ? pwritev2 : preadv2)(fd, data->vector, (int)data->length, offset, flags));

    return count == -EFAULT ? transfer_by_bounce(fd, data, offset, writing, flags) : count;
}

static int64_t transfer(struct call *call, bool writing)
{
    const struct handle *handle = call->args[0].handle;

    if (!(handle->rights & (writing ? RIGHT_WRITE : RIGHT_READ)))
        return -EBADF;
    if (handle->kind == HANDLE_STREAM)
        return stream_transfer(call, writing);
    return data_transfer(call, writing, 0);
}

int64_t serve_read(struct call *call)
{
    return transfer(call, false);
}

int64_t serve_write(struct call *call)
{
    return transfer(call, true);
}

int64_t serve_poll(struct call *call)
{
    struct pollfd entry = {
        .fd = call->args[0].handle->fd,
        .events = READINESS,
    };

    return poll(&entry, 1, 0) < 0 ? -errno : entry.revents;
}

int64_t serve_watch(struct call *call)
{
    int error = handle_watch(call->args[0].handle, call->args[1].value);

    return error ? error : serve_poll(call);
}

int64_t serve_pending(struct call *call)
{
    int bytes;

    if (call->args[1].value > 1)
        return -EINVAL;
    if (ioctl(call->args[0].handle->fd, call->args[1].value ? TIOCOUTQ : FIONREAD, &bytes) < 0)
        return -errno;
    return bytes;
}
