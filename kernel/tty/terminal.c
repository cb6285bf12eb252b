/* The files of a terminal, on the side that programs use. */
#include "kernel/tty/terminal.h"

#include "kernel/task/task.h"

#define CONTROL(letter) ((letter)&0x1f)
#define DELETE 0x7f
#define DEFAULT_SPEED 38400

static const struct termios2 default_modes = {
    .c_iflag = ICRNL | IXON,
    .c_oflag = OPOST | ONLCR,
    .c_cflag = B38400 | CS8 | CREAD,
    .c_lflag = ISIG | ICANON | ECHO | ECHOE | ECHOK | ECHOCTL | ECHOKE | IEXTEN,
    .c_cc =
        {
            [VINTR] = CONTROL('C'),
            [VQUIT] = CONTROL('\\'),
            [VERASE] = DELETE,
            [VKILL] = CONTROL('U'),
            [VEOF] = CONTROL('D'),
            [VMIN] = 1,
            [VSTART] = CONTROL('Q'),
            [VSTOP] = CONTROL('S'),
            [VSUSP] = CONTROL('Z'),
            [VREPRINT] = CONTROL('R'),
            [VDISCARD] = CONTROL('O'),
            [VWERASE] = CONTROL('W'),
            [VLNEXT] = CONTROL('V'),
        },
    .c_ispeed = DEFAULT_SPEED,
    .c_ospeed = DEFAULT_SPEED,
};

void tty_init(struct tty *tty, const struct tty_ops *ops)
{
    *tty = (struct tty){.references = 1, .ops = ops, .modes = default_modes};
}

void tty_put(struct tty *tty)
{
    if (!--tty->references)
        tty->ops->destroy(tty);
}

static long terminal_read(struct file *file, struct iter *to, u64 *position)
{
    struct tty *tty = file->data;

    if (tty->hung_up || !to->remaining)
        return 0;
    int error = tty_check_background(tty, SIGTTIN);

    return error ? error : tty->ops->read(tty, file, to);
}

static long terminal_write(struct file *file, struct iter *from, u64 *position)
{
    struct tty *tty = file->data;

    if (tty->hung_up)
        return -EIO;
    int error = tty->modes.c_lflag & TOSTOP ? tty_check_background(tty, SIGTTOU) : 0;

    return error || !from->remaining ? error : tty->ops->write(tty, file, from);
}

static long terminal_ioctl(struct file *file, unsigned request, void *argument)
{
    struct tty *tty = file->data;

    if (tty->hung_up)
        return request == TIOCSPGRP ? -ENOTTY : -EIO;
    return tty_ioctl(tty, file, request, argument);
}

static u32 terminal_poll(struct file *file, struct poller *poller)
{
    struct tty *tty = file->data;

    if (tty->hung_up)
        return POLL_READABLE | POLL_WRITABLE | POLLERR | POLLHUP;
    return tty->ops->poll(tty, poller);
}

static void terminal_release(struct file *file)
{
    struct tty *tty = file->data;

    if (!--tty->files && tty->ops->closed)
        tty->ops->closed(tty);
    tty_put(tty);
}

static const struct file_ops terminal_ops = {
    .read = terminal_read,
    .write = terminal_write,
    .ioctl = terminal_ioctl,
    .poll = terminal_poll,
    .release = terminal_release,
};

struct tty *tty_of(const struct file *file)
{
    return file->ops == &terminal_ops ? file->data : NULL;
}

int tty_attach(struct tty *tty, struct file *file)
{
    if (tty->locked || tty->hung_up)
        return -EIO;
    if (tty->exclusive && !capable(CAP_SYS_ADMIN))
        return -EBUSY;
    tty->references++;
    tty->files++;
    file->ops = &terminal_ops;
    file->data = tty;
    return 0;
}

int tty_device_open(struct file *file)
{
    u32 device = file->inode->special_device;
    struct tty *tty = NULL;

    if (device == PTMX_DEVICE)
        return pty_open_master(file);
    if (device == TTY_DEVICE)
        tty = controlling_terminal(current->process);
    else if (device == CONSOLE_DEVICE)
        tty = console_terminal();
    else if (DEVICE_MAJOR(device) == PTS_MAJOR)
        tty = devpts_find(DEVICE_MINOR(device));
    if (!tty)
        return -ENXIO;
    bool is_pts = DEVICE_MAJOR(device) == PTS_MAJOR;

    /* A node made elsewhere would get round the permissions of the real one. */
    if (is_pts && file->inode != tty->node)
        return -EIO;
    int error = tty_attach(tty, file);

    if (!error && is_pts && file->readable && !(file->flags & O_NOCTTY))
        tty_offer(tty);
    return error;
}
