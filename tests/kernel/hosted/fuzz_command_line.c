/* A line is refused, or its lists hold just the words that they count. */
#include "kernel/standalone/command_line.h"

#include <stdint.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void check(const struct word_list *list)
{
    size_t offset = 0;

    for (unsigned i = 0; i < list->count; i++)
        offset += strlen(list->text + offset) + 1;
    if (offset != list->size || offset > sizeof list->text)
        __builtin_trap();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    char text[2 * COMMAND_LINE_MAX_LENGTH] = "";
    struct command_line line;

    memcpy(text, bytes, size < sizeof text ? size : sizeof text - 1);
    if (!command_line_parse(&line, text)) {
        check(&line.arguments);
        check(&line.environment);
    }
    return 0;
}
