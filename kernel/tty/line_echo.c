/* Showing what is typed, and taking it back. */
#include "kernel/tty/line.h"

#define CONTROL_TO_LETTER 0x40

static void show_text(struct line *line, const char *text)
{
    line_output(line, (const u8 *)text, strlen(text));
}

static void show_byte(struct line *line, u8 byte)
{
    if (line_local(line, ECHOCTL) && is_control(byte) && byte != '\t')
        line_output(line, (const u8[]){'^', byte ^ CONTROL_TO_LETTER}, 2);
    else
        line_output(line, &byte, 1);
}

void line_echo_text(struct line *line, const char *text)
{
    if (!line_local(line, ECHO))
        return;
    if (line->erasing)
        show_text(line, "/");
    line->erasing = false;
    show_text(line, text);
}

void line_echo(struct line *line, u8 byte)
{
    line_echo_text(line, "");
    if (line_local(line, ECHO))
        show_byte(line, byte);
}

void line_reprint(struct line *line, u8 key)
{
    line_echo(line, key);
    line_echo_text(line, "\n");
    /* One key repeats a whole line, so do no work for echoes that nobody reads. */
    for (size_t index = line->edited; index < line->newest && line_has_room(line); index++)
        line_echo(line, *line_byte(line, index));
}

/* Of any byte but a tab. */
static unsigned shown_width(const struct line *line, u8 byte)
{
    if (is_control(byte))
        return line_local(line, ECHOCTL) ? 2 : 0;
    return !line_continues_character(line, byte);
}

/* Of a tab that follows the edited line. */
static unsigned tab_width(struct line *line)
{
    unsigned column = 0;
    size_t index = line->newest;

    for (; index > line->edited && *line_byte(line, index - 1) != '\t'; index--)
        column += shown_width(line, *line_byte(line, index - 1));
    if (index == line->edited)
        column += line->edit_column;
    return TAB_WIDTH - column % TAB_WIDTH;
}

/* The character lay from `newest` to `end`. */
static void show_erasure(struct line *line, size_t end, enum erase_extent extent, u8 key)
{
    u8 first = *line_byte(line, line->newest);

    if (line_local(line, ECHOPRT)) {
        show_text(line, line->erasing ? "" : "\\");
        line->erasing = true;
        for (size_t index = line->newest; index < end; index++)
            show_byte(line, *line_byte(line, index));
    } else if (extent == ERASE_CHARACTER && !line_local(line, ECHOE)) {
        show_byte(line, key);
    } else if (first == '\t') {
        for (unsigned width = tab_width(line); width; width--)
            show_text(line, "\b");
    } else {
        for (unsigned width = shown_width(line, first); width; width--)
            show_text(line, "\b \b");
    }
}

static bool is_word_byte(u8 byte)
{
    u8 lower = byte | ('a' - 'A');

    return (lower >= 'a' && lower <= 'z') || (byte >= '0' && byte <= '9') || byte == '_' ||
           byte > INT8_MAX;
}

static void erase_characters(struct line *line, enum erase_extent extent, u8 key)
{
    bool in_word = false;

    do {
        size_t end = line->newest;
        size_t start = end - 1;

        while (start > line->edited && line_continues_character(line, *line_byte(line, start)))
            start--;
        u8 first = *line_byte(line, start);

        if (line_continues_character(line, first) || (in_word && !is_word_byte(first)))
            return;
        in_word = extent == ERASE_WORD && is_word_byte(first);
        line->newest = start;
        if (line_local(line, ECHO))
            show_erasure(line, end, extent, key);
    } while (extent != ERASE_CHARACTER && line->newest > line->edited);
}

void line_erase(struct line *line, enum erase_extent extent, u8 key)
{
    const u32 visual_kill = ECHOK | ECHOKE | ECHOE;

    if (line->newest == line->edited)
        return;
    if (extent == ERASE_LINE && (line->tty.modes.c_lflag & visual_kill) != visual_kill) {
        line->newest = line->edited;
        line_echo(line, key);
        line_echo_text(line, line_local(line, ECHOK) ? "\n" : "");
        return;
    }
    erase_characters(line, extent, key);
    if (line->newest == line->edited)
        line_echo_text(line, "");
}
