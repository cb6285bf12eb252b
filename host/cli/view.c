/* The caller's shares, and how host paths map to the guest's. */
#include "host/cli/view.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/path.h"
#include "host/util.h"

/* Paths by which the caller named something that the guest has at another path. */
static struct config_mount *aliases;
static size_t alias_count;

static const char *current_directory(void)
{
    static const char *directory;

    if (!directory)
        directory = getcwd(NULL, 0);
    return directory ? directory : "/";
}

void view_add(struct config *config, struct config_mount mount)
{
    size_t i = 0;

    while (i < config->mount_count && strcmp(config->mounts[i].guest_path, mount.guest_path) != 0)
        i++;
    if (i == config->mount_count)
        config->mounts = resize(config->mounts, ++config->mount_count, sizeof(mount));
    config->mounts[i] = mount;
}

static void add_alias(const char *alias, const char *target)
{
    aliases = resize(aliases, alias_count + 1, sizeof(*aliases));
    aliases[alias_count++] =
        (struct config_mount){.kind = HC_MOUNT_SYMLINK, .guest_path = alias, .source = target};
}

void view_share(struct config *config, const char *host_path, const char *guest_path,
                bool read_only)
{
    char *real = realpath(host_path, NULL);

    if (!real)
        fail("cannot share '%s': %s", host_path, strerror(errno));
    if (!guest_path)
        add_alias(path_resolve(current_directory(), host_path), real);
    view_add(config, (struct config_mount){
                         .kind = HC_MOUNT_SHARE,
                         .guest_path = guest_path ? path_resolve("/", guest_path) : real,
                         .source = real,
                         .read_only = read_only,
                     });
}

void view_share_option(struct config *config, const char *text, bool read_only)
{
    const char *colon = strrchr(text, ':');

    /* A name may hold colons, so a path that exists is taken whole. */
    if (!colon || access(text, F_OK) == 0) {
        view_share(config, text, NULL, read_only);
        return;
    }
    while (colon > text && strncmp(colon, ":/", 2) != 0)
        colon--;
    if (colon == text)
        fail("cannot share '%s': it is neither a path that exists nor HOST:/GUEST", text);
    char *host_path = format_text("%.*s", (int)(colon - text), text);

    view_share(config, host_path, colon + 1, read_only);
    free(host_path);
}

/* Gives the path at which the guest sees a real path of the host, or NULL. */
static char *find_in_guest(const struct config *config, const char *real)
{
    const struct config_mount *best = NULL;
    char *found = NULL;

    for (size_t i = 0; i < config->mount_count; i++) {
        const struct config_mount *mount = &config->mounts[i];
        const char *rest = mount->kind == HC_MOUNT_SHARE ? path_inside(mount->source, real) : NULL;

        if (!rest || (best && path_inside(mount->source, best->source)))
            continue;
        char *path = path_resolve(mount->guest_path, rest);

        if (config_mount_at(config, path) != mount) {
            free(path);
            continue;
        }
        free(found);
        found = path;
        best = mount;
    }
    return found;
}

const char *view_directory(const struct config *config, const char *wanted)
{
    const char *directory = find_in_guest(config, current_directory()) ?: "/";

    return wanted ? path_resolve(directory, wanted) : directory;
}

/* Whether the guest has something other than the host's own file at this path. */
static bool is_replaced(const struct config *config, const char *guest_path)
{
    const struct config_mount *mount = config_mount_at(config, guest_path);

    return mount->kind == HC_MOUNT_SHARE && strcmp(mount->guest_path, mount->source) != 0;
}

static const char *expose_program(struct config *config, const char *name, const char *real)
{
    const char *in_guest = find_in_guest(config, real);
    struct stat status;

    if (in_guest)
        return in_guest;
    if (stat(real, &status) == 0 && !S_ISREG(status.st_mode))
        fail_with(EXIT_CANNOT_EXECUTE, "cannot execute %s: %s", name,
                  S_ISDIR(status.st_mode) ? strerror(EISDIR) : "it is not a regular file");
    view_share(config, real, real, true);
    return real;
}

const char *view_program(struct config *config, const char *name)
{
    /* With a root of the caller's, or in a share that was moved, it is a path in the guest. */
    if (!strchr(name, '/') || is_replaced(config, name[0] == '/' ? name : "/"))
        return name;
    char *real = realpath(name, NULL);

    if (!real && errno != ENOENT)
        fail_with(EXIT_CANNOT_EXECUTE, "cannot execute %s: %s", name, strerror(errno));
    if (!real)
        return name;
    const char *in_guest = expose_program(config, name, real);

    if (strcmp(in_guest, real) != 0 || strstr(name, ".."))
        return in_guest;
    /* A script may act on the name of the link by which it was called. */
    const char *as_named = path_resolve(current_directory(), name);

    add_alias(as_named, real);
    return is_replaced(config, as_named) ? in_guest : as_named;
}

static bool is_free(const struct config *config, const char *guest_path)
{
    for (size_t i = 0; i < config->mount_count; i++) {
        if (path_inside(guest_path, config->mounts[i].guest_path))
            return false;
    }
    return config_mount_at(config, guest_path)->kind == HC_MOUNT_TMPFS;
}

/* A share at /lib/x belongs at /usr/lib/x where /lib is a link. */
static void follow_link(const struct config *config, struct config_mount *mount)
{
    for (size_t i = 0; i < config->mount_count; i++) {
        const struct config_mount *link = &config->mounts[i];
        const char *rest = path_inside(link->guest_path, mount->guest_path);

        if (link->kind == HC_MOUNT_SYMLINK && rest && *rest) {
            char *target = path_resolve("/", link->source);

            mount->guest_path = path_resolve(target, rest);
            free(target);
        }
    }
}

void view_finish(struct config *config)
{
    for (size_t i = 0; i < config->mount_count; i++)
        follow_link(config, &config->mounts[i]);
    for (size_t i = 0; i < alias_count; i++) {
        if (is_free(config, aliases[i].guest_path))
            view_add(config, aliases[i]);
    }
    config_sort_mounts(config);
}
