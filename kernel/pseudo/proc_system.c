/* The top of /proc: what is about the whole guest. */
#include "hypercall/hostcall.h"
#include "kernel/base/page.h"
#include "kernel/base/platform.h"
#include "kernel/fs/number_name.h"
#include "kernel/pseudo/system.h"
#include "kernel/pseudo/tree.h"

#define LOAD_ONE 65536
#define CPU_DESCRIPTION_SIZE 4096
#define MOUNT_ESCAPES " \t\n\\"

static void show_self(struct text *text)
{
    text_print(text, "%d", current->process->id);
}

static void show_thread_self(struct text *text)
{
    text_print(text, "%d/task/%d", current->process->id, current->pid->number);
}

static void show_cpuinfo(struct text *text)
{
    char description[CPU_DESCRIPTION_SIZE];
    size_t length = arch_describe_cpu(text->cursor, description, sizeof(description));

    text_append(text, description, MIN(length, sizeof(description) - 1));
    text->more = ++text->cursor < cpu_count;
}

static void show_meminfo(struct text *text)
{
    const struct memory_usage *usage = &memory_usage;
    size_t anonymous = usage->total - usage->free - usage->in_objects - usage->slab;
    size_t cached_files = usage->in_objects - tmpfs_page_count;

    size_line(text, "MemTotal:", usage->total);
    size_line(text, "MemFree:", usage->free);
    size_line(text, "MemAvailable:", usage->free + cached_files);
    size_line(text, "Buffers:", 0);
    size_line(text, "Cached:", usage->in_objects);
    size_line(text, "SwapCached:", 0);
    size_line(text, "Active:", anonymous + tmpfs_page_count);
    size_line(text, "Inactive:", cached_files);
    size_line(text, "Active(anon):", anonymous + tmpfs_page_count);
    size_line(text, "Inactive(anon):", 0);
    size_line(text, "Active(file):", 0);
    size_line(text, "Inactive(file):", cached_files);
    size_line(text, "SwapTotal:", 0);
    size_line(text, "SwapFree:", 0);
    size_line(text, "AnonPages:", anonymous);
    size_line(text, "Shmem:", tmpfs_page_count);
    size_line(text, "Slab:", usage->slab);
    size_line(text, "SReclaimable:", 0);
    size_line(text, "SUnreclaim:", usage->slab);
    text_print(text, "HugePages_Total:       0\nHugePages_Free:        0\n");
    size_line(text, "Hugepagesize:", HUGE_PAGES);
}

struct cpu_times {
    u64 user, system, idle;
};

static struct cpu_times times_of(struct cpu *first, unsigned count)
{
    struct cpu_times times = {0};
    u64 elapsed = clock_monotonic() * count;

    for (struct cpu *cpu = first; cpu < first + count; cpu++) {
        sched_account(cpu);
        times.user += cpu->user_ns;
        times.system += cpu->system_ns;
    }
    times.idle = elapsed - MIN(times.user + times.system, elapsed);
    return times;
}

static void times_line(struct text *text, const char *label, struct cpu_times times)
{
    text_print(text, "cpu%s %lu 0 %lu %lu 0 0 0 0 0 0\n", label, ticks(times.user),
               ticks(times.system), ticks(times.idle));
}

static void show_system_stat(struct text *text)
{
    times_line(text, " ", times_of(cpus, cpu_count));
    FOR_EACH_CPU(cpu)
        times_line(text, NUMBER_NAME(cpu->id), times_of(cpu, 1));
    text_print(text, "intr 0\nctxt %lu\nbtime %lu\n", *sched_switches,
               (clock_wall() - clock_monotonic()) / NS_PER_SECOND);
    text_print(text, "processes %lu\nprocs_running %u\nprocs_blocked 0\nsoftirq 0\n",
               task_totals.created, sched_runnable_count());
}

static void show_vmstat(struct text *text)
{
    text_print(text, "nr_free_pages %lu\nnr_file_pages %lu\nnr_shmem %lu\npgfault %lu\n",
               memory_usage.free, memory_usage.in_objects, tmpfs_page_count, counters->page_faults);
    /* There is no block device. */
    text_print(text, "pgpgin 0\npgpgout 0\npswpin 0\npswpout 0\n");
}

static void hundredths(struct text *text, u64 count, char separator)
{
    text_print(text, "%lu.%02lu%c", count / 100, count % 100, separator);
}

static void show_uptime(struct text *text)
{
    hundredths(text, ticks(clock_monotonic()), ' ');
    hundredths(text, ticks(times_of(cpus, cpu_count).idle), '\n');
}

static void show_loadavg(struct text *text)
{
    u64 loads[3];

    sched_load_averages(loads);
    for (size_t i = 0; i < ARRAY_SIZE(loads); i++)
        hundredths(text, (loads[i] * 100 + LOAD_ONE / 2) / LOAD_ONE, ' ');
    text_print(text, "%u/%u %d\n", sched_runnable_count(), task_totals.live, task_totals.last_pid);
}

static void show_version(struct text *text)
{
    text_print(text, "%s version %s (picket " PICKET_VERSION ") (gcc " __VERSION__ ") %s\n",
               system_name.sysname, system_name.release, system_name.version);
}

static void show_kernel_command_line(struct text *text)
{
    text_append(text, kernel_command_line, strlen(kernel_command_line));
    text_append(text, "\n", 1);
}

static void show_filesystems(struct text *text)
{
    for (const struct mount *mount = mounts; mount; mount = mount->next) {
        const struct mount *first = mounts;

        while (strcmp(first->type, mount->type) != 0)
            first = first->next;
        if (first == mount)
            text_print(text, "nodev\t%s\n", mount->type);
    }
}

static void mount_options(struct text *text, const struct mount *mount)
{
    text_print(text, " %s,nosuid%s%s", mount->read_only ? "ro" : "rw",
               mount->has_devices ? "" : ",nodev", mount->no_execute ? ",noexec" : "");
}

void show_mounts(struct text *text)
{
    for (const struct mount *mount = mounts; mount; mount = mount->next) {
        text_print(text, "%s ", mount->type);
        text_path(text, mount->root, MOUNT_ESCAPES);
        text_print(text, " %s", mount->type);
        mount_options(text, mount);
        text_print(text, " 0 0\n");
    }
}

void show_mountinfo(struct text *text)
{
    for (const struct mount *mount = mounts; mount; mount = mount->next) {
        const struct dentry *above = mount->root->parent;

        text_print(text, "%u %u %u:%u / ", mount->id, above ? above->inode->mount->id : mount->id,
                   DEVICE_MAJOR(mount->device), DEVICE_MINOR(mount->device));
        text_path(text, mount->root, MOUNT_ESCAPES);
        mount_options(text, mount);
        text_print(text, " - %s %s %s\n", mount->type, mount->type, mount->read_only ? "ro" : "rw");
    }
}

static const struct entry system_entries[] = {
    {.name = "self", .mode = S_IFLNK | 0777, .show = show_self},
    {.name = "thread-self", .mode = S_IFLNK | 0777, .show = show_thread_self},
    {.name = "mounts", .mode = S_IFLNK | 0777, .fixed = "self/mounts"},
    {.name = "net", .mode = S_IFLNK | 0777, .fixed = "self/net"},
    {.name = "sys", .mode = S_IFDIR | 0555, .children = sysctl_entries},
    SHOWN("cpuinfo", show_cpuinfo),
    SHOWN("meminfo", show_meminfo),
    SHOWN("stat", show_system_stat),
    SHOWN("vmstat", show_vmstat),
    SHOWN("uptime", show_uptime),
    SHOWN("loadavg", show_loadavg),
    SHOWN("version", show_version),
    SHOWN("filesystems", show_filesystems),
    SHOWN("cmdline", show_kernel_command_line),
    {.name = "diskstats", .mode = S_IFREG | 0444, .fixed = ""},
    FIXED("swaps", "Filename\t\t\t\tType\t\tSize\t\tUsed\t\tPriority"),
    FIXED("cgroups", "#subsys_name\thierarchy\tnum_cgroups\tenabled"),
    {0},
};

const struct entry proc_root = {
    .mode = S_IFDIR | 0555, .children = system_entries, .numbering = &process_numbering};
