#include "host/oci/container.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/oci/cgroup.h"
#include "host/oci/system.h"
#include "host/util.h"

#define RECORD_NAME "state.json"
#define START_TIME_COLUMN 22 /* In /proc/PID/stat, where the name is column 2. */

static const char *const status_names[] = {"creating", "created", "running",
                                           "paused",   "stopped", NULL};

bool container_id_is_valid(const char *id)
{
    for (const char *letter = id; *letter; letter++) {
        if (!isalnum((unsigned char)*letter) && !strchr("_+-.", *letter))
            return false;
    }
    return *id && *id != '.' && strlen(id) <= NAME_MAX;
}

static struct container name_container(const char *root, const char *id)
{
    if (!container_id_is_valid(id))
        fail("'%s' is no container ID: use up to %d letters, digits and _+-., with no dot first",
             id, NAME_MAX);
    return (struct container){
        .id = id, .directory = format_text("%s/%s", root, id), .pidfd = -1, .lock_fd = -1};
}

static void lock(struct container *container)
{
    container->lock_fd = open(container->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (container->lock_fd >= 0)
        must(flock(container->lock_fd, LOCK_EX), "lock the container");
}

void container_unlock(struct container *container)
{
    flock(container->lock_fd, LOCK_UN);
    close(container->lock_fd);
    container->lock_fd = -1;
}

struct container container_reserve(const char *root, const char *id)
{
    struct container container = name_container(root, id);

    if (make_directories(root, S_IRWXU) < 0)
        fail("cannot make %s: %s; --root names another place", root, strerror(errno));
    if (mkdir(container.directory, S_IRWXU) < 0) {
        if (errno == EEXIST)
            fail("container %s already exists", id);
        fail("cannot make %s: %s", container.directory, strerror(errno));
    }
    lock(&container);
    container.created = time_now();
    container.cgroup = json_object_new_object();
    return container;
}

/* With this, a process ID names one process for good. It is "" if there is none. */
static const char *identity_of(pid_t pid)
{
    char *rest = strrchr(file_first_line(format_text("/proc/%d/stat", pid)), ')');
    const char *start_time = NULL;

    for (int column = 2; column <= START_TIME_COLUMN; column++)
        start_time = strsep(&rest, " ");
    return start_time ? format_text("%s %s", file_first_line("/proc/sys/kernel/random/boot_id"),
                                    start_time)
                      : "";
}

static void find_process(struct container *container, const char *identity)
{
    container->pidfd = pidfd_open(container->pid, 0);
    if (container->pidfd >= 0 && strcmp(identity_of(container->pid), identity) == 0 &&
        !process_wait_for_end(container->pidfd, 0))
        return;
    close(container->pidfd);
    container->pidfd = -1;
    container->status = STATUS_STOPPED;
}

bool container_find(struct container *container, const char *root, const char *id, bool locking)
{
    *container = name_container(root, id);
    const char *path = format_text("%s/" RECORD_NAME, container->directory);

    if (locking)
        lock(container);
    if (access(path, F_OK) < 0 && (errno == ENOENT || errno == ENOTDIR))
        return false;
    struct field record = field_load(path);

    container->bundle = field_text(field_get(record, "bundle"));
    container->root = field_text(field_get(record, "root"));
    container->created = field_text(field_get(record, "created"));
    container->spec = (struct field){field_get(record, "spec").value, "config.json", ""};
    container->cgroup = field_get(record, "cgroup").value;
    container->status = field_number(field_get(record, "status"), STATUS_STOPPED);
    container->pid = (pid_t)field_number(field_get(record, "pid"), INT_MAX);
    find_process(container, field_text(field_get(record, "identity")));
    return true;
}

struct container container_open(const char *root, const char *id, bool locking)
{
    struct container container;

    if (!container_find(&container, root, id, locking))
        fail("container %s does not exist", id);
    return container;
}

const char *container_status_name(const struct container *container)
{
    return status_names[container->status];
}

void container_expect(const struct container *container, enum status status)
{
    /* containerd looks for these words. */
    if (container->status == STATUS_STOPPED)
        fail("container not running: %s has stopped", container->id);
    if (container->status != status)
        fail("container %s is %s, not %s", container->id, container_status_name(container),
             status_names[status]);
}

void container_save(const struct container *container)
{
    struct json_object *record = json_object_new_object();

    object_add_text(record, "bundle", container->bundle);
    object_add_text(record, "root", container->root);
    object_add_text(record, "created", container->created);
    object_add_text(record, "identity", identity_of(container->pid));
    json_object_object_add(record, "pid", json_object_new_int(container->pid));
    json_object_object_add(record, "status", json_object_new_int(container->status));
    json_object_object_add(record, "cgroup", json_object_get(container->cgroup));
    json_object_object_add(record, "spec", json_object_get(container->spec.value));
    file_replace(format_text("%s/" RECORD_NAME, container->directory),
                 json_object_to_json_string(record));
    json_object_put(record);
}

struct json_object *container_state(const struct container *container)
{
    struct json_object *state = json_object_new_object();
    struct field annotations = field_get(container->spec, "annotations");

    object_add_text(state, "ociVersion", OCI_VERSION);
    object_add_text(state, "id", container->id);
    object_add_text(state, "status", container_status_name(container));
    json_object_object_add(
        state, "pid",
        json_object_new_int(container->status == STATUS_STOPPED ? 0 : container->pid));
    object_add_text(state, "bundle", container->bundle);
    object_add_text(state, "rootfs", container->root);
    object_add_text(state, "created", container->created);
    if (annotations.value)
        json_object_object_add(state, "annotations", json_object_get(annotations.value));
    return state;
}

int container_try_connect(const struct container *container)
{
    return socket_connect(format_text("%s/" CONTROL_NAME, container->directory));
}

int container_connect(const struct container *container)
{
    int fd = container_try_connect(container);

    if (fd < 0)
        fail("container not running: cannot reach %s: %s", container->id, strerror(errno));
    return fd;
}

void container_kill(struct container *container)
{
    if (container->pidfd >= 0) {
        if (pidfd_send_signal(container->pidfd, SIGKILL, NULL, 0) < 0 && errno != ESRCH)
            fail("cannot kill container %s: %s", container->id, strerror(errno));
        /* In version 1, a frozen process does not die. */
        if (container->status == STATUS_PAUSED)
            cgroup_freeze(container->cgroup, false);
        process_wait_for_end(container->pidfd, -1);
    }
    container->status = STATUS_STOPPED;
}

void container_remove(const struct container *container)
{
    DIR *directory = opendir(container->directory);

    if (container->cgroup)
        cgroup_remove(container->cgroup);
    if (!directory)
        return;
    /* Only our own names go, in case --root is a directory with other uses. */
    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (strcmp(entry->d_name, CONTROL_NAME) == 0 ||
            strstr(entry->d_name, RECORD_NAME) == entry->d_name)
            unlinkat(dirfd(directory), entry->d_name, 0);
    }
    closedir(directory);
    if (rmdir(container->directory) < 0 && errno != ENOENT)
        report("cannot remove %s: %s", container->directory, strerror(errno));
}
