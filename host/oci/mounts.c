#include "host/oci/mounts.h"

#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/path.h"
#include "host/util.h"

#define MAX_LINKS 40
#define MAX_MOUNTS 4096
#define DIRECTORY_MODE 0755

/* Gives the host's path for a guest path that holds no link, or NULL if no share has it. */
static char *host_path_of(const struct config *config, const char *path)
{
    const struct config_mount *mount = config_mount_at(config, path);

    return mount->kind == HC_MOUNT_SHARE
               ? path_resolve(mount->source, path_inside(mount->guest_path, path))
               : NULL;
}

/* Follows symbolic links as the container would see them: /var/run is often one. */
static const char *resolve_in_guest(const struct config *config, struct field field)
{
    char *rest = format_text("%s", field_text(field)), *name;
    const char *path = "/";
    int links = 0;

    if (strlen(rest) >= PATH_MAX)
        field_fail(field, "is too long for a path");
    while ((name = strsep(&rest, "/"))) {
        char *next = path_resolve(path, name), *host_path = host_path_of(config, next);
        char target[PATH_MAX] = "";

        if (!host_path || readlink(host_path, target, sizeof(target) - 1) <= 0) {
            path = next;
        } else if (++links > MAX_LINKS) {
            field_fail(field, "leads through too many symbolic links");
        } else {
            path = target[0] == '/' ? "/" : path;
            rest = format_text("%s/%s", target, rest ?: "");
        }
        free(host_path);
    }
    return path;
}

/* A mount takes the place of the one at its path and, if it `hides`, of those below. */
static void add(struct config *config, struct config_mount mount, bool hides)
{
    size_t kept = 0;

    for (size_t i = 0; i < config->mount_count; i++) {
        const char *rest = path_inside(mount.guest_path, config->mounts[i].guest_path);

        if (!rest || (*rest && !hides))
            config->mounts[kept++] = config->mounts[i];
    }
    if (kept == MAX_MOUNTS)
        fail("a container can have at most %d mounts", MAX_MOUNTS);
    config->mount_count = kept + 1;
    config->mounts = resize(config->mounts, config->mount_count, sizeof(mount));
    config->mounts[kept] = mount;
}

static void make_share(struct config_mount *mount, struct field source, const char *bundle)
{
    const char *path = field_text(source);
    struct stat status;

    if (!*path)
        field_fail(source, "is empty");
    mount->source = realpath(path[0] == '/' ? path : format_text("%s/%s", bundle, path), NULL);
    if (!mount->source || stat(mount->source, &status) < 0)
        field_fail(source, "is %s: %s", path, strerror(errno));
    if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
        field_fail(source, "is %s, but picket shares only directories and regular files", path);
    mount->kind = HC_MOUNT_SHARE;
    mount->flags |= HC_MOUNT_GIVES_OWNER | HC_MOUNT_MAKES_PARENTS;
    mount->refuses_links = true;
}

/* A share shows the mounts below it, which a bind that is not recursive has to leave out. */
static void refuse_mounts_below(struct field entry, const char *source)
{
    FILE *table = setmntent("/proc/self/mounts", "re");

    if (!table)
        fail("cannot read /proc/self/mounts: %s", strerror(errno));
    for (const struct mntent *each; (each = getmntent(table));) {
        const char *rest = path_inside(source, each->mnt_dir);

        if (rest && *rest)
            field_fail(entry, "would show the mount %s; picket needs rbind for that",
                       each->mnt_dir);
    }
    endmntent(table);
}

/* The guest's /dev comes with these, and it has no cgroups to show. */
static bool is_built_in(const char *type, const char *path)
{
    return (strcmp(type, "devpts") == 0 && strcmp(path, "/dev/pts") == 0) ||
           (strcmp(type, "mqueue") == 0 && strcmp(path, "/dev/mqueue") == 0) ||
           strcmp(type, "cgroup") == 0 || strcmp(type, "cgroup2") == 0;
}

/* Rootless engines bind the host's /sys and /dev/mqueue, since they may not mount new ones. */
static bool binds_host_kernel(struct field entry, const char *path)
{
    return strcmp(field_text_or(field_get(entry, "source"), ""), path) == 0 &&
           (path_inside("/sys", path) || strcmp(path, "/dev/mqueue") == 0 ||
            strcmp(path, "/dev/pts") == 0);
}

static void choose_file_system(struct config_mount *mount, struct field type)
{
    const char *name = field_text(type);

    if (strcmp(name, "proc") == 0)
        mount->kind = HC_MOUNT_PROC;
    else if (strcmp(name, "sysfs") == 0)
        mount->kind = HC_MOUNT_SYS;
    else if (strcmp(name, "tmpfs") == 0)
        mount->kind = strcmp(mount->guest_path, "/dev") == 0 ? HC_MOUNT_DEV : HC_MOUNT_TMPFS;
    else
        field_fail(type, "is '%s', which picket cannot mount at %s", name, mount->guest_path);
}

static bool stat_in_guest(const struct config *config, const char *path, struct stat *status)
{
    const char *host_path = host_path_of(config, path);

    return host_path && lstat(host_path, status) == 0;
}

static void read_entry(struct config *config, struct field entry, const char *bundle)
{
    struct field destination = field_get(entry, "destination");
    const char *type = field_text_or(field_get(entry, "type"), "");
    struct config_mount mount = {.guest_path = resolve_in_guest(config, destination)};
    struct stat covered;

    if (strcmp(mount.guest_path, "/") == 0)
        field_fail(destination, "must not be the root");
    if (field_is_set(field_get(entry, "uidMappings")) ||
        field_is_set(field_get(entry, "gidMappings")))
        field_fail(entry, "has uidMappings or gidMappings, which picket does not support");
    if (is_built_in(type, mount.guest_path))
        return;
    if (binds_host_kernel(entry, mount.guest_path)) {
        if (strcmp(mount.guest_path, "/sys") == 0)
            add(config, (struct config_mount){HC_MOUNT_SYS, .guest_path = "/sys"}, true);
        return;
    }
    /* As with runc, a tmpfs has the permissions of the directory that it covers. */
    mount.mode = stat_in_guest(config, mount.guest_path, &covered) ? covered.st_mode & ALLPERMS
                                                                   : S_ISVTX | ACCESSPERMS;
    enum bind_depth depth = mount_read_options(&mount, field_get(entry, "options"));

    if (depth == BIND_NONE && strcmp(type, "bind") != 0)
        choose_file_system(&mount, field_get(entry, "type"));
    else
        make_share(&mount, field_get(entry, "source"), bundle);
    if (mount.kind == HC_MOUNT_SHARE && depth != BIND_RECURSIVE)
        refuse_mounts_below(entry, mount.source);
    add(config, mount, true);
}

/* A path that does not exist is passed over, as is all in /proc and /sys: they are the guest's. */
static void make_read_only(struct config *config, const char *path)
{
    struct config_mount mount = *config_mount_at(config, path);
    struct stat status;

    if (strcmp(mount.guest_path, path) != 0) {
        if (!stat_in_guest(config, path, &status))
            return;
        mount.source = host_path_of(config, path);
        mount.guest_path = path;
    }
    mount.read_only = true;
    add(config, mount, false);
}

static void mask(struct config *config, const char *path)
{
    struct config_mount mount = {HC_MOUNT_TMPFS, path, "", .read_only = true,
                                 .mode = DIRECTORY_MODE};
    struct stat status;

    if (stat_in_guest(config, path, &status))
        mount.kind = S_ISDIR(status.st_mode) ? HC_MOUNT_TMPFS : HC_MOUNT_TEXT;
    else if (strcmp(config_mount_at(config, path)->guest_path, path) != 0)
        return;
    add(config, mount, true);
}

void mounts_read(struct config *config, struct field spec, const char *bundle)
{
    struct field root_path = field_get(spec, "root.path");
    struct config_mount root = {.guest_path = "/",
                                .read_only = field_flag(field_get(spec, "root.readonly"))};

    make_share(&root, root_path, bundle);
    if (access(format_text("%s/.", root.source), F_OK) < 0)
        field_fail(root_path, "is %s: %s", field_text(root_path), strerror(errno));
    add(config, root, true);
    /* Every container has the standard devices, whether or not it asks for a /dev. */
    add(config, (struct config_mount){HC_MOUNT_DEV, "/dev", .mode = DIRECTORY_MODE}, true);
    FOR_EACH_ELEMENT(entry, field_get(spec, "mounts"))
        read_entry(config, entry, bundle);
    FOR_EACH_ELEMENT(path, field_get(spec, "linux.readonlyPaths"))
        make_read_only(config, resolve_in_guest(config, path));
    FOR_EACH_ELEMENT(path, field_get(spec, "linux.maskedPaths"))
        mask(config, resolve_in_guest(config, path));
    config_sort_mounts(config);
    if (config->mounts[0].kind != HC_MOUNT_SHARE)
        field_fail(field_get(spec, "linux.maskedPaths"), "must not hold the root");
}

void mounts_supply_directory(const struct config *config, struct field path)
{
    char *rest = (char *)resolve_in_guest(config, path), *name;
    struct stat status;

    if (config_mount_at(config, rest) != config->mounts || stat_in_guest(config, rest, &status))
        return;
    int directory = open(config->mounts[0].source, O_PATH | O_CLOEXEC);
    mode_t mask_before = umask(0);

    for (rest++; (name = strsep(&rest, "/"));) {
        int parent = directory;

        if ((mkdirat(parent, name, DIRECTORY_MODE) < 0 && errno != EEXIST) ||
            (directory = openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)) < 0)
            field_fail(path, "is %s, which cannot be made: %s", field_text(path), strerror(errno));
        close(parent);
    }
    umask(mask_before);
    close(directory);
}
