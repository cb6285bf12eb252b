#include "host/oci/cgroup.h"

#include <linux/magic.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "host/oci/system.h"
#include "host/path.h"
#include "host/util.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
#define PATIENCE_MS 10000
#define RETRY_MS 2
#define MAX_HIERARCHIES 32

struct hierarchy {
    char *controllers; /* With commas between; "" in version 2. */
    const char *mount, *current;
};

bool cgroup_is_unified(void)
{
    struct statfs status;

    return statfs(CGROUP_ROOT, &status) == 0 && status.f_type == CGROUP2_SUPER_MAGIC;
}

const char *cgroup_directory(struct json_object *directories, const char *controller)
{
    return json_object_get_string(
        json_object_object_get(directories, cgroup_is_unified() ? "" : controller));
}

static const char *mount_of(const char *controllers)
{
    if (cgroup_is_unified())
        return *controllers ? NULL : CGROUP_ROOT;
    const char *name = *controllers ? controllers : "unified";
    char *mount = format_text(CGROUP_ROOT "/%s", strchr(name, '=') ? strchr(name, '=') + 1 : name);

    return access(format_text("%s/cgroup.procs", mount), F_OK) == 0 ? mount : NULL;
}

/* Lists the hierarchies that are mounted, with the process's place in each. */
static size_t list_hierarchies(struct hierarchy list[MAX_HIERARCHIES], pid_t pid)
{
    FILE *file = fopen(format_text("/proc/%d/cgroup", pid), "re");
    size_t count = 0, size;

    for (char *line = NULL; file && count < MAX_HIERARCHIES && getline(&line, &size, file) > 0;
         line = NULL) {
        strsep(&line, ":");
        list[count].controllers = strsep(&line, ":");
        list[count].current = strsep(&line, "\n");
        list[count].mount = mount_of(list[count].controllers);
        count += list[count].mount != NULL;
    }
    if (file)
        fclose(file);
    return count;
}

/* Sleeps briefly, and gives whether it is worth trying again. */
static bool retry(int *waited_ms)
{
    poll(NULL, 0, RETRY_MS);
    *waited_ms += RETRY_MS;
    return *waited_ms < PATIENCE_MS;
}

/* systemd makes the scope some time after it has answered. */
static const char *await_scope(struct field path, const char *unit, pid_t pid)
{
    struct hierarchy list[MAX_HIERARCHIES];
    int waited_ms = 0;

    do {
        for (size_t i = list_hierarchies(list, pid); i-- > 0;) {
            if (strcmp(basename(list[i].current), unit) == 0)
                return list[i].current;
        }
    } while (retry(&waited_ms));
    field_fail(path, "names %s, which systemd has not made", unit);
}

/* Takes SLICE:PREFIX:NAME. Gives a path below the scope, where systemd leaves the limits alone. */
static const char *start_scope(struct field path, pid_t pid)
{
    char *name = format_text("%s", field_text(path));
    const char *slice = strsep(&name, ":"), *prefix = strsep(&name, ":");
    bool is_system = is_machine_root();

    if (!name)
        field_fail(path, "must be SLICE:PREFIX:NAME with --systemd-cgroup, not '%s'",
                   field_text(path));
    const char *unit = format_text("%s-%s.scope", prefix, name);
    // clang-format off
    const char *words[] = {
        "busctl", is_system ? "--system" : "--user", "--", "call", "org.freedesktop.systemd1",
        "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager", "StartTransientUnit",
        "ssa(sv)a(sa(sv))", unit, "fail", "3",
        "Slice", "s", *slice ? slice : is_system ? "system.slice" : "user.slice",
        "Delegate", "b", "true",
        "PIDs", "au", "1", format_text("%d", pid), "0", NULL,
    };
    // clang-format on
    const char *problem = command_run_to_end(
        &(struct command){words[0], (char *const *)words, environ, "", PATIENCE_MS});

    if (problem)
        field_fail(path, "needs systemd, but busctl failed: %s", problem);
    return format_text("%s/container", await_scope(path, unit, pid));
}

/* In version 1, a cpuset takes no process until it has CPUs and memory. */
static void inherit_cpuset(const char *directory)
{
    static const char *const names[] = {"cpuset.cpus", "cpuset.mems"};

    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        const char *file = format_text("%s/%s", directory, names[i]);

        if (!*file_first_line(file))
            file_store(file, file_first_line(format_text("%s/../%s", directory, names[i])));
    }
}

/* A controller that stays off is reported when a limit needs it. */
static void enable_controllers(const char *directory)
{
    char *names = file_first_line(format_text("%s/../cgroup.controllers", directory));

    for (const char *name; (name = strsep(&names, " "));)
        file_store(format_text("%s/../cgroup.subtree_control", directory),
                   format_text("+%s", name));
}

static void descend(const char *mount, const char *path, void (*visit)(const char *directory))
{
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        visit(format_text("%s%.*s", mount, (int)(end - path), path));
    }
}

static void enter_hierarchy(struct json_object *directories, struct hierarchy *hierarchy,
                            struct field field, const char *wanted, pid_t pid)
{
    /* In version 2, a cgroup that holds processes cannot share out resources: its parent can. */
    const char *start =
        cgroup_is_unified() ? path_resolve(hierarchy->current, "..") : hierarchy->current;
    const char *path = path_resolve(start, path_resolve("/", wanted) + (wanted[0] != '/'));
    const char *directory = format_text("%s%s", hierarchy->mount, path);

    if (strcmp(path_resolve("/", wanted), "/") == 0)
        field_fail(field, "must name a cgroup of the container's own");
    if (make_directories(directory, 0755) < 0 && is_machine_root())
        field_fail(field, "leads to %s, which cannot be made: %s", directory, strerror(errno));
    /* As with runc, an ordinary user does without a cgroup unless a limit needs one. */
    if (access(directory, W_OK) < 0 && !is_machine_root())
        return;
    if (strstr(hierarchy->controllers, "cpuset"))
        descend(hierarchy->mount, path, inherit_cpuset);
    for (const char *name; (name = strsep(&hierarchy->controllers, ","));)
        json_object_object_add(directories, name, json_object_new_string(directory));
    if (file_store(format_text("%s/cgroup.procs", directory), format_text("%d", pid)) < 0)
        field_fail(field, "leads to %s, which cannot be entered: %s", directory, strerror(errno));
    if (cgroup_is_unified())
        descend(hierarchy->mount, path, enable_controllers);
}

void cgroup_enter(struct json_object *directories, struct field path, pid_t pid, bool by_systemd)
{
    struct hierarchy list[MAX_HIERARCHIES];
    const char *wanted = field_text_or(path, "");

    if (!*wanted)
        return;
    if (by_systemd)
        wanted = start_scope(path, pid);
    for (size_t i = list_hierarchies(list, pid); i-- > 0;)
        enter_hierarchy(directories, &list[i], path, wanted, pid);
}

bool cgroup_freeze(struct json_object *directories, bool frozen)
{
    const char *directory = cgroup_directory(directories, "freezer");

    if (!directory)
        return false;
    if (cgroup_is_unified())
        return file_store(format_text("%s/cgroup.freeze", directory), frozen ? "1" : "0") == 0;
    return file_store(format_text("%s/freezer.state", directory), frozen ? "FROZEN" : "THAWED") ==
           0;
}

void cgroup_remove(struct json_object *directories)
{
    int waited_ms = 0;

    /* QEMU dies a moment after the broker. */
    json_object_object_foreach(directories, controller, directory) {
        (void)controller;
        while (rmdir(json_object_get_string(directory)) < 0 && errno == EBUSY && retry(&waited_ms))
            continue;
    }
}
