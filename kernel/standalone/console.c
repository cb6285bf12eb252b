/* The serial line, which programs and the kernel's own words share. */
#include "kernel/base/bare_machine.h"
#include "kernel/fs/process.h"
#include "kernel/fs/vfs.h"
#include "kernel/sched/timer.h"
#include "kernel/standalone/standalone.h"
#include "kernel/tty/tty.h"

#define STANDARD_STREAMS 3
/* Programs get their turn after this much input. */
#define INPUT_BURST 1024
#define INPUT_RETRY_DELAY (5 * NS_PER_MS)

/* The firmware may have left a line unfinished. */
static bool at_line_start;

static void send(const char *bytes, size_t length)
{
    machine_console_write(bytes, length);
    if (length)
        at_line_start = bytes[length - 1] == '\n';
}

static void send_text(const char *text)
{
    send(text, strlen(text));
}

void console_log(const char *line)
{
    if (!at_line_start)
        send_text("\r\n");
    send_text("picket: ");
    send_text(line);
    send_text("\r\n");
}

static void retry_input(struct timer *timer)
{
    console_serve_input();
}

/* What the terminal has no room for stays in the port, which holds the sender back. */
void console_serve_input(void)
{
    static struct timer retry = {.expire = retry_input};
    static int waiting = -1;

    for (int count = 0; count < INPUT_BURST; count++) {
        if (waiting < 0 && (waiting = machine_console_read()) < 0)
            return;
        if (!tty_console_receive(&(char){(char)waiting}, 1))
            break;
        waiting = -1;
    }
    timer_start(&retry, deadline_after(INPUT_RETRY_DELAY));
}

void console_start(void)
{
    tty_console_register(send);
    machine_console_listen();
}

int console_adopt(void)
{
    struct file *console = path_open(AT_FDCWD, "/dev/console", O_RDWR, 0);
    int result = (int)pointer_error(console);

    if (result)
        return result;
    for (int fd = 0; fd < STANDARD_STREAMS && result >= 0; fd++)
        result = fd_install_at(file_get(console), fd, false);
    tty_adopt(console);
    file_put(console);
    return MIN(result, 0);
}
