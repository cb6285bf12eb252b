/* Writing to a terminal: the output modes, and flow control. */
#include "kernel/signal/signal.h"
#include "kernel/tty/line.h"

/* Linux keeps a write of this much together, unless it has to wait. */
#define WRITE_CHUNK 2048

static size_t convert_newline(struct line *line, char *to)
{
    u32 modes = line->tty.modes.c_oflag;
    size_t length = 0;

    if (modes & (ONLCR | ONLRET))
        line->column = 0;
    line->edit_column = line->column;
    if (modes & ONLCR)
        to[length++] = '\r';
    to[length++] = '\n';
    return length;
}

static size_t convert_return(struct line *line, char *to)
{
    u32 modes = line->tty.modes.c_oflag;

    if ((modes & ONOCR) && !line->column)
        return 0;
    if (!(modes & OCRNL) || (modes & ONLRET))
        line->column = line->edit_column = 0;
    *to = modes & OCRNL ? '\n' : '\r';
    return 1;
}

static size_t convert_tab(struct line *line, char *to)
{
    unsigned width = TAB_WIDTH - line->column % TAB_WIDTH;

    line->column += width;
    if ((line->tty.modes.c_oflag & TABDLY) == XTABS) {
        memset(to, ' ', width);
        return width;
    }
    *to = '\t';
    return 1;
}

/* Writes at most TAB_WIDTH bytes, and gives their count. */
static size_t convert(struct line *line, u8 byte, char *to)
{
    if (byte == '\n')
        return convert_newline(line, to);
    if (byte == '\r')
        return convert_return(line, to);
    if (byte == '\t')
        return convert_tab(line, to);
    if (byte == '\b' && line->column)
        line->column--;
    if (!is_control(byte) && !line_continues_character(line, byte))
        line->column++;
    if ((line->tty.modes.c_oflag & OLCUC) && byte >= 'a' && byte <= 'z')
        byte -= 'a' - 'A';
    *to = (char)byte;
    return 1;
}

/* How many of the first bytes are printable ASCII that no mode changes. */
static size_t plain_length(const struct line *line, const u8 *bytes, size_t length)
{
    size_t count = 0;

    if (line->tty.modes.c_oflag & OLCUC)
        return 0;
    while (count < length && bytes[count] >= ' ' && bytes[count] <= '~')
        count++;
    return count;
}

void line_output(struct line *line, const u8 *bytes, size_t length)
{
    char converted[512];
    size_t used = 0;

    if (!(line->tty.modes.c_oflag & OPOST)) {
        line->driver->output(line, (const char *)bytes, length);
        return;
    }
    for (size_t done = 0; done < length;) {
        size_t plain = plain_length(line, bytes + done,
                                    MIN(length - done, sizeof(converted) - TAB_WIDTH - used));

        memcpy(converted + used, bytes + done, plain);
        line->column += plain;
        used += plain;
        done += plain;
        if (done < length)
            used += convert(line, bytes[done++], converted + used);
        if (used > sizeof(converted) - TAB_WIDTH || done == length) {
            line->driver->output(line, converted, used);
            used = 0;
        }
    }
}

void line_set_stopped(struct line *line, bool stopped)
{
    if (stopped == line->stopped || (!stopped && line->stopped_by_program))
        return;
    line->stopped = stopped;
    line_notify(line, stopped ? TIOCPKT_STOP : TIOCPKT_START);
    if (!stopped)
        waitqueue_wake(&line->waiters, POLL_WRITABLE);
}

bool line_has_room(const struct line *line)
{
    return !line->driver->has_room || line->driver->has_room(line);
}

bool line_is_writable(const struct line *line)
{
    return !line->stopped && line_has_room(line);
}

bool line_give_way(void)
{
    task_pause();
    return !task_is_signalled(current);
}

static long write_chunk(struct line *line, struct file *file, struct iter *from)
{
    u8 chunk[WRITE_CHUNK];

    while (!line->tty.hung_up && !line_is_writable(line)) {
        int error = file_wait(file, &line->waiters, POLLOUT);

        if (error)
            return error;
    }
    long count = line->tty.hung_up ? -EIO : iter_copy_in(chunk, from, sizeof(chunk));

    if (count > 0)
        line_output(line, chunk, count);
    return count;
}

long line_write(struct tty *tty, struct file *file, struct iter *from)
{
    struct line *line = CONTAINER_OF(tty, struct line, tty);
    long done = 0;

    while (from->remaining) {
        long count = write_chunk(line, file, from);

        if (count < 0)
            return done ? done : count;
        done += count;
        /* A serial line never makes the writer wait, however slow it is. */
        if (from->remaining && !line->driver->has_room && !line_give_way())
            break;
    }
    return done;
}
