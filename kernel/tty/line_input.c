/* What each typed byte means. */
#include "kernel/signal/signal.h"
#include "kernel/tty/line.h"

/* The last place is kept for the end of a line. */
#define MAX_BUFFERED (LINE_BUFFER_SIZE - 1)

/* A key that is set to 0 is off. */
static bool is_key(const struct line *line, u8 byte, int key)
{
    return byte && byte == line->tty.modes.c_cc[key];
}

static bool is_extended_key(const struct line *line, u8 byte, int key)
{
    return line_local(line, IEXTEN) && is_key(line, byte, key);
}

static bool input_mode(const struct line *line, u32 flags)
{
    return line->tty.modes.c_iflag & flags;
}

static void store(struct line *line, u8 byte, bool ends_line)
{
    if (line->newest - line->oldest >= MAX_BUFFERED + ends_line)
        return;
    *line_byte(line, line->newest) = byte;
    line_mark_end(line, line->newest++, ends_line);
    if (ends_line)
        line->edited = line->newest;
}

static void accept(struct line *line, u8 byte, bool ends_line)
{
    if (line->newest == line->edited)
        line->edit_column = line->column;
    line_echo(line, byte);
    store(line, byte, ends_line);
}

static bool handle_flow_key(struct line *line, u8 byte)
{
    if (!input_mode(line, IXON) || (!is_key(line, byte, VSTART) && !is_key(line, byte, VSTOP)))
        return false;
    line_set_stopped(line, !is_key(line, byte, VSTART));
    return true;
}

static bool handle_signal_key(struct line *line, u8 byte)
{
    int signal = is_key(line, byte, VINTR)   ? SIGINT
                 : is_key(line, byte, VQUIT) ? SIGQUIT
                 : is_key(line, byte, VSUSP) ? SIGTSTP
                                             : 0;

    if (!signal || !line_local(line, ISIG))
        return false;
    tty_signal_foreground(&line->tty, signal);
    if (!line_local(line, NOFLSH))
        line_discard(line, true, true);
    if (input_mode(line, IXON))
        line_set_stopped(line, false);
    line_echo(line, byte);
    return true;
}

static void edit_line(struct line *line, u8 byte)
{
    if (is_key(line, byte, VERASE)) {
        line_erase(line, ERASE_CHARACTER, byte);
    } else if (is_extended_key(line, byte, VWERASE)) {
        line_erase(line, ERASE_WORD, byte);
    } else if (is_key(line, byte, VKILL)) {
        line_erase(line, ERASE_LINE, byte);
    } else if (is_extended_key(line, byte, VLNEXT)) {
        line->literal_next = true;
        line_echo_text(line, line_local(line, ECHOCTL) ? "^\b" : "");
    } else if (is_extended_key(line, byte, VREPRINT) && line_local(line, ECHO)) {
        line_reprint(line, byte);
    } else if (byte == '\n') {
        if (line_local(line, ECHO | ECHONL))
            line_output(line, &byte, 1);
        store(line, byte, true);
    } else if (is_key(line, byte, VEOF)) {
        store(line, 0, true);
    } else {
        accept(line, byte, is_key(line, byte, VEOL) || is_extended_key(line, byte, VEOL2));
    }
}

static void receive_byte(struct line *line, u8 byte)
{
    if (input_mode(line, ISTRIP))
        byte &= INT8_MAX;
    if (input_mode(line, IUCLC) && line_local(line, IEXTEN) && byte >= 'A' && byte <= 'Z')
        byte += 'a' - 'A';
    if (line->literal_next) {
        line->literal_next = false;
        accept(line, byte, false);
        return;
    }
    if (handle_flow_key(line, byte) || handle_signal_key(line, byte))
        return;
    if (input_mode(line, IXON) && input_mode(line, IXANY))
        line_set_stopped(line, false);
    if (byte == '\r' && input_mode(line, IGNCR))
        return;
    bool is_return = byte == '\r' && input_mode(line, ICRNL);

    if (is_return || (byte == '\n' && input_mode(line, INLCR)))
        byte = is_return ? '\n' : '\r';
    if (line_local(line, ICANON)) {
        edit_line(line, byte);
    } else if (is_return) {
        line_echo_text(line, "\n");
        store(line, byte, false);
    } else {
        accept(line, byte, false);
    }
}

/* A line that fills the whole buffer loses what follows, so that its end can still arrive. */
static size_t buffer_room(const struct line *line)
{
    size_t used = line->newest - line->oldest;

    if (used < MAX_BUFFERED)
        return MAX_BUFFERED - used;
    return line_local(line, ICANON) && line->edited == line->oldest;
}

void line_absorb(struct line *line)
{
    size_t waiting = line->backlog.length;
    size_t readable = line_local(line, ICANON) ? line->edited : line->newest;
    u8 bytes[256];

    while (line->backlog.length && buffer_room(line)) {
        struct iter to = iter_kernel(bytes, sizeof(bytes));
        long count = byte_queue_read(&line->backlog, &to, buffer_room(line));

        for (long i = 0; i < count; i++)
            receive_byte(line, bytes[i]);
    }
    if (readable != (line_local(line, ICANON) ? line->edited : line->newest))
        waitqueue_wake(&line->waiters, POLL_READABLE);
    if (line->backlog.length != waiting)
        waitqueue_wake(&line->far_waiters, POLL_WRITABLE);
}

long line_receive(struct line *line, struct iter *from)
{
    long count = byte_queue_write(&line->backlog, from, LINE_BACKLOG_LIMIT - line->backlog.length);

    line_absorb(line);
    return count;
}
