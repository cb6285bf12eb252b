#include "host/oci/namespaces.h"

#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <net/if.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/oci/system.h"
#include "host/util.h"

const char *const namespace_types[] = {"cgroup", "ipc",  "mount", "network",
                                       "pid",    "user", "uts",   NULL};

/* Its value is NULL if the container does not ask for the namespace. */
static struct field find(struct field spec, const char *wanted)
{
    FOR_EACH_ELEMENT(entry, field_get(spec, "linux.namespaces")) {
        if (strcmp(field_text(field_get(entry, "type")), wanted) == 0)
            return entry;
    }
    return (struct field){.name = ""};
}

static bool is_new(struct field entry)
{
    return entry.value && !*field_text_or(field_get(entry, "path"), "");
}

static void join(struct field entry, int flag)
{
    if (!entry.value || is_new(entry))
        return;
    struct field path = field_get(entry, "path");
    int fd = open(field_absolute_path(path), O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    if (fd < 0 || setns(fd, flag) < 0)
        field_fail(path, "is %s, which cannot be joined: %s", field_text(path), strerror(errno));
    close(fd);
}

static void raise_loopback(void)
{
    int fd = (int)must(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "create a socket");

    must(ioctl(fd, SIOCSIFFLAGS, &(struct ifreq){.ifr_name = "lo", .ifr_flags = IFF_UP}),
         "bring the loopback interface up");
    close(fd);
}

/* The container's root is no root of /dev/kvm, and gets in by the device's group. */
static void keep_only_kvm_group(void)
{
    struct stat status = {0};

    stat("/dev/kvm", &status);
    must(setgroups(status.st_gid != 0, &status.st_gid), "drop groups");
}

static void enter_user_namespace(struct field entry)
{
    if (entry.value && is_machine_root())
        keep_only_kvm_group();
    join(entry, CLONE_NEWUSER);
    if (is_new(entry) && unshare(CLONE_NEWUSER) < 0)
        field_fail(entry, "cannot be made: %s", strerror(errno));
}

/* An ordinary user may make none, and loses nothing: only other containers would join them. */
static bool make(struct field entry, int flag)
{
    if (!is_new(entry))
        return false;
    if (unshare(flag) == 0)
        return true;
    if (errno != EPERM)
        field_fail(entry, "cannot be made: %s", strerror(errno));
    return false;
}

static const char *choose_hostname(struct field field)
{
    static char inherited[HOST_NAME_MAX + 1];
    const char *name = field_text_or(field, "");

    if (strlen(name) > HOST_NAME_MAX)
        field_fail(field, "is longer than %d bytes", HOST_NAME_MAX);
    must(gethostname(inherited, sizeof(inherited)), "read the host name");
    return *name ? name : inherited;
}

void namespaces_enter(struct config *config, struct field spec)
{
    FOR_EACH_ELEMENT(entry, field_get(spec, "linux.namespaces")) {
        struct field type = field_get(entry, "type");

        if (list_find(namespace_types, field_text(type)) < 0 &&
            strcmp(field_text(type), "time") != 0)
            field_fail(type, "is '%s', which is no namespace", field_text(type));
        if (find(spec, field_text(type)).value != entry.value)
            field_fail(type, "names %s a second time", field_text(type));
    }
    struct field network = find(spec, "network"), uts = find(spec, "uts");

    join(network, CLONE_NEWNET);
    join(uts, CLONE_NEWUTS);
    enter_user_namespace(find(spec, "user"));
    config->hostname = choose_hostname(field_get(spec, "hostname"));
    if (make(uts, CLONE_NEWUTS))
        must(sethostname(config->hostname, strlen(config->hostname)), "set the host name");
    make(find(spec, "ipc"), CLONE_NEWIPC);
    if (make(network, CLONE_NEWNET))
        raise_loopback();
    else if (is_new(network))
        return;
    config->host_net = true;
}

static void write_mappings(struct field list, const char *file)
{
    const char *text = "";

    FOR_EACH_ELEMENT(range, list)
        text = format_text("%s%u %u %u\n", text,
                           (uint32_t)field_number(field_get(range, "containerID"), UINT32_MAX),
                           (uint32_t)field_number(field_get(range, "hostID"), UINT32_MAX),
                           (uint32_t)field_number(field_get(range, "size"), UINT32_MAX));
    if (!*text)
        field_fail(list, "is missing, and a new user namespace needs it");
    if (file_store(file, text) < 0)
        field_fail(list, "cannot be applied: %s", strerror(errno));
}

void namespaces_map_ids(struct field spec, pid_t pid)
{
    struct field users = field_get(spec, "linux.uidMappings"),
                 groups = field_get(spec, "linux.gidMappings");
    struct field entry = find(spec, "user");

    if (!entry.value && (field_is_set(users) || field_is_set(groups)))
        field_fail(field_is_set(users) ? users : groups, "needs a user namespace");
    if (!is_new(entry))
        return;
    if (geteuid() != 0)
        must(file_store(format_text("/proc/%d/setgroups", pid), "deny"), "give up setgroups");
    write_mappings(users, format_text("/proc/%d/uid_map", pid));
    write_mappings(groups, format_text("/proc/%d/gid_map", pid));
}

/* The guest's sockets are the host's, so the settings of their network namespace hold for it. */
static void apply_sysctl(const char *key, struct field value, void *has_own_network)
{
    char *path = format_text("/proc/sys/%s", key);

    if (strncmp(key, "net.", strlen("net.")) != 0 || strchr(key, '/'))
        field_fail(value, "is not supported by picket, which sets only those under net");
    if (!*(bool *)has_own_network)
        field_fail(value, "needs a network namespace");
    for (char *dot = path; (dot = strchr(dot, '.'));)
        *dot = '/';
    if (file_store(path, field_text(value)) < 0)
        field_fail(value, "cannot be set: %s", strerror(errno));
}

void namespaces_settle(const struct config *config, struct field spec)
{
    bool has_own_network = config->host_net && find(spec, "network").value;

    /* A namespace with no root is a user's own, with just that user in it. */
    if (find(spec, "user").value) {
        if ((setresgid(0, 0, 0) < 0 || setresuid(0, 0, 0) < 0) && errno != EINVAL)
            fail("cannot become root of the user namespace: %s", strerror(errno));
        /* A change of user takes /proc/self/fd away, which the broker needs. */
        prctl(PR_SET_DUMPABLE, 1);
    }
    field_visit(field_get(spec, "linux.sysctl"), apply_sysctl, &has_own_network);
}
