/* What can be done to an open file beyond reading and writing it. */
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "host/broker/paths.h"
#include "host/util.h"

/* One COPY holds its thread no longer than this takes. */
#define COPY_MAX_BYTES (8UL << 20)

static bool is_file(const struct handle *handle, uint32_t rights)
{
    return (handle->kind == HANDLE_FILE || handle->kind == HANDLE_STREAM) &&
           (handle->rights & rights) == rights;
}

static int64_t sync_fd(int fd, const struct call *call)
{
    if (call->args[2].value == HC_SYNC_FILE_SYSTEM)
        return call->args[0].handle->rights & RIGHT_CHANGE ? or_errno(syncfs(fd)) : -EROFS;
    return or_errno(call->args[2].value == HC_SYNC_FILE ? fsync(fd) : fdatasync(fd));
}

static int64_t sync_now(struct call *call)
{
    struct target target;

    if (is_file(call->args[0].handle, 0))
        return sync_fd(call->args[0].handle->fd, call);
    int error = target_open(&target, call->args, PATH_READ);

    if (error)
        return error;
    int fd = (int)target_close(&target, target_reopen(&target, O_RDONLY | O_DIRECTORY));
    int64_t result = fd < 0 ? fd : sync_fd(fd, call);

    if (fd >= 0)
        close(fd);
    return result;
}

/* There a sync has nothing to wait for, and a worker would be most of its cost. */
static bool is_in_memory(const struct handle *handle)
{
    struct statfs status;

    return is_file(handle, 0) && !fstatfs(handle->fd, &status) && status.f_type == TMPFS_MAGIC;
}

int64_t serve_sync(struct call *call)
{
    bool is_prompt = call->args[2].value == HC_SYNC_DATA_NOW || is_in_memory(call->args[0].handle);

    return is_prompt ? sync_now(call) : call_defer(call, sync_now);
}

static int64_t allocate_now(struct call *call)
{
    return or_errno(fallocate(call->args[0].handle->fd, (int)call->args[1].value,
                              (off_t)call->args[2].value, (off_t)call->args[3].value));
}

int64_t serve_allocate(struct call *call)
{
    const struct handle *handle = call->args[0].handle;

    if (handle->kind != HANDLE_FILE || !(handle->rights & RIGHT_WRITE))
        return -EBADF;
    return call_defer(call, allocate_now);
}

int64_t serve_seek(struct call *call)
{
    const struct handle *handle = call->args[0].handle;

    if (!is_file(handle, 0))
        return -EBADF;
    return or_errno(lseek(handle->fd, (off_t)call->args[1].value, (int)call->args[2].value));
}

int64_t serve_copy(struct call *call)
{
    const struct handle *from = call->args[0].handle, *to = call->args[2].handle;
    off_t from_offset = (off_t)call->args[1].value, to_offset = (off_t)call->args[3].value;

    if (!is_file(from, RIGHT_READ) || !is_file(to, RIGHT_WRITE))
        return -EBADF;
    return or_errno(copy_file_range(from->fd, &from_offset, to->fd, &to_offset,
                                    MIN(call->args[4].value, COPY_MAX_BYTES), 0));
}

/* A record lock needs the matching access, so this takes the most that it can get. */
static int open_for_locks(const struct target *target, const struct handle *start)
{
    int fd = -EACCES;

    if (start->kind != HANDLE_FILE)
        return target_reopen(target, O_RDONLY | O_DIRECTORY);
    if (start->rights & RIGHT_CHANGE)
        fd = target_reopen(target, O_RDWR);
    return fd >= 0 ? fd : (int)or_errno(fcntl(start->fd, F_DUPFD_CLOEXEC, 0));
}

int64_t serve_lock_open(struct call *call)
{
    const struct handle *start = call->args[0].handle;
    struct target target;
    int error = target_open(&target, call->args, PATH_READ);

    if (error)
        return error;
    int fd = (int)target_close(&target, open_for_locks(&target, start));

    if (fd < 0)
        return fd;
    /* In no share, so that no path call takes it. */
    return handle_create(&(struct handle){.fd = fd, .kind = HANDLE_LOCKS});
}

int64_t serve_lock(struct call *call)
{
    static const int whole[] = {[F_RDLCK] = LOCK_SH, [F_WRLCK] = LOCK_EX, [F_UNLCK] = LOCK_UN};
    const struct handle *handle = call->args[0].handle;
    const struct hc_lock *lock = call->args[1].in;

    if (handle->kind != HANDLE_LOCKS)
        return -EBADF;
    if (call->args[1].length != sizeof(*lock) || lock->type >= ARRAY_SIZE(whole))
        return -EINVAL;
    if (lock->action == HC_LOCK_WHOLE)
        return or_errno(flock(handle->fd, whole[lock->type] | LOCK_NB));

    struct flock range = {
        .l_type = (short)lock->type, .l_start = (off_t)lock->start, .l_len = (off_t)lock->length};

    if (lock->action == HC_LOCK_SET)
        return or_errno(fcntl(handle->fd, F_OFD_SETLK, &range));
    if (fcntl(handle->fd, F_OFD_GETLK, &range))
        return -errno;
    struct hc_lock found = {HC_LOCK_TEST, (uint32_t)range.l_type, (uint64_t)range.l_start,
                            (uint64_t)range.l_len};

    return call_copy_out(&call->args[2], &found, sizeof(found));
}
