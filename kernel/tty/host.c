/* The caller's terminal. The host's line discipline serves it; only job control is done here. */
#include "kernel/host/io.h"
#include "kernel/tty/terminal.h"

struct host_tty {
    struct tty tty;
    struct host_stream stream;
};

static struct host_stream *stream_of(struct tty *tty)
{
    return &CONTAINER_OF(tty, struct host_tty, tty)->stream;
}

/* The host never waits for us, so the timeout of a read with VMIN 0 is kept here. */
static long host_tty_read(struct tty *tty, struct file *file, struct iter *to)
{
    struct host_transfer transfer = {.op = HC_READ, .offset = HC_AT_POSITION};
    u64 patience = NS_PER_DECISECOND * tty->modes.c_cc[VTIME];

    if ((tty->modes.c_lflag & ICANON) || tty->modes.c_cc[VMIN] ||
        (patience && !file_deadline(file)))
        return host_stream_io(stream_of(tty), &transfer, to, file_deadline(file));
    long count =
        host_stream_io(stream_of(tty), &transfer, to, patience ? deadline_after(patience) : 0);

    return count == -EAGAIN ? 0 : count;
}

static long host_tty_write(struct tty *tty, struct file *file, struct iter *from)
{
    struct host_transfer transfer = {.op = HC_WRITE, .offset = HC_AT_POSITION};

    return host_stream_io_all(stream_of(tty), &transfer, from, file_deadline(file));
}

static u32 host_tty_poll(struct tty *tty, struct poller *poller)
{
    poller_add(poller, &stream_of(tty)->waiters);
    return host_stream_poll_for(stream_of(tty), poller_wanted(poller));
}

static long host_tty_pending(struct tty *tty, bool output)
{
    return host_call(HC_PENDING, hc_value(stream_of(tty)->handle), hc_value(output));
}

static int host_tty_refresh(struct tty *tty)
{
    struct hc_terminal state = {0};
    long error = host_call(HC_TERMINAL_GET, hc_value(stream_of(tty)->handle),
                           hc_bytes(&state, sizeof(state)));

    if (error < 0)
        return (int)error;
    tty->modes.c_iflag = state.input_modes;
    tty->modes.c_oflag = state.output_modes;
    tty->modes.c_cflag = state.control_modes;
    tty->modes.c_lflag = state.local_modes;
    memcpy(tty->modes.c_cc, state.characters, NCCS);
    tty->size = (struct winsize){state.rows, state.columns, state.width, state.height};
    return 0;
}

static int send_modes(struct tty *tty, const struct termios2 *modes, bool flush_input)
{
    struct host_stream *stream = stream_of(tty);
    struct hc_terminal state = {.input_modes = modes->c_iflag,
                                .output_modes = modes->c_oflag,
                                .control_modes = modes->c_cflag,
                                .local_modes = modes->c_lflag};

    memcpy(state.characters, modes->c_cc, NCCS);
    long error = host_call_sleeping(HC_TERMINAL_SET, hc_value(stream->handle),
                                    hc_bytes(&state, sizeof(state)), hc_value(flush_input));

    if (error < 0)
        return (int)error;
    tty->modes = *modes;
    /* What counts as readable depends on the modes. */
    host_stream_doubt(stream, POLL_READABLE);
    waitqueue_wake(&stream->waiters, 0);
    return 0;
}

static int host_tty_set_modes(struct tty *tty, const struct termios2 *modes)
{
    return send_modes(tty, modes, false);
}

/* Output has gone to the host by the time that a write returns. */
static int host_tty_flush(struct tty *tty, bool input, bool output)
{
    int error = host_tty_refresh(tty);

    return error || !input ? error : send_modes(tty, &tty->modes, true);
}

static void host_tty_destroy(struct tty *tty)
{
    if (tty->node) {
        devpts_unlink(tty);
        devpts_free(tty);
    }
    host_stream_close(stream_of(tty));
    kfree(CONTAINER_OF(tty, struct host_tty, tty));
}

static const struct tty_ops host_tty_ops = {
    .read = host_tty_read,
    .write = host_tty_write,
    .poll = host_tty_poll,
    .pending = host_tty_pending,
    .set_modes = host_tty_set_modes,
    .flush = host_tty_flush,
    .refresh = host_tty_refresh,
    .destroy = host_tty_destroy,
};

struct file *tty_open_host(u32 handle, unsigned flags)
{
    struct host_tty *host = kzalloc(sizeof(*host));

    if (!host) {
        host_call(HC_CLOSE, hc_value(handle));
        return error_pointer(-ENOMEM);
    }
    tty_init(&host->tty, &host_tty_ops);
    host->stream.handle = handle;
    int error = host_tty_refresh(&host->tty);

    if (!error)
        error = devpts_add(&host->tty);
    struct file *file = error ? error_pointer(error) : devpts_open(&host->tty, flags);

    tty_put(&host->tty);
    return file;
}
