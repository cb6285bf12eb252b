/* The one terminal type, and what its kinds supply. */
#pragma once

#include "kernel/fs/vfs.h"
#include "kernel/tty/tty.h"

#include <asm/termios.h>

#define TTY_DEVICE DEVICE_NUMBER(5, 0)
#define CONSOLE_DEVICE DEVICE_NUMBER(5, 1)
#define PTMX_DEVICE DEVICE_NUMBER(5, 2)
#define PTS_MAJOR 136
#define MAX_PTS 4096
/* The unit of VTIME. */
#define NS_PER_DECISECOND (100 * NS_PER_MS)

struct tty;

struct tty_ops {
    /* These sleep. Job control has let them through. */
    long (*read)(struct tty *tty, struct file *file, struct iter *to);
    long (*write)(struct tty *tty, struct file *file, struct iter *from);

    u32 (*poll)(struct tty *tty, struct poller *poller);
    /* The bytes that a read could take, or that are not yet sent. */
    long (*pending)(struct tty *tty, bool output);
    /* Makes `modes` the terminal's own. */
    int (*set_modes)(struct tty *tty, const struct termios2 *modes);
    int (*flush)(struct tty *tty, bool input, bool output);

    /* The rest are optional. */
    /* Brings `modes` and `size` up to date. */
    int (*refresh)(struct tty *tty);
    /* TCXONC, with a valid action. */
    void (*flow)(struct tty *tty, int action);
    /* The last file on the program's side is gone. */
    void (*closed)(struct tty *tty);
    /* The last reference is gone. */
    void (*destroy)(struct tty *tty);
};

struct tty {
    unsigned references;
    const struct tty_ops *ops;
    u32 device;
    struct inode *node; /* In /dev/pts, while it has a name there. */
    unsigned files;
    bool locked;    /* A pty that unlockpt has not yet seen. */
    bool exclusive; /* TIOCEXCL */
    bool hung_up;

    struct termios2 modes;
    struct winsize size;
    struct pid *session, *foreground; /* With references; both or neither. */
};

/* Gives it one reference, and the modes of a new Linux terminal. */
void tty_init(struct tty *tty, const struct tty_ops *ops);
void tty_put(struct tty *tty);
/* Makes `file` one of the terminal's own. 0, -EIO or -EBUSY. */
int tty_attach(struct tty *tty, struct file *file);
/* Sleeps. Serves a request that came through `file`, which may be a pty's master. */
long tty_ioctl(struct tty *tty, struct file *file, unsigned request, void *argument);
/* The terminal of which `file` is the program's side, or NULL. */
struct tty *tty_of(const struct file *file);

/* Job control. */

/* NULL if it has none. */
struct tty *controlling_terminal(const struct process *process);
/* As open does without O_NOCTTY: a session leader that has no terminal gets this one. */
void tty_offer(struct tty *tty);
/* Stops a background job with SIGTTIN or SIGTTOU (-ERESTARTSYS), refuses it (-EIO), or gives 0. */
int tty_check_background(struct tty *tty, int signal);
void tty_signal_foreground(struct tty *tty, int signal);
/* The other end is gone for good. */
void tty_hang_up(struct tty *tty);
/* The requests about sessions and groups. -ENOTTY for any other. */
long tty_job_ioctl(struct tty *tty, struct file *file, unsigned request, void *argument);

/* /dev/pts. */

/* Gives the terminal the lowest free number. 0, -ENOSPC, -ENOMEM, or -ENODEV with no /dev/pts. */
int devpts_add(struct tty *tty);
/* Takes its name away. The number stays taken until devpts_free. */
void devpts_unlink(struct tty *tty);
void devpts_free(struct tty *tty);
struct tty *devpts_find(u32 index);
/* Opens it by that name, with no check of permission. A file or an error pointer. */
struct file *devpts_open(struct tty *tty, unsigned flags);

/* Makes a pty, with `file` as its master. */
int pty_open_master(struct file *file);
/* NULL unless one is registered. */
struct tty *console_terminal(void);
