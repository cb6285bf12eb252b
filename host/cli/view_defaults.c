/* What every guest sees: the host's programs and libraries, and an /etc with no secrets. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/cli/view.h"
#include "host/util.h"

#define NOBODY 65534

static const char *const system_paths[] = {
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32",
};

/* Public data that the programs in /usr rely on. */
static const char *const etc_paths[] = {
    "/etc/alternatives",  "/etc/ld.so.cache",     "/etc/os-release", "/etc/mime.types",
    "/etc/protocols",     "/etc/services",        "/etc/ssl/certs",  "/etc/pki/ca-trust",
    "/etc/pki/tls/certs", "/etc/ssl/openssl.cnf",
};

/* These describe the host's network, so only a guest that is on it gets them. */
static const char *const network_paths[] = {"/etc/hosts", "/etc/resolv.conf", "/etc/gai.conf"};

/* Whether the caller has put something at or above this path. */
static bool is_taken(const struct config *config, const char *path)
{
    const struct config_mount *mount = config_mount_at(config, path);

    return mount && mount->kind == HC_MOUNT_SHARE;
}

static void add_host_path(struct config *config, const char *path, bool keep_link)
{
    struct config_mount mount = {HC_MOUNT_SHARE, path, path, .read_only = true};
    char target[PATH_MAX] = "";
    struct stat status;

    if (is_taken(config, path))
        return;
    if (keep_link && readlink(path, target, sizeof(target) - 1) > 0)
        mount = (struct config_mount){HC_MOUNT_SYMLINK, path, .source = format_text("%s", target)};
    else if (stat(path, &status) < 0 || !(S_ISDIR(status.st_mode) || S_ISREG(status.st_mode)))
        return;
    view_add(config, mount);
}

static bool leads_into_usr(const char *link)
{
    char target[PATH_MAX] = "";

    return readlink(link, target, sizeof(target) - 1) > 0 &&
           strncmp(target + (strncmp(target, "../", 3) ? 0 : 2), "/usr/", strlen("/usr/")) == 0;
}

static void add_text(struct config *config, const char *path, const char *text)
{
    if (!is_taken(config, path))
        view_add(config, (struct config_mount){HC_MOUNT_TEXT, path, text, .mode = 0644});
}

/* Gives the name that an /etc/passwd or /etc/group has for an ID. */
static const char *name_in(const char *path, unsigned id)
{
    FILE *file = fopen(path, "re");
    char *line = NULL, *name = NULL;
    size_t size = 0;

    while (file && !name && getline(&line, &size, file) > 0) {
        char *rest = line, *candidate = strsep(&rest, ":");

        if (strsep(&rest, ":") && rest && strtoul(rest, NULL, 10) == id)
            name = format_text("%s", candidate);
    }
    free(line);
    if (file)
        fclose(file);
    return name ? name : "user";
}

static void add_accounts(struct config *config)
{
    const char *users = "root:x:0:0::/tmp:/bin/sh\nnobody:x:65534:65534::/tmp:/bin/false\n";
    const char *groups = "root:x:0:\nnogroup:x:65534:\n";
    uid_t uid = geteuid();
    gid_t gid = getegid();

    if (uid != 0 && uid != NOBODY)
        users = format_text("%s%s:x:%u:%u::/tmp:/bin/sh\n", users, name_in("/etc/passwd", uid), uid,
                            gid);
    if (gid != 0 && gid != NOBODY)
        groups = format_text("%s%s:x:%u:\n", groups, name_in("/etc/group", gid), gid);
    add_text(config, "/etc/passwd", users);
    add_text(config, "/etc/group", groups);
}

static void add_system(struct config *config)
{
    view_add(config, (struct config_mount){HC_MOUNT_TMPFS, "/", .mode = 0755});
    for (size_t i = 0; i < ARRAY_SIZE(system_paths); i++)
        add_host_path(config, system_paths[i], true);
    /* Libraries take the zone's name from the link, and without one search all of zoneinfo. */
    add_host_path(config, "/etc/localtime", leads_into_usr("/etc/localtime"));
    for (size_t i = 0; i < ARRAY_SIZE(etc_paths); i++)
        add_host_path(config, etc_paths[i], false);
    for (size_t i = 0; config->host_net && i < ARRAY_SIZE(network_paths); i++)
        add_host_path(config, network_paths[i], false);
    add_accounts(config);
    add_text(config, "/etc/hostname", format_text("%s\n", config->hostname));
    add_text(
        config, "/etc/hosts",
        format_text("127.0.0.1 localhost %s\n::1 localhost ip6-localhost\n", config->hostname));
    add_text(config, "/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n");
}

static void check_root(const char *path)
{
    struct stat status;

    if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode))
        fail("cannot make '%s' the guest's root: %s", path, strerror(ENOTDIR));
}

void view_add_defaults(struct config *config)
{
    static const struct config_mount own[] = {
        {HC_MOUNT_DEV, "/dev", .mode = 0755},
        {HC_MOUNT_PROC, "/proc", .mode = 0555},
        {HC_MOUNT_SYS, "/sys", .mode = 0555},
        {HC_MOUNT_TMPFS, "/tmp", .mode = S_ISVTX | ACCESSPERMS},
    };

    if (is_taken(config, "/"))
        check_root(config_mount_at(config, "/")->source);
    else
        add_system(config);
    for (size_t i = 0; i < ARRAY_SIZE(own); i++) {
        if (strcmp(config_mount_at(config, own[i].guest_path)->guest_path, own[i].guest_path) != 0)
            view_add(config, own[i]);
    }
}
