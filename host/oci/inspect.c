/* The commands that only print: `state`, `list` and `features`. */
#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "host/oci/commands.h"
#include "host/oci/hooks.h"
#include "host/oci/mounts.h"
#include "host/oci/namespaces.h"
#include "host/oci/process.h"
#include "host/util.h"

#define ROW_FORMAT "%-20s %-8s %-8s %-20s %s\n"

static int print_json(struct json_object *value)
{
    puts(json_object_to_json_string_ext(value, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
                                                   JSON_C_TO_STRING_NOSLASHESCAPE));
    return 0;
}

int oci_state(const struct request *request)
{
    struct container container = container_open(request->root, request->operands[0], false);

    return print_json(container_state(&container));
}

static int is_id(const struct dirent *entry)
{
    return container_id_is_valid(entry->d_name);
}

static struct json_object *list_states(const char *root)
{
    struct json_object *states = json_object_new_array();
    struct dirent **entries;
    int count = scandir(root, &entries, is_id, alphasort);

    if (count < 0 && errno != ENOENT)
        fail("cannot list %s: %s", root, strerror(errno));
    for (int i = 0; i < count; i++) {
        struct container container;

        if (!container_find(&container, root, entries[i]->d_name, false))
            continue;
        json_object_array_add(states, container_state(&container));
        close(container.pidfd);
    }
    return states;
}

static const char *column(struct field state, const char *key)
{
    return json_object_get_string(field_get(state, key).value);
}

int oci_list(const struct request *request)
{
    struct field states = {list_states(request->root), request->root, ""};

    if (request->json && !request->quiet)
        return print_json(states.value);
    if (!request->quiet)
        printf(ROW_FORMAT, "ID", "PID", "STATUS", "CREATED", "BUNDLE");
    FOR_EACH_ELEMENT(state, states) {
        if (request->quiet)
            puts(column(state, "id"));
        else
            printf(ROW_FORMAT, column(state, "id"), column(state, "pid"), column(state, "status"),
                   column(state, "created"), column(state, "bundle"));
    }
    return 0;
}

int oci_features(const struct request *request)
{
    struct json_object *features = json_tokener_parse(
        "{\"ociVersionMin\": \"1.0.0\", \"ociVersionMax\": \"" OCI_VERSION "\", \"linux\": {"
        "\"cgroup\": {\"v1\": true, \"v2\": true, \"systemd\": true, \"systemdUser\": true},"
        "\"seccomp\": {\"enabled\": false}, \"apparmor\": {\"enabled\": false},"
        "\"selinux\": {\"enabled\": false}, \"intelRdt\": {\"enabled\": false}},"
        "\"annotations\": {\"picket.version\": \"" PICKET_VERSION "\"}}");
    struct json_object *system = json_object_object_get(features, "linux");

    (void)request;
    json_object_object_add(features, "hooks", list_append(NULL, hook_kinds));
    json_object_object_add(features, "mountOptions", mount_option_names());
    json_object_object_add(system, "namespaces", list_append(NULL, namespace_types));
    json_object_object_add(system, "capabilities", list_append(NULL, capability_names));
    return print_json(features);
}
