/* Pseudo-terminals: a line whose other end is a file, the master. */
#include "kernel/base/page.h"
#include "kernel/base/user.h"
#include "kernel/signal/signal.h"
#include "kernel/tty/line.h"

/* Writers wait from here on. Echoes cannot wait, and are lost from the second. */
#define OUTPUT_LIMIT (4 * PAGE_SIZE)
#define OUTPUT_OVERFLOW (16 * PAGE_SIZE)

struct pty {
    struct line line;
    struct byte_queue output;
    bool abandoned; /* The terminal has been opened, and closed again. */
    bool packet_mode;
    u8 packet_events;
};

static struct pty *pty_of(const struct line *line)
{
    return CONTAINER_OF(line, struct pty, line);
}

static void pty_output(struct line *line, const char *bytes, size_t length)
{
    struct byte_queue *output = &pty_of(line)->output;
    struct iter from = iter_kernel(bytes, length);

    if (byte_queue_write(output, &from, OUTPUT_OVERFLOW - output->length) > 0)
        waitqueue_wake(&line->far_waiters, POLL_READABLE);
}

static bool pty_has_room(const struct line *line)
{
    size_t length = pty_of(line)->output.length;

    return !length || (length < OUTPUT_LIMIT && !memory_is_short());
}

static void drop_output(struct pty *pty, size_t kept)
{
    byte_queue_truncate(&pty->output, kept);
    waitqueue_wake(&pty->line.waiters, POLL_WRITABLE);
}

static void pty_notify(struct line *line, unsigned events)
{
    struct pty *pty = pty_of(line);

    /* On Linux this much has already reached the master's own buffer. */
    if (events & TIOCPKT_FLUSHWRITE)
        drop_output(pty, LINE_BUFFER_SIZE - 1);
    if (!pty->packet_mode)
        return;
    if (events & (TIOCPKT_STOP | TIOCPKT_START))
        pty->packet_events &= ~(TIOCPKT_STOP | TIOCPKT_START);
    if (events & (TIOCPKT_DOSTOP | TIOCPKT_NOSTOP))
        pty->packet_events &= ~(TIOCPKT_DOSTOP | TIOCPKT_NOSTOP);
    pty->packet_events |= events;
    waitqueue_wake(&line->far_waiters, POLL_READABLE | POLLPRI);
}

static void pty_closed(struct line *line)
{
    pty_of(line)->abandoned = true;
    waitqueue_wake(&line->far_waiters, 0);
}

static void pty_destroy(struct line *line)
{
    devpts_free(&line->tty);
    byte_queue_clear(&pty_of(line)->output);
    kfree(pty_of(line));
}

static const struct line_driver pty_driver = {
    .output = pty_output,
    .has_room = pty_has_room,
    .notify = pty_notify,
    .closed = pty_closed,
    .destroy = pty_destroy,
};

static bool is_deserted(const struct pty *pty)
{
    return pty->abandoned && !pty->line.tty.files;
}

static long master_read(struct file *file, struct iter *to, u64 *position)
{
    struct pty *pty = file->data;
    long header = 0;

    while (to->remaining && !pty->output.length && !pty->packet_events) {
        int error = is_deserted(pty) ? -EIO : file_wait(file, &pty->line.far_waiters, POLLIN);

        if (error)
            return error;
    }
    if (pty->packet_mode && to->remaining) {
        u8 events = pty->packet_events;

        pty->packet_events = TIOCPKT_DATA;
        header = iter_copy_out(to, &events, sizeof(events));
        if (events || header < 0)
            return header;
    }
    long count = byte_queue_read(&pty->output, to, to->remaining);

    if (pty_has_room(&pty->line))
        waitqueue_wake(&pty->line.waiters, POLL_WRITABLE);
    return count < 0 ? count : header + count;
}

static long master_write(struct file *file, struct iter *from, u64 *position)
{
    struct pty *pty = file->data;
    long done = 0;

    while (from->remaining) {
        long count = line_receive(&pty->line, from);

        if (!count)
            count = file_wait(file, &pty->line.far_waiters, POLLOUT);
        if (count < 0)
            return done ? done : count;
        done += count;
        /* A line that discards its input never makes the writer wait. */
        if (count && from->remaining && !line_give_way())
            break;
    }
    return done;
}

static u32 master_poll(struct file *file, struct poller *poller)
{
    struct pty *pty = file->data;

    poller_add(poller, &pty->line.far_waiters);
    return (pty->output.length ? POLL_READABLE : 0) |
           (pty->packet_events ? POLL_READABLE | POLLPRI : 0) |
           (pty->line.backlog.length < LINE_BACKLOG_LIMIT ? POLL_WRITABLE : 0) |
           (is_deserted(pty) ? POLLHUP : 0);
}

static int switch_from_user(bool *value, const int *user)
{
    int number;

    if (get_user(&number, user))
        return -EFAULT;
    *value = number;
    return 0;
}

static int open_peer(struct tty *tty, unsigned flags)
{
    struct file *file = devpts_open(tty, flags & (O_ACCMODE | O_NONBLOCK));

    if (pointer_error(file))
        return (int)pointer_error(file);
    if (file->readable && !(flags & O_NOCTTY))
        tty_offer(tty);
    return fd_install(file, flags & O_CLOEXEC);
}

/* The master's input is the terminal's output. */
static int master_flush(struct pty *pty, unsigned long action)
{
    if (action > TCIOFLUSH)
        return -EINVAL;
    if (action != TCOFLUSH)
        drop_output(pty, 0);
    if (action != TCIFLUSH) {
        byte_queue_clear(&pty->line.backlog);
        waitqueue_wake(&pty->line.far_waiters, POLL_WRITABLE);
    }
    return 0;
}

static long master_ioctl(struct file *file, unsigned request, void *argument)
{
    struct pty *pty = file->data;
    struct tty *tty = &pty->line.tty;
    unsigned long value = (uintptr_t)argument;

    switch (request) {
    case TIOCGPTN:
        return put_user((u32 *)argument, DEVICE_MINOR(tty->device));
    case TIOCSPTLCK:
        return switch_from_user(&tty->locked, argument);
    case TIOCGPTLCK:
        return put_user((int *)argument, tty->locked);
    case TIOCPKT:
        pty->packet_events = 0;
        return switch_from_user(&pty->packet_mode, argument);
    case TIOCGPKT:
        return put_user((int *)argument, pty->packet_mode);
    case TIOCGPTPEER:
        return open_peer(tty, value);
    case TIOCSIG:
        if (value != SIGINT && value != SIGQUIT && value != SIGTSTP)
            return -EINVAL;
        tty_signal_foreground(tty, (int)value);
        return 0;
    case FIONREAD:
        return put_user((int *)argument, (int)pty->output.length);
    case TCFLSH:
        return master_flush(pty, value);
    default:
        return tty_ioctl(tty, file, request, argument);
    }
}

static void master_release(struct file *file)
{
    struct line *line = &((struct pty *)file->data)->line;

    line_discard(line, true, false);
    devpts_unlink(&line->tty);
    tty_hang_up(&line->tty);
    waitqueue_wake(&line->waiters, 0);
    tty_put(&line->tty);
}

static const struct file_ops master_ops = {
    .read = master_read,
    .write = master_write,
    .ioctl = master_ioctl,
    .poll = master_poll,
    .release = master_release,
};

int pty_open_master(struct file *file)
{
    struct pty *pty = kzalloc(sizeof(*pty));

    if (!pty)
        return -ENOMEM;
    line_init(&pty->line, &pty_driver);
    pty->line.tty.locked = true;
    int error = devpts_add(&pty->line.tty);

    if (error) {
        kfree(pty);
        return error;
    }
    file->ops = &master_ops;
    file->data = pty;
    return 0;
}
