#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/oci/mounts.h"
#include "host/oci/system.h"
#include "host/util.h"

#define UNIT_SHIFT 10
#define PERCENT 100

enum effect {
    READ_ONLY,
    WRITABLE,
    NO_EXEC,
    EXEC,
    BIND,
    RECURSIVE_BIND,
    /* No guest mount has set-user-ID files, devices of the host, or mounts to propagate. */
    NO_EFFECT,
    EFFECT_COUNT,
};

// clang-format off
static const char *const *const options_by_effect[EFFECT_COUNT] = {
    [READ_ONLY] = (const char *const[]){"ro", "rro", NULL},
    [WRITABLE] = (const char *const[]){"rw", "rrw", NULL},
    [NO_EXEC] = (const char *const[]){"noexec", "rnoexec", NULL},
    [EXEC] = (const char *const[]){"exec", "rexec", NULL},
    [BIND] = (const char *const[]){"bind", NULL},
    [RECURSIVE_BIND] = (const char *const[]){"rbind", NULL},
    [NO_EFFECT] = (const char *const[]){
        "async", "atime", "defaults", "dev", "diratime", "lazytime", "noatime", "nodev",
        "nodiratime", "nolazytime", "norelatime", "nostrictatime", "nosuid", "noswap", "private",
        "rdev", "relatime", "rnodev", "rnosuid", "rprivate", "rshared", "rslave", "rsuid",
        "runbindable", "shared", "slave", "strictatime", "suid", "tmpcopyup", "unbindable", NULL},
};
// clang-format on

struct json_object *mount_option_names(void)
{
    struct json_object *names = NULL;

    for (int effect = 0; effect < EFFECT_COUNT; effect++)
        names = list_append(names, options_by_effect[effect]);
    return names;
}

static uint32_t parse_id_or_mode(struct field option, const char *text, int base, uint32_t most)
{
    char *end;
    uint64_t value = strtoull(text, &end, base);

    if (!isdigit((unsigned char)*text) || *end || value > most)
        field_fail(option, "is '%s', whose number is not valid", field_text(option));
    return (uint32_t)value;
}

/* As tmpfs reads it. */
static uint64_t parse_size(struct field option, const char *text)
{
    static const char units[] = "kmgt";
    char *end;
    uint64_t count = strtoull(text, &end, 10), unit = 1, size;
    const char *letter = *end ? strchr(units, tolower((unsigned char)*end)) : NULL;

    if (letter)
        unit <<= UNIT_SHIFT * (letter - units + 1);
    else if (*end == '%')
        unit = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize() / PERCENT;
    if (!isdigit((unsigned char)*text) || end[unit > 1] ||
        __builtin_mul_overflow(count, unit, &size))
        field_fail(option, "is '%s', whose size is not valid", field_text(option));
    return size;
}

static const char *value_of(const char *option, const char *prefix)
{
    return strncmp(option, prefix, strlen(prefix)) == 0 ? option + strlen(prefix) : NULL;
}

static void apply_value(struct config_mount *mount, struct field option)
{
    const char *text = field_text(option), *value;

    if ((value = value_of(text, "size=")))
        mount->byte_limit = parse_size(option, value);
    else if ((value = value_of(text, "mode=")))
        mount->mode = parse_id_or_mode(option, value, 8, ALLPERMS);
    else if ((value = value_of(text, "uid=")))
        mount->uid = parse_id_or_mode(option, value, 10, UINT32_MAX);
    else if ((value = value_of(text, "gid=")))
        mount->gid = parse_id_or_mode(option, value, 10, UINT32_MAX);
    else
        field_fail(option, "is '%s', which picket does not support", text);
}

enum bind_depth mount_read_options(struct config_mount *mount, struct field options)
{
    enum bind_depth depth = BIND_NONE;

    FOR_EACH_ELEMENT(option, options) {
        enum effect effect = 0;

        while (effect < EFFECT_COUNT &&
               list_find(options_by_effect[effect], field_text(option)) < 0)
            effect++;
        if (effect == READ_ONLY || effect == WRITABLE)
            mount->read_only = effect == READ_ONLY;
        else if (effect == NO_EXEC)
            mount->flags |= HC_MOUNT_NO_EXEC;
        else if (effect == EXEC)
            mount->flags &= ~HC_MOUNT_NO_EXEC;
        else if (effect == RECURSIVE_BIND)
            depth = BIND_RECURSIVE;
        else if (effect == BIND)
            depth = depth ?: BIND_TOP;
        else if (effect == EFFECT_COUNT)
            apply_value(mount, option);
    }
    return depth;
}
