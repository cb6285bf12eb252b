#include "host/oci/process.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host/oci/policy.h"
#include "host/oci/system.h"
#include "host/util.h"

#define DEFAULT_UMASK 022
#define MAX_ID (UINT32_MAX - 1)
#define MAX_PASSWD_SIZE (4 * MIB)

// clang-format off
const char *const capability_names[] = {
    "CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_DAC_READ_SEARCH", "CAP_FOWNER", "CAP_FSETID", "CAP_KILL",
    "CAP_SETGID", "CAP_SETUID", "CAP_SETPCAP", "CAP_LINUX_IMMUTABLE", "CAP_NET_BIND_SERVICE",
    "CAP_NET_BROADCAST", "CAP_NET_ADMIN", "CAP_NET_RAW", "CAP_IPC_LOCK", "CAP_IPC_OWNER",
    "CAP_SYS_MODULE", "CAP_SYS_RAWIO", "CAP_SYS_CHROOT", "CAP_SYS_PTRACE", "CAP_SYS_PACCT",
    "CAP_SYS_ADMIN", "CAP_SYS_BOOT", "CAP_SYS_NICE", "CAP_SYS_RESOURCE", "CAP_SYS_TIME",
    "CAP_SYS_TTY_CONFIG", "CAP_MKNOD", "CAP_LEASE", "CAP_AUDIT_WRITE", "CAP_AUDIT_CONTROL",
    "CAP_SETFCAP", "CAP_MAC_OVERRIDE", "CAP_MAC_ADMIN", "CAP_SYSLOG", "CAP_WAKE_ALARM",
    "CAP_BLOCK_SUSPEND", "CAP_AUDIT_READ", "CAP_PERFMON", "CAP_BPF", "CAP_CHECKPOINT_RESTORE", NULL,
};

static const char *const limit_names[HC_LIMITS + 1] = {
    "RLIMIT_CPU", "RLIMIT_FSIZE", "RLIMIT_DATA", "RLIMIT_STACK", "RLIMIT_CORE", "RLIMIT_RSS",
    "RLIMIT_NPROC", "RLIMIT_NOFILE", "RLIMIT_MEMLOCK", "RLIMIT_AS", "RLIMIT_LOCKS",
    "RLIMIT_SIGPENDING", "RLIMIT_MSGQUEUE", "RLIMIT_NICE", "RLIMIT_RTPRIO", "RLIMIT_RTTIME",
};
// clang-format on

static uint64_t read_capability_set(struct field list)
{
    uint64_t set = 0;

    FOR_EACH_ELEMENT(name, list) {
        int number = list_find(capability_names, field_text(name));

        /* The specification asks for no failure: the process merely lacks it. */
        if (number < 0)
            report("%s: %s is %s, which picket does not know", name.file, name.name,
                   field_text(name));
        else
            set |= 1ULL << number;
    }
    return set;
}

/* Works out what is left of the five sets once the program has been executed. */
static void read_capabilities(struct hc_launch *launch, struct field sets)
{
    uint64_t permitted = read_capability_set(field_get(sets, "permitted"));

    launch->capabilities = read_capability_set(field_get(sets, "bounding"));
    if (launch->flags & HC_LAUNCH_NO_NEW_PRIVILEGES)
        launch->capabilities &= permitted;
    launch->ambient_capabilities = permitted & read_capability_set(field_get(sets, "ambient")) &
                                   read_capability_set(field_get(sets, "inheritable"));
}

static void read_user(struct hc_launch *launch, struct field user)
{
    struct field groups = field_get(user, "additionalGids");

    launch->uid = (uint32_t)field_number_or(field_get(user, "uid"), 0, MAX_ID);
    launch->gid = (uint32_t)field_number_or(field_get(user, "gid"), 0, MAX_ID);
    launch->umask = (uint32_t)field_number_or(field_get(user, "umask"), DEFAULT_UMASK, ACCESSPERMS);
    if (field_count(groups) > HC_MAX_GROUPS)
        field_fail(groups, "has more than %d groups", HC_MAX_GROUPS);
    FOR_EACH_ELEMENT(group, groups)
        launch->groups[launch->group_count++] = (uint32_t)field_number(group, MAX_ID);
}

static void read_limit(struct hc_launch *launch, struct field limit)
{
    struct field type = field_get(limit, "type");
    int resource = list_find(limit_names, field_text(type));

    if (resource < 0)
        field_fail(type, "is %s, which is no resource limit", field_text(type));
    uint64_t hard = field_number(field_get(limit, "hard"), UINT64_MAX);

    launch->limits[resource][0] = field_number(field_get(limit, "soft"), hard);
    launch->limits[resource][1] = hard;
    launch->limits_given |= 1U << resource;
}

/* The container can put anything there, so it is opened only once it is known to be a file. */
static FILE *open_passwd(const char *root)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int root_fd = open(root, O_PATH | O_CLOEXEC);
    int fd = (int)syscall(SYS_openat2, root_fd, "etc/passwd", &how, sizeof(how));
    struct stat status;
    FILE *file = NULL;

    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
        (uint64_t)status.st_size <= MAX_PASSWD_SIZE)
        file = fopen(path_of_fd(fd), "re");
    close(fd);
    close(root_fd);
    return file;
}

static char *home_setting(const char *root, uid_t uid)
{
    FILE *file = open_passwd(root);
    const struct passwd *user = NULL;

    while (file && (user = fgetpwent(file)) && user->pw_uid != uid)
        continue;
    char *setting = format_text("HOME=%s", user && user->pw_dir ? user->pw_dir : "/");

    if (file)
        fclose(file);
    return setting;
}

/* A later value of a variable takes the place of an earlier one. */
static char **read_environment(struct field list, const char *root, uid_t uid)
{
    struct json_object *by_name = json_object_new_object();
    char **settings = field_texts(list);
    size_t count = 0;

    FOR_EACH_ELEMENT(element, list) {
        const char *setting = field_text(element);
        int length = (int)strcspn(setting, "=");

        if (!length || !setting[length])
            field_fail(element, "must be NAME=VALUE, not '%s'", setting);
        json_object_object_add(by_name, format_text("%.*s", length, setting),
                               json_object_get(element.value));
    }
    json_object_object_foreach(by_name, name, value) {
        (void)name;
        settings[count++] = (char *)json_object_get_string(value);
    }
    if (!json_object_object_get(by_name, "HOME"))
        settings[count++] = home_setting(root, uid);
    settings[count] = NULL;
    return settings;
}

struct config_process process_read(struct field process, struct field container_process,
                                   const char *root)
{
    struct field arguments = field_get(process, "args");
    struct field capabilities = field_get(process, "capabilities");
    struct config_process result = {
        .program = field_text(field_at(arguments, 0)),
        .arguments = field_texts(arguments),
        .directory = field_absolute_path(field_get(process, "cwd")),
        .attributes.flags = HC_LAUNCH_SESSION,
    };
    struct hc_launch *launch = &result.attributes;

    policy_check_process(process);
    if (field_flag(field_get(process, "noNewPrivileges")))
        launch->flags |= HC_LAUNCH_NO_NEW_PRIVILEGES;
    read_user(launch, field_get(process, "user"));
    read_capabilities(launch, capabilities.value ? capabilities
                                                 : field_get(container_process, "capabilities"));
    FOR_EACH_ELEMENT(limit, field_get(container_process, "rlimits"))
        read_limit(launch, limit);
    FOR_EACH_ELEMENT(limit, field_get(process, "rlimits"))
        read_limit(launch, limit);
    result.environment = read_environment(field_get(process, "env"), root, launch->uid);
    return result;
}

void process_adjust_oom_score(struct field process, pid_t pid)
{
    struct field score = field_get(process, "oomScoreAdj");

    if (score.value && file_store(format_text("/proc/%d/oom_score_adj", pid),
                                  json_object_get_string(score.value)) < 0)
        field_fail(score, "cannot be set: %s", strerror(errno));
}
