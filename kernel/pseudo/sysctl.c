/* /proc/sys. It states the kernel's limits; only the machine's names can be changed. */
#include "kernel/ipc/limits.h"
#include "kernel/ipc/pipe.h"
#include "kernel/lib/random.h"
#include "kernel/mm/space.h"
#include "kernel/pseudo/devices.h"
#include "kernel/pseudo/proc.h"
#include "kernel/pseudo/system.h"
#include "kernel/pseudo/tree.h"
#include "kernel/tty/terminal.h"

#define SHOW_NAME(field)                             \
    static void show_##field(struct text *text)      \
    {                                                \
        text_print(text, "%s\n", system_name.field); \
    }
SHOW_NAME(sysname)
SHOW_NAME(release)
SHOW_NAME(version)
SHOW_NAME(machine)
SHOW_NAME(nodename)
SHOW_NAME(domainname)

static int store_name(char *name, const char *value)
{
    if (!capable(CAP_SYS_ADMIN))
        return -EPERM;
    strncpy(name, value, __NEW_UTS_LEN);
    name[strcspn(name, "\n")] = '\0';
    return 0;
}

static int store_nodename(struct task *task, const char *value)
{
    return store_name(system_name.nodename, value);
}

static int store_domainname(struct task *task, const char *value)
{
    return store_name(system_name.domainname, value);
}

static void show_threads_max(struct text *text)
{
    text_print(text, "%u\n", task_totals.limit);
}

/* Version 4, of RFC 4122's variant. */
static void print_uuid(struct text *text, const u64 bits[2])
{
    text_print(text, "%08x-%04x-4%03x-%04x-%012lx\n", (u32)bits[0], (u16)(bits[0] >> 32),
               (u32)(bits[0] >> 52), (u16)bits[1] >> 2 | 0x8000, bits[1] >> 16);
}

static void show_uuid(struct text *text)
{
    print_uuid(text, (u64[]){random_u64(), random_u64()});
}

static void show_boot_id(struct text *text)
{
    static u64 bits[2];

    if (!bits[0])
        random_fill(bits, sizeof(bits));
    print_uuid(text, bits);
}

static void show_sem(struct text *text)
{
    text_print(text, "%d\t%d\t%d\t%d\n", SEMMSL, SEMMNS, SEMOPM, SEMMNI);
}

// clang-format off
const struct entry sysctl_entries[] = {
    DIRECTORY("kernel",
              SHOWN("ostype", show_sysname),
              SHOWN("osrelease", show_release),
              SHOWN("version", show_version),
              SHOWN("arch", show_machine),
              STORED("hostname", show_nodename, store_nodename),
              STORED("domainname", show_domainname, store_domainname),
              SHOWN("threads-max", show_threads_max),
              NUMBER("pid_max", PID_LIMIT),
              NUMBER("ngroups_max", NGROUPS_MAX),
              NUMBER("cap_last_cap", CAP_LAST_CAP),
              NUMBER("randomize_va_space", 2),
              NUMBER("overflowuid", 65534),
              NUMBER("overflowgid", 65534),
              NUMBER("shmmax", SHMMAX),
              NUMBER("shmall", SHMALL),
              NUMBER("shmmni", SHMMNI),
              NUMBER("msgmax", MSGMAX),
              NUMBER("msgmnb", MSGMNB),
              NUMBER("msgmni", MSGMNI),
              SHOWN("sem", show_sem),
              DIRECTORY("pty", NUMBER("max", MAX_PTS)),
              DIRECTORY("random",
                        SHOWN("uuid", show_uuid),
                        SHOWN("boot_id", show_boot_id),
                        NUMBER("entropy_avail", RANDOM_POOL_BITS),
                        NUMBER("poolsize", RANDOM_POOL_BITS))),
    DIRECTORY("vm",
              NUMBER("max_map_count", SPACE_MAX_MAPPINGS),
              NUMBER("mmap_min_addr", SPACE_LOWEST),
              NUMBER("overcommit_memory", 0),
              NUMBER("nr_hugepages", 0),
              NUMBER("swappiness", 0)),
    DIRECTORY("fs",
              NUMBER("file-max", INT64_MAX),
              NUMBER("nr_open", MAX_DESCRIPTORS),
              NUMBER("pipe-max-size", PIPE_MAX_SIZE),
              DIRECTORY("inotify", NUMBER("max_queued_events", INOTIFY_MAX_QUEUED)),
              DIRECTORY("mqueue",
                        NUMBER("queues_max", MQUEUE_MAX_QUEUES),
                        NUMBER("msg_max", MQUEUE_MESSAGES),
                        NUMBER("msg_default", MQUEUE_MESSAGES),
                        NUMBER("msgsize_max", MQUEUE_MESSAGE_SIZE),
                        NUMBER("msgsize_default", MQUEUE_MESSAGE_SIZE))),
    {.name = "net", .mode = S_IFDIR | 0555, .children = net_sysctl_entries},
    {0},
};
// clang-format on
