#include "host/oci/hooks.h"

#include <limits.h>
#include <string.h>

#include "host/oci/system.h"
#include "host/util.h"

#define MS_PER_SECOND 1000

const char *const hook_kinds[] = {"prestart",  "createRuntime", "createContainer",
                                  "poststart", "poststop",      NULL};

static struct command read_hook(struct field hook)
{
    uint64_t seconds = field_number_or(field_get(hook, "timeout"), 0, INT_MAX / MS_PER_SECOND);
    const char *path = field_absolute_path(field_get(hook, "path"));
    char **arguments = field_texts(field_get(hook, "args"));

    if (!arguments[0])
        arguments[0] = (char *)path;
    return (struct command){
        .program = path,
        .arguments = arguments,
        .environment = field_texts(field_get(hook, "env")),
        .timeout_ms = seconds ? (int)seconds * MS_PER_SECOND : -1,
    };
}

void hooks_check(struct field spec)
{
    for (const char *const *kind = hook_kinds; *kind; kind++) {
        FOR_EACH_ELEMENT(hook, field_get(field_get(spec, "hooks"), *kind))
            read_hook(hook);
    }
}

void hooks_run(const struct container *container, const char *kind)
{
    FOR_EACH_ELEMENT(hook, field_get(field_get(container->spec, "hooks"), kind)) {
        struct command command = read_hook(hook);

        command.input = json_object_to_json_string(container_state(container));
        const char *problem = command_run_to_end(&command);

        if (problem && strstr(kind, "post") != kind)
            field_fail(hook, "(%s) failed: %s", command.program, problem);
        if (problem)
            report("%s (%s) failed: %s", hook.name, command.program, problem);
    }
}
