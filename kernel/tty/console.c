/* The terminal on the serial line of a machine that has no broker. */
#include "kernel/tty/line.h"

static struct line console;
static void (*send)(const char *bytes, size_t length);

static void console_output(struct line *line, const char *bytes, size_t length)
{
    send(bytes, length);
}

void tty_console_register(void (*output)(const char *bytes, size_t length))
{
    static const struct line_driver driver = {.output = console_output};

    send = output;
    line_init(&console, &driver);
    console.tty.device = CONSOLE_DEVICE;
}

size_t tty_console_receive(const char *bytes, size_t length)
{
    struct iter from = iter_kernel(bytes, length);

    line_receive(&console, &from);
    return length - from.remaining;
}

struct tty *console_terminal(void)
{
    return send ? &console.tty : NULL;
}
