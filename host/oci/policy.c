#include "host/oci/policy.h"

#include <fnmatch.h>
#include <string.h>

#include "host/oci/system.h"
#include "host/util.h"

static void refuse_any(struct field object, const char *const *paths)
{
    for (; *paths; paths++) {
        if (field_is_set(field_get(object, *paths)))
            field_fail(field_get(object, *paths), "is not supported by picket");
    }
}

/* The engines' own profiles guard the host's /proc, /sys and mounts, which a guest cannot reach. */
static void check_apparmor(struct field profile)
{
    static const char *const stock[] = {
        "",
        "unconfined",
        "containers-default-*",
        "cri-containerd.apparmor.d",
        "crio-default*",
        "docker-default",
        "nerdctl-default",
    };
    const char *name = field_text_or(profile, "");

    for (size_t i = 0; i < ARRAY_SIZE(stock); i++) {
        if (fnmatch(stock[i], name, 0) == 0)
            return;
    }
    field_fail(profile, "is %s, which picket cannot enforce in its guest", name);
}

void policy_check_process(struct field process)
{
    static const char *const unsupported[] = {"selinuxLabel", "scheduler", "ioPriority",
                                              "execCPUAffinity", NULL};

    refuse_any(process, unsupported);
    check_apparmor(field_get(process, "apparmorProfile"));
}

static void refuse_limit(struct field limit)
{
    if (field_limit(limit))
        field_fail(limit, "is not supported by picket");
}

static void check_device(struct field path)
{
    static const char *const own[] = {"/dev/null",   "/dev/zero",    "/dev/full",
                                      "/dev/random", "/dev/urandom", "/dev/tty",
                                      "/dev/ptmx",   "/dev/console", NULL};

    if (list_find(own, field_text(path)) < 0)
        field_fail(path, "is %s, but picket passes no device to its guest", field_text(path));
}

void policy_check(struct field spec)
{
    static const char *const unsupported[] = {
        "domainname",
        "hooks.startContainer",
        "linux.intelRdt",
        "linux.memoryPolicy",
        "linux.netDevices",
        "linux.timeOffsets",
        "linux.resources.blockIO",
        "linux.resources.cpu.idle",
        "linux.resources.cpu.realtimeRuntime",
        "linux.resources.network",
        NULL,
    };
    struct field version = field_get(spec, "ociVersion");
    struct field personality = field_get(spec, "linux.personality.domain");

    if (strncmp(field_text(version), "1.", strlen("1.")) != 0)
        field_fail(version, "is '%s', but picket knows only version 1", field_text(version));
    if (strcmp(field_text_or(personality, "LINUX"), "LINUX") != 0)
        field_fail(personality, "must be LINUX: picket runs only 64-bit programs");
    refuse_any(spec, unsupported);
    refuse_limit(field_get(spec, "linux.resources.memory.kernel"));
    refuse_limit(field_get(spec, "linux.resources.memory.kernelTCP"));
    FOR_EACH_ELEMENT(device, field_get(spec, "linux.devices"))
        check_device(field_get(device, "path"));
    policy_check_seccomp(field_get(spec, "linux.seccomp"));
}
