/* The requests that every terminal takes. Output is never held back, so draining it takes no time.
 */
#include "kernel/base/user.h"
#include "kernel/signal/signal.h"
#include "kernel/tty/terminal.h"

#include <linux/tty.h>

/* A struct termios is the start of a struct termios2. */
#define OLD_SIZE sizeof(struct termios)
#define FULL_SIZE sizeof(struct termios2)

static int refresh(struct tty *tty)
{
    return tty->ops->refresh ? tty->ops->refresh(tty) : 0;
}

static int get_state(struct tty *tty, void *user, const void *state, size_t size)
{
    int error = refresh(tty);

    return error ? error : copy_to_user(user, state, size);
}

/* `code` is a B constant. */
static u32 speed_of(u32 code, u32 other_speed)
{
    static const u32 speeds[] = {
        0,       50,      75,      110,     134,     150,     200,     300,
        600,     1200,    1800,    2400,    4800,    9600,    19200,   38400,
        0,       57600,   115200,  230400,  460800,  500000,  576000,  921600,
        1000000, 1152000, 1500000, 2000000, 2500000, 3000000, 3500000, 4000000,
    };

    if (code == BOTHER)
        return other_speed;
    return speeds[(code & B38400) + (code & CBAUDEX ? B38400 + 1 : 0)];
}

static int set_modes(struct tty *tty, const void *user, size_t size, bool flush)
{
    int error = tty_check_background(tty, SIGTTOU);
    struct termios2 modes = tty->modes;

    if (!error)
        error = copy_from_user(&modes, user, size);
    if (!error && flush)
        error = tty->ops->flush(tty, true, false);
    if (error)
        return error;
    u32 input_code = modes.c_cflag >> IBSHIFT & CBAUD;

    modes.c_ospeed = speed_of(modes.c_cflag & CBAUD, modes.c_ospeed);
    modes.c_ispeed = input_code ? speed_of(input_code, modes.c_ispeed) : modes.c_ospeed;
    return tty->ops->set_modes(tty, &modes);
}

static int set_size(struct tty *tty, const struct winsize *user)
{
    struct winsize size;

    if (get_user(&size, user))
        return -EFAULT;
    int error = refresh(tty);

    if (error || !memcmp(&size, &tty->size, sizeof(size)))
        return error;
    /* The size of the caller's terminal is the caller's to set. */
    if (tty->ops->refresh)
        return -EPERM;
    tty->size = size;
    tty_signal_foreground(tty, SIGWINCH);
    return 0;
}

static int control_line(struct tty *tty, unsigned request, unsigned long action)
{
    int error = tty_check_background(tty, SIGTTOU);

    if (error)
        return error;
    if (request == TCFLSH)
        return action > TCIOFLUSH ? -EINVAL
                                  : tty->ops->flush(tty, action != TCOFLUSH, action != TCIFLUSH);
    if (request != TCXONC)
        return 0;
    if (action > TCION)
        return -EINVAL;
    if (!tty->ops->flow)
        return -EPERM;
    tty->ops->flow(tty, (int)action);
    return 0;
}

static long get_pending(struct tty *tty, int *user, bool output)
{
    long count = tty->ops->pending(tty, output);

    return count < 0 ? count : put_user(user, (int)count);
}

static int set_discipline(const int *user)
{
    int discipline;

    if (get_user(&discipline, user))
        return -EFAULT;
    return discipline == N_TTY ? 0 : -EINVAL;
}

long tty_ioctl(struct tty *tty, struct file *file, unsigned request, void *argument)
{
    switch (request) {
    case TCGETS:
        return get_state(tty, argument, &tty->modes, OLD_SIZE);
    case TCGETS2:
        return get_state(tty, argument, &tty->modes, FULL_SIZE);
    case TCSETS:
    case TCSETSW:
    case TCSETSF:
        return set_modes(tty, argument, OLD_SIZE, request == TCSETSF);
    case TCSETS2:
    case TCSETSW2:
    case TCSETSF2:
        return set_modes(tty, argument, FULL_SIZE, request == TCSETSF2);
    case TIOCGWINSZ:
        return get_state(tty, argument, &tty->size, sizeof(tty->size));
    case TIOCSWINSZ:
        return set_size(tty, argument);
    case TCFLSH:
    case TCXONC:
    case TCSBRK:
    case TCSBRKP:
    case TIOCSBRK:
    case TIOCCBRK:
        return control_line(tty, request, (uintptr_t)argument);
    case FIONREAD:
    case TIOCOUTQ:
        return get_pending(tty, argument, request == TIOCOUTQ);
    case TIOCEXCL:
    case TIOCNXCL:
        tty->exclusive = request == TIOCEXCL;
        return 0;
    case TIOCGEXCL:
        return put_user((int *)argument, tty->exclusive);
    case TIOCGETD:
        return put_user((int *)argument, N_TTY);
    case TIOCSETD:
        return set_discipline(argument);
    case TIOCGDEV:
        return put_user((u32 *)argument, tty->device);
    case TIOCSTI: /* As Linux without legacy_tiocsti. */
        return -EIO;
    default:
        return tty_job_ioctl(tty, file, request, argument);
    }
}
