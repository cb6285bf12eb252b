/* The modes of the caller's terminal, which are put back whenever the caller gets it back. */
#include <asm/termbits.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>

#include "host/broker/internal.h"
#include "host/util.h"

#define MAX_TERMINALS 3
#define LOCK_PATIENCE_NS (200 * NS_PER_MS)
#define LINE_SPEED (CBAUD | CIBAUD)

static struct {
    pthread_mutex_t lock;
    size_t count;
    struct changed_terminal {
        const void *stream;
        int fd; /* Our own, because the guest may close its handle. */
        struct termios original, suspended;
    } changed[MAX_TERMINALS];
} terminals;

static int get_modes(const struct handle *handle, struct termios *modes)
{
    return handle->kind == HANDLE_STREAM ? (int)or_errno(ioctl(handle->fd, TCGETS, modes))
                                         : -ENOTTY;
}

int64_t serve_terminal_get(struct call *call)
{
    struct termios modes;
    struct winsize size = {0};
    int error = get_modes(call->args[0].handle, &modes);

    if (error)
        return error;
    ioctl(call->args[0].handle->fd, TIOCGWINSZ, &size);
    struct hc_terminal terminal = {
        .input_modes = modes.c_iflag,
        .output_modes = modes.c_oflag,
        .control_modes = modes.c_cflag,
        .local_modes = modes.c_lflag,
        .rows = size.ws_row,
        .columns = size.ws_col,
        .width = size.ws_xpixel,
        .height = size.ws_ypixel,
    };

    memcpy(terminal.characters, modes.c_cc, sizeof(modes.c_cc));
    return call_copy_out(&call->args[1], &terminal, sizeof(terminal));
}

static int remember(const struct handle *handle, const struct termios *modes)
{
    for (size_t i = 0; i < terminals.count; i++) {
        if (terminals.changed[i].stream == handle->data)
            return 0;
    }
    int fd = fcntl(handle->fd, F_DUPFD_CLOEXEC, 0);

    if (fd < 0)
        return -errno;
    terminals.changed[terminals.count++] =
        (struct changed_terminal){.stream = handle->data, .fd = fd, .original = *modes};
    return 0;
}

static int set_modes(const struct handle *handle, const struct hc_terminal *wanted, bool discard)
{
    struct termios modes;
    int error = get_modes(handle, &modes);

    if (error)
        return error;
    struct termios before = modes;

    modes.c_iflag = wanted->input_modes;
    modes.c_oflag = wanted->output_modes;
    /* A speed of zero would hang up the caller's line. */
    modes.c_cflag = (wanted->control_modes & ~LINE_SPEED) | (modes.c_cflag & LINE_SPEED);
    modes.c_lflag = wanted->local_modes;
    memcpy(modes.c_cc, wanted->characters, sizeof(modes.c_cc));
    error = stream_is_inherited(handle) ? remember(handle, &before) : 0;
    if (error)
        return error;
    if (discard)
        ioctl(handle->fd, TCFLSH, TCIFLUSH);
    return (int)or_errno(ioctl(handle->fd, TCSETS, &modes));
}

int64_t serve_terminal_set(struct call *call)
{
    if (call->args[1].length != sizeof(struct hc_terminal))
        return -EINVAL;
    pthread_mutex_lock(&terminals.lock);
    int error = set_modes(call->args[0].handle, call->args[1].in, call->args[2].value);

    pthread_mutex_unlock(&terminals.lock);
    return error;
}

void broker_suspend_terminal(void)
{
    struct timespec deadline = to_timespec(clock_ns(CLOCK_REALTIME) + LOCK_PATIENCE_NS);
    sigset_t background_write, before;

    /* In the background the holder is stopped each time it tries, and so never lets go. */
    pthread_mutex_timedlock(&terminals.lock, &deadline);
    sigemptyset(&background_write);
    sigaddset(&background_write, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &background_write, &before);
    /* Backwards, since two streams may be one terminal. */
    for (size_t i = terminals.count; i-- > 0;) {
        struct changed_terminal *terminal = &terminals.changed[i];

        ioctl(terminal->fd, TCGETS, &terminal->suspended);
        ioctl(terminal->fd, TCSETS, &terminal->original);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void broker_resume_terminal(void)
{
    for (size_t i = 0; i < terminals.count; i++)
        ioctl(terminals.changed[i].fd, TCSETS, &terminals.changed[i].suspended);
    pthread_mutex_unlock(&terminals.lock);
}
