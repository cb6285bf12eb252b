#include "host/oci/resources.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "host/oci/cgroup.h"
#include "host/oci/system.h"
#include "host/util.h"

/* What the cgroup may hold beyond the guest's RAM: the broker, page tables and perhaps QEMU. */
#define MACHINE_ALLOWANCE (128 * MIB)
#define DEFAULT_PERIOD_US 100000
#define MIN_SHARES 2
#define MAX_SHARES 262144
#define MAX_WEIGHT 10000

static uint64_t period_of(struct field resources)
{
    return field_limit(field_get(resources, "cpu.period")) ?: DEFAULT_PERIOD_US;
}

void resources_size_machine(struct config *config, struct hc_launch *launch, struct field resources)
{
    struct field memory = field_get(resources, "memory.limit");
    uint64_t bytes = field_limit(memory), quota = field_limit(field_get(resources, "cpu.quota"));
    uint64_t tasks = field_limit(field_get(resources, "pids.limit"));

    if (bytes && bytes < MIN_MEMORY)
        field_fail(memory, "is less than the %llu MiB that a guest needs", MIN_MEMORY / MIB);
    if (bytes)
        config->memory = MIN(bytes, MAX_MEMORY) / HC_CHUNK * HC_CHUNK;
    if (quota)
        config->cpus = (uint32_t)MIN(config->cpus, howmany(quota, period_of(resources)));
    launch->task_limit = (uint32_t)MIN(tasks, UINT32_MAX);
}

/* A file's name starts with that of its controller. */
static void store(struct json_object *directories, struct field setting, const char *file,
                  const char *text)
{
    const char *directory =
        cgroup_directory(directories, format_text("%.*s", (int)strcspn(file, "."), file));

    if (!directory)
        field_fail(setting, "needs a cgroup: give a linux.cgroupsPath that you may write to");
    if (file_store(format_text("%s/%s", directory, file), text) < 0)
        field_fail(setting, "cannot be set in %s/%s: %s", directory, file, strerror(errno));
}

static void store_number(struct json_object *directories, struct field setting, const char *file,
                         uint64_t value)
{
    store(directories, setting, file, format_text("%" PRIu64, value));
}

static void limit_cpu_time(struct json_object *directories, struct field resources)
{
    struct field quota = field_get(resources, "cpu.quota"),
                 shares = field_get(resources, "cpu.shares");
    uint64_t period = period_of(resources);
    uint64_t share_count = MIN(MAX(field_limit(shares), MIN_SHARES), MAX_SHARES);

    if (field_limit(quota) && cgroup_is_unified()) {
        store(directories, quota, "cpu.max",
              format_text("%" PRIu64 " %" PRIu64, field_limit(quota), period));
    } else if (field_limit(quota)) {
        store_number(directories, quota, "cpu.cfs_period_us", period);
        store_number(directories, quota, "cpu.cfs_quota_us", field_limit(quota));
    }
    /* containerd gives every container shares, even one that it gives no cgroup. */
    if (!field_limit(shares) || !cgroup_directory(directories, "cpu"))
        return;
    if (cgroup_is_unified())
        store_number(directories, shares, "cpu.weight",
                     1 + (share_count - MIN_SHARES) * (MAX_WEIGHT - 1) / (MAX_SHARES - MIN_SHARES));
    else
        store_number(directories, shares, "cpu.shares", share_count);
}

static void limit_cpuset(struct json_object *directories, struct field list, const char *file)
{
    if (*field_text_or(list, ""))
        store(directories, list, file, field_text(list));
}

/* The size of guest RAM is the limit. This one is for a broker or QEMU that has been taken over. */
static void limit_memory(struct json_object *directories, struct field memory)
{
    struct field limit = field_get(memory, "limit"), reservation = field_get(memory, "reservation");
    struct field with_swap = field_get(memory, "swap");
    uint64_t bytes = field_limit(limit), total = field_limit(with_swap);
    const char *directory = cgroup_directory(directories, "memory");
    bool unified = cgroup_is_unified();
    const char *swap_file = unified ? "memory.swap.max" : "memory.memsw.limit_in_bytes";

    if (total && (!bytes || total < bytes))
        field_fail(with_swap, "needs a limit that is no greater, since it includes that");
    if (!directory)
        return;
    if (bytes)
        store_number(directories, limit, unified ? "memory.max" : "memory.limit_in_bytes",
                     bytes + MACHINE_ALLOWANCE);
    /* A kernel that keeps no account of swap lacks the file. */
    if (bytes && total && *file_first_line(format_text("%s/%s", directory, swap_file)))
        store_number(directories, with_swap, swap_file,
                     unified ? total - bytes : total + MACHINE_ALLOWANCE);
    if (field_limit(reservation))
        store_number(directories, reservation,
                     unified ? "memory.low" : "memory.soft_limit_in_bytes",
                     field_limit(reservation));
}

static void store_unified(const char *file, struct field setting, void *directories)
{
    if (!cgroup_is_unified())
        field_fail(setting, "needs cgroups of version 2");
    if (strchr(file, '/'))
        field_fail(setting, "is not a file of the cgroup");
    if (strncmp(file, "pids.", strlen("pids.")) == 0)
        field_fail(setting, "cannot count a guest's tasks; use linux.resources.pids");
    store(directories, setting, file, field_text(setting));
}

void resources_limit_cgroup(struct json_object *directories, struct field resources)
{
    limit_cpu_time(directories, resources);
    limit_cpuset(directories, field_get(resources, "cpu.cpus"), "cpuset.cpus");
    limit_cpuset(directories, field_get(resources, "cpu.mems"), "cpuset.mems");
    limit_memory(directories, field_get(resources, "memory"));
    field_visit(field_get(resources, "unified"), store_unified, directories);
}
