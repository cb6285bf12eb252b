/* The line discipline as a kind of terminal: reading, readiness and changes of mode. */
#include "kernel/tty/line.h"

static struct line *line_of(struct tty *tty)
{
    return CONTAINER_OF(tty, struct line, tty);
}

static size_t line_available(const struct line *line)
{
    return (line_local(line, ICANON) ? line->edited : line->newest) - line->oldest;
}

static bool is_end_of_file(struct line *line, size_t index)
{
    return line_ends_at(line, index) && !*line_byte(line, index);
}

static long take_bytes(struct line *line, struct iter *to, size_t length)
{
    size_t start = line->oldest % LINE_BUFFER_SIZE;
    size_t before_wrap = MIN(length, LINE_BUFFER_SIZE - start);
    size_t wanted = MIN(length, to->remaining);
    long count = iter_copy_out(to, &line->buffer[start], before_wrap);

    if (count == before_wrap && wanted > before_wrap)
        count += iter_copy_out(to, line->buffer, wanted - before_wrap);
    if (count != wanted)
        return -EFAULT;
    line->oldest += count;
    line->edited = MAX(line->edited, line->oldest);
    return count;
}

static long take_line(struct line *line, struct iter *to)
{
    size_t last = line->oldest;

    while (last + 1 < line->edited && !line_ends_at(line, last))
        last++;
    bool at_end_of_file = is_end_of_file(line, last);
    long count = take_bytes(line, to, last - line->oldest + !at_end_of_file);

    if (at_end_of_file && line->oldest == last)
        line->oldest++;
    return count;
}

/* Gives 0 to look again, or why not. */
static int await_input(struct line *line, struct file *file, u64 deadline)
{
    if (line->tty.hung_up)
        return -EIO;
    if (!deadline)
        return -ETIMEDOUT;
    if (file->flags & O_NONBLOCK)
        return -EAGAIN;
    return waitqueue_sleep(&line->waiters, POLLIN, SLEEP_INTERRUPTIBLE, deadline);
}

/* Outside canonical mode, VMIN and VTIME say when a read is over. */
static long line_read(struct tty *tty, struct file *file, struct iter *to)
{
    struct line *line = line_of(tty);
    long minimum = line_local(line, ICANON) ? 1 : tty->modes.c_cc[VMIN];
    u64 patience = line_local(line, ICANON) ? 0 : tty->modes.c_cc[VTIME] * NS_PER_DECISECOND;
    u64 deadline = minimum ? NO_DEADLINE : patience ? deadline_after(patience) : 0;
    long done = 0;

    for (;;) {
        if (!line_available(line)) {
            int error = await_input(line, file, deadline);

            if (error && !line_available(line))
                return done || error == -ETIMEDOUT ? done : error;
            continue;
        }
        bool by_line = line_local(line, ICANON);
        long count = by_line ? take_line(line, to) : take_bytes(line, to, line_available(line));

        if (count < 0)
            return done ? done : count;
        done += count;
        line_absorb(line);
        if (by_line || done >= minimum || !to->remaining)
            return done;
        if (patience)
            deadline = deadline_after(patience);
    }
}

static u32 line_poll(struct tty *tty, struct poller *poller)
{
    struct line *line = line_of(tty);
    const u8 *keys = tty->modes.c_cc;
    size_t needed = !line_local(line, ICANON) && !keys[VTIME] && keys[VMIN] ? keys[VMIN] : 1;

    poller_add(poller, &line->waiters);
    return (line_available(line) >= needed ? POLL_READABLE : 0) |
           (line_is_writable(line) ? POLL_WRITABLE : 0);
}

static long line_pending(struct tty *tty, bool output)
{
    struct line *line = line_of(tty);
    long count = output ? 0 : (long)line_available(line);

    if (!output && line_local(line, ICANON))
        for (size_t index = line->oldest; index < line->edited; index++)
            count -= is_end_of_file(line, index);
    return count;
}

static bool has_usual_flow_keys(const struct termios2 *modes)
{
    return (modes->c_iflag & IXON) && modes->c_cc[VSTOP] == '\023' && modes->c_cc[VSTART] == '\021';
}

/* What has been typed so far becomes one finished line. */
static void change_canonical(struct line *line)
{
    memset(line->line_ends, 0, sizeof(line->line_ends));
    line->edited = line->newest;
    line->literal_next = line->erasing = false;
    if (line_local(line, ICANON) && line->newest != line->oldest)
        line_mark_end(line, line->newest - 1, true);
}

static int line_set_modes(struct tty *tty, const struct termios2 *modes)
{
    struct line *line = line_of(tty);
    struct termios2 old = tty->modes;

    tty->modes = *modes;
    /* Every such line carries 8 bits without parity. */
    tty->modes.c_cflag = (modes->c_cflag & ~(CSIZE | PARENB)) | CS8 | CREAD;
    if ((old.c_lflag ^ modes->c_lflag) & ICANON)
        change_canonical(line);
    if (!(modes->c_iflag & IXON))
        line_set_stopped(line, false);
    if (has_usual_flow_keys(&old) != has_usual_flow_keys(modes))
        line_notify(line, has_usual_flow_keys(modes) ? TIOCPKT_DOSTOP : TIOCPKT_NOSTOP);
    line_absorb(line);
    waitqueue_wake(&line->waiters, 0);
    return 0;
}

void line_notify(struct line *line, unsigned events)
{
    if (line->driver->notify)
        line->driver->notify(line, events);
}

void line_discard(struct line *line, bool input, bool output)
{
    if (input) {
        line->oldest = line->edited = line->newest;
        line->literal_next = line->erasing = false;
    }
    line_notify(line, (input ? TIOCPKT_FLUSHREAD : 0) | (output ? TIOCPKT_FLUSHWRITE : 0));
}

static int line_flush(struct tty *tty, bool input, bool output)
{
    struct line *line = line_of(tty);

    if (input) {
        byte_queue_clear(&line->backlog);
        waitqueue_wake(&line->far_waiters, POLL_WRITABLE);
    }
    line_discard(line, input, output);
    return 0;
}

static void line_flow(struct tty *tty, int action)
{
    struct line *line = line_of(tty);

    if (action == TCOOFF) {
        line->stopped_by_program = true;
        line_set_stopped(line, true);
    } else if (action == TCOON && line->stopped_by_program) {
        line->stopped_by_program = false;
        line_set_stopped(line, false);
    } else if (action != TCOON) {
        char key = (char)tty->modes.c_cc[action == TCIOFF ? VSTOP : VSTART];

        line->driver->output(line, &key, key != 0);
    }
}

static void line_closed(struct tty *tty)
{
    struct line *line = line_of(tty);

    if (line->driver->closed)
        line->driver->closed(line);
}

static void line_destroy(struct tty *tty)
{
    struct line *line = line_of(tty);

    byte_queue_clear(&line->backlog);
    line->driver->destroy(line);
}

static const struct tty_ops line_ops = {
    .read = line_read,
    .write = line_write,
    .poll = line_poll,
    .pending = line_pending,
    .set_modes = line_set_modes,
    .flush = line_flush,
    .flow = line_flow,
    .closed = line_closed,
    .destroy = line_destroy,
};

void line_init(struct line *line, const struct line_driver *driver)
{
    tty_init(&line->tty, &line_ops);
    line->driver = driver;
}
