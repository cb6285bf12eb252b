#include "host/cli/hardening.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <zlib.h>

#include "host/util.h"

#define READ_SIZE 65536
#define UNSET_PREFIX "# CONFIG_"

#define EMBED(name, path)     \
    extern const char name[]; \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection")
EMBED(wanted_options, "host-patches/hardening.config");
EMBED(wanted_parameters, "host-patches/hardening.cmdline");

/* Gives a file's text, unpacked if need be, after a newline; or NULL. */
static char *read_text(const char *path)
{
    gzFile file = gzopen(path, "re");
    char *text = NULL;
    size_t length = 1;

    if (!file)
        return NULL;
    for (int count = 1; count > 0; length += count > 0 ? (size_t)count : 0) {
        text = resize(text, length + READ_SIZE + 1, 1);
        count = gzread(file, text + length, READ_SIZE);
    }
    gzclose(file);
    text[0] = '\n';
    text[length] = '\0';
    return text;
}

static bool holds(const char *lines, const char *setting)
{
    bool unset = strncmp(setting, UNSET_PREFIX, strlen(UNSET_PREFIX)) == 0;
    const char *name = setting + strlen("# ");
    char *line = unset ? format_text("\n%.*s=", (int)strcspn(name, " "), name)
                       : format_text("\n%s\n", setting);
    bool found = strstr(lines, line);

    free(line);
    return found != unset;
}

static void compare(const char *title, const char *wanted, const char *lines)
{
    char *copy = format_text("%s", wanted);
    const char *reason = "";
    int total = 0, held = 0;

    printf("%s\n", title);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        if (line[0] == '#' && strncmp(line, UNSET_PREFIX, strlen(UNSET_PREFIX)) != 0) {
            reason = line + 1;
        } else if (line[0]) {
            total++;
            if (holds(lines, line))
                held++;
            else
                printf("  wanted: %s\n   %s\n", line, reason);
        }
    }
    printf("  %d of %d are as recommended\n", held, total);
    free(copy);
}

void hardening_print(void)
{
    char *options = read_text("/proc/config.gz");
    char *parameters = read_text("/proc/cmdline");
    struct utsname host;

    uname(&host);
    char *installed = format_text("/boot/config-%s", host.release);

    options = options ? options : read_text(installed);
    if (options)
        compare("Hardening: kernel options", wanted_options, options);
    else
        printf("Hardening: kernel options\n  unknown without /proc/config.gz or %s\n", installed);
    for (char *space = parameters; space && (space = strchr(space, ' '));)
        *space = '\n';
    compare("Hardening: boot parameters", wanted_parameters, parameters ? parameters : "");
    free(installed);
    free(options);
    free(parameters);
}
