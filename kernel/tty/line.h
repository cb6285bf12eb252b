/* The line discipline: what lies between programs and the bytes of a pty or a serial line. */
#pragma once

#include "kernel/lib/byte_queue.h"
#include "kernel/tty/terminal.h"

#define LINE_BUFFER_SIZE 4096
/* Input that may wait for room in the buffer. */
#define LINE_BACKLOG_LIMIT (4 * PAGE_SIZE)
#define TAB_WIDTH 8

struct line;

struct line_driver {
    /* Sends bytes, or drops what is far beyond `has_room`. */
    void (*output)(struct line *line, const char *bytes, size_t length);
    /* The rest are optional. */
    bool (*has_room)(const struct line *line);
    /* Tells of TIOCPKT_ events. With TIOCPKT_FLUSHWRITE, unsent output is to be dropped. */
    void (*notify)(struct line *line, unsigned events);
    void (*closed)(struct line *line);
    void (*destroy)(struct line *line);
};

struct line {
    struct tty tty;
    const struct line_driver *driver;
    struct waitqueue waiters;     /* Programs on the terminal. */
    struct waitqueue far_waiters; /* Whoever is at the other end. */

    /* Input. The indexes only count up, and oldest <= edited <= newest. */
    struct byte_queue backlog;
    size_t oldest, edited, newest; /* The line that can still be edited starts at `edited`. */
    u8 buffer[LINE_BUFFER_SIZE];
    u8 line_ends[LINE_BUFFER_SIZE / 8]; /* A bit a byte. An end of file is a 0 that ends a line. */
    bool literal_next;
    bool erasing; /* Between ECHOPRT's two slashes. */

    /* Output. */
    unsigned column, edit_column; /* Of the cursor, and of the edited line's start. */
    bool stopped, stopped_by_program;
};

static inline u8 *line_byte(struct line *line, size_t index)
{
    return &line->buffer[index % LINE_BUFFER_SIZE];
}

static inline bool line_ends_at(const struct line *line, size_t index)
{
    return line->line_ends[index % LINE_BUFFER_SIZE / 8] & BIT(index % 8);
}

static inline void line_mark_end(struct line *line, size_t index, bool ends)
{
    u8 *bits = &line->line_ends[index % LINE_BUFFER_SIZE / 8];

    *bits = (*bits & ~BIT(index % 8)) | (ends ? BIT(index % 8) : 0);
}

static inline bool line_local(const struct line *line, u32 flags)
{
    return line->tty.modes.c_lflag & flags;
}

static inline bool is_control(u8 byte)
{
    return byte < ' ' || byte == 0x7f;
}

static inline bool line_continues_character(const struct line *line, u8 byte)
{
    return (line->tty.modes.c_iflag & IUTF8) && (byte & 0xc0) == 0x80;
}

/* `line` is all zero. */
void line_init(struct line *line, const struct line_driver *driver);

/* Takes as much input as there is room for, and returns as byte_queue_write. */
long line_receive(struct line *line, struct iter *from);
/* Moves input on from the backlog, as far as the buffer has room. */
void line_absorb(struct line *line);
/* Drops what is in the buffer and what is not yet sent, but not the backlog. */
void line_discard(struct line *line, bool input, bool output);

/* Sends bytes as the output modes say. */
void line_output(struct line *line, const u8 *bytes, size_t length);
void line_set_stopped(struct line *line, bool stopped);
bool line_has_room(const struct line *line);
bool line_is_writable(const struct line *line);
/* Sleeps. Lets others run during a long write. False if a signal is to end it. */
bool line_give_way(void);
long line_write(struct tty *tty, struct file *file, struct iter *from);
void line_notify(struct line *line, unsigned events);

/* Echoing. Each does nothing without ECHO. */

/* Shows a typed byte, a control character perhaps as ^X. */
void line_echo(struct line *line, u8 byte);
void line_echo_text(struct line *line, const char *text);
enum erase_extent {
    ERASE_CHARACTER,
    ERASE_WORD,
    ERASE_LINE,
};
/* Takes back the end of the edited line; `key` is what was typed. This works without ECHO too. */
void line_erase(struct line *line, enum erase_extent extent, u8 key);
void line_reprint(struct line *line, u8 key);
