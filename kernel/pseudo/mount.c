/* Mounting /proc and /sys, and filling /dev. */
#include "hypercall/abi.h"
#include "kernel/ipc/mqueue.h"
#include "kernel/pseudo/devices.h"
#include "kernel/pseudo/tree.h"
#include "kernel/tty/terminal.h"

#include <linux/magic.h>

#define PATH_SIZE 256
/* Room for the longest name in /dev. */
#define LONGEST_NAME 16

static const char *join(char path[PATH_SIZE], const char *directory, const char *name)
{
    snprintf(path, PATH_SIZE, "%s/%s", directory, name);
    return path;
}

static int add_node(const char *directory, const char *name, struct new_node node)
{
    char path[PATH_SIZE];
    struct dentry *dentry = path_create(AT_FDCWD, join(path, directory, name), node);

    if (pointer_error(dentry))
        return (int)pointer_error(dentry);
    dentry_put(dentry);
    return 0;
}

static int add_nodes(const char *directory)
{
    static const struct {
        const char *name;
        struct new_node node;
    } others[] = {
        {"tty", {S_IFCHR | 0666, TTY_DEVICE, NULL}},
        {"console", {S_IFCHR | 0600, CONSOLE_DEVICE, NULL}},
        {"ptmx", {S_IFCHR | 0666, PTMX_DEVICE, NULL}},
        {"fd", {S_IFLNK | 0777, 0, "/proc/self/fd"}},
        {"stdin", {S_IFLNK | 0777, 0, "/proc/self/fd/0"}},
        {"stdout", {S_IFLNK | 0777, 0, "/proc/self/fd/1"}},
        {"stderr", {S_IFLNK | 0777, 0, "/proc/self/fd/2"}},
    };
    int error = 0;

    for (const struct device *device = devices; device->name && !error; device++)
        error = add_node(directory, device->name,
                         (struct new_node){S_IFCHR | 0666, device->number, NULL});
    for (size_t i = 0; i < ARRAY_SIZE(others) && !error; i++)
        error = add_node(directory, others[i].name, others[i].node);
    return error;
}

static int dev_mount(const char *directory)
{
    char path[PATH_SIZE];

    if (strlen(directory) > PATH_SIZE - LONGEST_NAME)
        return -ENAMETOOLONG;
    struct mount *mount = tmpfs_mount(directory, 0755);

    if (pointer_error(mount))
        return (int)pointer_error(mount);
    mount->has_devices = true;
    int error = add_nodes(directory);

    if (!error)
        error = devpts_mount(join(path, directory, "pts"));
    if (!error)
        error = mqueue_mount(join(path, directory, "mqueue"));
    return error ? error
                 : (int)pointer_error(tmpfs_mount(join(path, directory, "shm"), S_ISVTX | 0777));
}

int pseudo_mount(unsigned kind, const char *path)
{
    if (kind == HC_MOUNT_PROC)
        return tree_mount("proc", PROC_SUPER_MAGIC, &proc_root, path);
    if (kind == HC_MOUNT_SYS)
        return tree_mount("sysfs", SYSFS_MAGIC, &sys_root, path);
    return dev_mount(path);
}
