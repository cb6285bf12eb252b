/*
 * The guest has no seccomp. The engines' stock profiles only shield the host's kernel, which the
 * VM does too, so they pass. A profile that keeps anything ordinary from the program is refused.
 */
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <string.h>

#include "host/oci/policy.h"
#include "host/oci/system.h"
#include "host/util.h"

#define ARGUMENT_COUNT 6
#define THREAD_FLAGS (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD)

/* Calls that Linux gained after these are variants of them, or are not in the guest. */
static const char all_calls[][sizeof("sched_get_priority_max")] = {
#include <system_call_names.h>
};

// clang-format off
static const char *const shielding_calls[] = {
    "_sysctl", "acct", "add_key", "adjtimex", "afs_syscall", "bpf", "chroot", "clock_adjtime",
    "clock_settime", "create_module", "delete_module", "epoll_ctl_old", "epoll_wait_old",
    "fanotify_init", "fanotify_mark", "finit_module", "get_kernel_syms", "get_mempolicy", "getpmsg",
    "init_module", "io_pgetevents", "ioperm", "iopl", "kcmp", "kexec_file_load", "kexec_load",
    "keyctl", "lookup_dcookie", "mbind", "migrate_pages", "modify_ldt", "mount", "move_pages",
    "name_to_handle_at", "nfsservctl", "open_by_handle_at", "perf_event_open", "personality",
    "pivot_root", "pkey_alloc", "pkey_free", "pkey_mprotect", "process_vm_readv",
    "process_vm_writev", "ptrace", "putpmsg", "query_module", "quotactl", "reboot", "request_key",
    "security", "set_mempolicy", "setdomainname", "sethostname", "setns", "settimeofday", "swapoff",
    "swapon", "sysfs", "syslog", "tuxcall", "umount2", "unshare", "uselib", "userfaultfd", "ustat",
    "vhangup", "vmsplice", "vserver", NULL,
};
// clang-format on

/* Stock profiles look at the arguments of these, so each ordinary use is tried by itself. */
static const struct use {
    const char *call;
    uint64_t arguments[ARGUMENT_COUNT];
} ordinary_uses[] = {
    {"clone", {SIGCHLD}},
    {"clone", {THREAD_FLAGS}},
    {"socket", {AF_UNIX, SOCK_STREAM}},
    {"socket", {AF_UNIX, SOCK_DGRAM}},
    {"socket", {AF_INET, SOCK_STREAM}},
    {"socket", {AF_INET, SOCK_DGRAM}},
    {"socket", {AF_INET6, SOCK_STREAM}},
    {"socket", {AF_INET6, SOCK_DGRAM}},
    {"socket", {AF_NETLINK, SOCK_RAW}},
};

struct rule {
    const char *const *calls;
    struct field conditions;
    bool allows;
};

struct profile {
    struct rule *rules;
    size_t rule_count;
    bool allows_by_default;
};

static bool action_allows(struct field action)
{
    return strcmp(field_text(action), "SCMP_ACT_ALLOW") == 0 ||
           strcmp(field_text(action), "SCMP_ACT_LOG") == 0;
}

static bool condition_holds(struct field condition, const struct use *use)
{
    static const char *const operators[] = {"SCMP_CMP_NE",        "SCMP_CMP_LT", "SCMP_CMP_LE",
                                            "SCMP_CMP_EQ",        "SCMP_CMP_GE", "SCMP_CMP_GT",
                                            "SCMP_CMP_MASKED_EQ", NULL};
    uint64_t actual =
        use->arguments[field_number(field_get(condition, "index"), ARGUMENT_COUNT - 1)];
    uint64_t value = field_number(field_get(condition, "value"), UINT64_MAX);
    uint64_t second = field_number_or(field_get(condition, "valueTwo"), 0, UINT64_MAX);
    const bool outcomes[] = {actual != value,           (actual < value), actual <= value,
                             actual == value,           actual >= value,  (actual > value),
                             (actual & value) == second};
    struct field name = field_get(condition, "op");
    int index = list_find(operators, field_text(name));

    if (index < 0)
        field_fail(name, "is %s, which is no comparison", field_text(name));
    return outcomes[index];
}

/* Without a `use` every argument has to pass, so a condition counts against the program. */
static bool rule_applies(const struct rule *rule, const char *call, const struct use *use)
{
    if (list_find(rule->calls, call) < 0)
        return false;
    FOR_EACH_ELEMENT(condition, rule->conditions) {
        if (use ? !condition_holds(condition, use) : rule->allows)
            return false;
    }
    return true;
}

static bool allows_use(const struct profile *profile, const char *call, const struct use *use)
{
    bool allowed = profile->allows_by_default;

    for (size_t i = 0; i < profile->rule_count; i++) {
        if (!rule_applies(&profile->rules[i], call, use))
            continue;
        if (!profile->rules[i].allows)
            return false;
        allowed = true;
    }
    return allowed;
}

static bool allows_call(const struct profile *profile, const char *call)
{
    bool tried = false;

    for (size_t i = 0; i < ARRAY_SIZE(ordinary_uses); i++) {
        if (strcmp(ordinary_uses[i].call, call) != 0)
            continue;
        if (!allows_use(profile, call, &ordinary_uses[i]))
            return false;
        tried = true;
    }
    return tried || allows_use(profile, call, NULL);
}

void policy_check_seccomp(struct field seccomp)
{
    if (!field_is_set(seccomp))
        return;
    struct field rules = field_get(seccomp, "syscalls");
    struct profile profile = {
        .rules = resize(NULL, field_count(rules), sizeof(struct rule)),
        .allows_by_default = action_allows(field_get(seccomp, "defaultAction")),
    };

    FOR_EACH_ELEMENT(rule, rules)
        profile.rules[profile.rule_count++] = (struct rule){
            .calls = (const char *const *)field_texts(field_get(rule, "names")),
            .conditions = field_get(rule, "args"),
            .allows = action_allows(field_get(rule, "action")),
        };
    for (size_t i = 0; i < ARRAY_SIZE(all_calls); i++) {
        if (list_find(shielding_calls, all_calls[i]) < 0 && !allows_call(&profile, all_calls[i]))
            field_fail(seccomp, "restricts %s, which picket cannot enforce in its guest",
                       all_calls[i]);
    }
}
