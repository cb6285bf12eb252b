/*
 * The standard streams. Their open file descriptions are the caller's, so O_NONBLOCK must not be
 * set on them, and yet no call may wait for a peer.
 */
#include <fcntl.h>
#include <limits.h>
#include <linux/kcmp.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host/broker/internal.h"
#include "host/util.h"

struct stream {
    bool may_wait;
    unsigned inherited; /* Bit N: this process's descriptor N is this stream. */
};

static struct stream own_streams[STREAM_COUNT];
static bool closed[STREAM_COUNT];
static int placeholder_fd;

void broker_adopt_descriptors(int last_kept)
{
    closefrom(last_kept + 1);
    /* A placeholder keeps other files from landing on a closed stream's number. */
    while ((placeholder_fd = (int)must(open("/", O_PATH | O_CLOEXEC), "open /")) < STREAM_COUNT)
        closed[placeholder_fd] = true;
}

/* Lets the peer see the end of the stream. picket still needs stderr for its own words. */
static void release_inherited(struct handle *handle)
{
    const struct stream *stream = handle->data;

    for (int fd = 0; fd < STDERR_FILENO; fd++) {
        if (stream->inherited & 1U << fd)
            dup3(placeholder_fd, fd, O_CLOEXEC);
    }
}

/*
 * Gives a description of our own for a pipe or a terminal, or -1. A named FIFO will not do, as a
 * new reader misses an earlier hang-up, nor will a pty's master, which would be a new pty.
 */
static int reopen_nonblocking(int fd, const struct hc_stream *info)
{
    char path[sizeof("/proc/self/fd/0")];
    struct statfs file_system;
    unsigned pty_number;

    if (info->is_terminal ? ioctl(fd, TIOCGPTN, &pty_number) == 0
                          : fstatfs(fd, &file_system) < 0 || file_system.f_type != PIPEFS_MAGIC)
        return -1;
    snprintf(path, sizeof(path), "/proc/self/fd/%c", '0' + fd);
    return open(path, (int)(info->open_flags & O_ACCMODE) | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

static struct hc_stream open_stream(struct stream_set *set, int fd)
{
    struct hc_stream info = {.open_flags = (uint32_t)fcntl(fd, F_GETFL)};
    struct stat status;

    must(fstat(fd, &status), "examine a standard stream");
    info.type = status.st_mode & S_IFMT;
    info.is_terminal = S_ISCHR(info.type) && isatty(fd);
    int own = info.open_flags & O_PATH ? -1 : reopen_nonblocking(fd, &info);

    info.handle = (int32_t)set->count++;
    set->may_wait[info.handle] =
        own < 0 && (S_ISFIFO(info.type) || S_ISSOCK(info.type) || S_ISCHR(info.type));
    set->fds[info.handle] =
        own < 0 ? (int)must(fcntl(fd, F_DUPFD_CLOEXEC, 0), "duplicate a standard stream") : own;
    return info;
}

static int first_with_same_description(int fd)
{
    pid_t self = getpid();
    int first = 0;

    while (first < fd &&
           (closed[first] || syscall(SYS_kcmp, self, self, KCMP_FILE, first, fd) != 0))
        first++;
    return first;
}

void streams_open(struct stream_set *set, struct hc_stream infos[STREAM_COUNT])
{
    *set = (struct stream_set){0};
    for (int fd = 0; fd < STREAM_COUNT; fd++) {
        int first = first_with_same_description(fd);

        if (closed[fd])
            infos[fd] = (struct hc_stream){.handle = -1};
        else
            infos[fd] = first < fd ? infos[first] : open_stream(set, fd);
    }
}

static int32_t adopt(const struct stream_set *set, const struct hc_stream *info, bool inherited)
{
    static struct stream received[] = {{.may_wait = false}, {.may_wait = true}};
    uint32_t access = info->open_flags & O_ACCMODE;
    bool may_wait = set->may_wait[info->handle];
    struct stream *stream = inherited ? &own_streams[info->handle] : &received[may_wait];

    if (inherited)
        stream->may_wait = may_wait;
    return (int32_t)handle_create(&(struct handle){
        .fd = set->fds[info->handle],
        .kind = HANDLE_STREAM,
        .rights = (access != O_WRONLY ? RIGHT_READ : 0) | (access != O_RDONLY ? RIGHT_WRITE : 0),
        .data = stream,
        .release = release_inherited,
    });
}

void streams_adopt(const struct stream_set *set, struct hc_stream infos[STREAM_COUNT],
                   bool inherited)
{
    int32_t handles[STREAM_COUNT], count = 0;

    for (int fd = 0; fd < STREAM_COUNT; fd++) {
        int32_t index = infos[fd].handle;

        if (index == count)
            handles[count++] = adopt(set, &infos[fd], inherited);
        if (index < 0 || index >= count) {
            infos[fd].handle = -1;
            continue;
        }
        infos[fd].handle = handles[index];
        if (inherited)
            own_streams[index].inherited |= 1U << fd;
    }
}

bool stream_is_inherited(const struct handle *handle)
{
    return ((const struct stream *)handle->data)->inherited;
}

static int64_t read_when_ready(struct call *call)
{
    return data_transfer(call, false, 0);
}

/* POLLOUT promises room for PIPE_BUF bytes and no more. */
static int64_t write_when_ready(struct call *call)
{
    struct call_argument *data = &call->args[1];
    size_t room = PIPE_BUF;

    for (size_t i = 0; i < data->length; i++) {
        data->vector[i].iov_len = MIN(data->vector[i].iov_len, room);
        room -= data->vector[i].iov_len;
    }
    return data_transfer(call, true, 0);
}

int64_t stream_transfer(struct call *call, bool writing)
{
    const struct handle *handle = call->args[0].handle;
    const struct stream *stream = handle->data;
    int64_t result = data_transfer(call, writing, stream->may_wait ? RWF_NOWAIT : 0);

    if (!stream->may_wait || result != -EOPNOTSUPP)
        return result;
    struct pollfd entry = {.fd = handle->fd, .events = writing ? POLLOUT : POLLIN};

    if (poll(&entry, 1, 0) <= 0)
        return -EAGAIN;
    /* Another process can still get there first, so only a worker may try. */
    return call_defer(call, writing ? write_when_ready : read_when_ready);
}
