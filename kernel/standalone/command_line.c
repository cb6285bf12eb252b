/* Words before "--" are settings, variables or arguments; all after it are arguments. */
#include "kernel/standalone/command_line.h"

#include <string.h>

#define SPACES " \t\r\n"
#define TEXT_OF(number) #number
#define DECIMAL(macro) TEXT_OF(macro)

static const char *const default_environment[] = {
    "HOME=/",
    "TERM=linux",
    "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
};

/* People and boot loaders pass these to Linux by habit, and Linux keeps them from the program. */
static const char *const ignored_names[] = {
    "console", "debug", "earlycon", "earlyprintk", "initrd", "loglevel", "nokaslr",
    "panic",   "quiet", "reboot",   "ro",          "root",   "rw",
};

static void list_append(struct word_list *list, const char *word)
{
    size_t size = strlen(word) + 1;

    memcpy(list->text + list->size, word, size);
    list->size += size;
    list->count++;
}

static bool has_name(const char *word, const char *name)
{
    size_t length = strcspn(word, "=");

    return length == strcspn(name, "=") && !memcmp(word, name, length);
}

static void set_variable(struct word_list *list, const char *variable)
{
    for (char *old = list->text; old < list->text + list->size; old += strlen(old) + 1) {
        if (has_name(old, variable)) {
            size_t size = strlen(old) + 1;

            list->size -= size;
            list->count--;
            memmove(old, old + size, list->text + list->size - old);
            break;
        }
    }
    list_append(list, variable);
}

static bool is_ignored(const char *word)
{
    for (size_t i = 0; i < sizeof ignored_names / sizeof *ignored_names; i++)
        if (has_name(word, ignored_names[i]))
            return true;
    /* To Linux, a name with a dot is a module's parameter. */
    return word[strcspn(word, ".=")] == '.';
}

static void take_setting(struct command_line *line, const char *word)
{
    const char *equals = strchr(word, '=');

    if (equals && (has_name(word, "init") || has_name(word, "rdinit")))
        memcpy(line->program, equals + 1, strlen(equals));
    else if (is_ignored(word))
        return;
    else if (equals)
        set_variable(&line->environment, word);
    else
        list_append(&line->arguments, word);
}

/* Copies one word, and gives what follows it, or NULL. The escapes are those that GRUB writes. */
static const char *read_word(const char *text, char *word)
{
    bool quoted = false;

    for (; *text && (quoted || !strchr(SPACES, *text)); text++) {
        if (*text == '\\' && text[1] && strchr("\"'\\", text[1]))
            *word++ = *++text;
        else if (*text == '"')
            quoted = !quoted;
        else
            *word++ = *text;
    }
    *word = '\0';
    return quoted ? NULL : text;
}

const char *command_line_parse(struct command_line *line, const char *text)
{
    char word[COMMAND_LINE_MAX_LENGTH + 1];
    bool only_arguments = false;

    if (strlen(text) > COMMAND_LINE_MAX_LENGTH)
        return "is longer than " DECIMAL(COMMAND_LINE_MAX_LENGTH) " bytes";
    memset(line, 0, sizeof *line);
    for (size_t i = 0; i < sizeof default_environment / sizeof *default_environment; i++)
        list_append(&line->environment, default_environment[i]);
    while (*(text += strspn(text, SPACES))) {
        text = read_word(text, word);
        if (!text)
            return "has a quotation mark that is never closed";
        if (only_arguments)
            list_append(&line->arguments, word);
        else if (!strcmp(word, "--"))
            only_arguments = true;
        else
            take_setting(line, word);
    }
    return NULL;
}
