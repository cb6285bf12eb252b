/* The platform of a guest that the picket command started. */
#include "kernel/base/page.h"
#include "kernel/brokered/brokered.h"
#include "kernel/fs/process.h"
#include "kernel/fs/vfs.h"
#include "kernel/host/io.h"
#include "kernel/lib/random.h"
#include "kernel/proc/launch.h"
#include "kernel/proc/lifecycle.h"
#include "kernel/pseudo/system.h"
#include "kernel/sched/spin.h"
#include "kernel/syscall/dispatch.h"

/* Enough for most answers, which then need only one call. */
#define USUAL_ANSWER_SIZE (2 * PAGE_SIZE)

static void attach(struct boot_info *boot)
{
    host_attach();
    boot->cpu_count = host_shared->boot.cpus;
    memory_lender = (struct memory_lender){.gives_zeros = true,
                                           .keeps_translations = host_flag(HC_BOOT_EMULATED),
                                           .chunk_freed = release_later};
    spin_forbidden = host_flag(HC_BOOT_NO_POLL);
    sched_switches = &counters->context_switches;
}

static void connect(void)
{
    struct hc_boot *settings = &host_shared->boot;

    /* The host backs this chunk anyway, and small programs then need one fewer. */
    page_add_scraps(SPARE_MEMORY_START, SPARE_MEMORY_END);
    page_add_scraps(HC_SHARED_ADDRESS + sizeof *host_shared, HC_CHUNK);
    host_connect();
    synchronize_clock();
    random_seed(settings->seed, sizeof settings->seed);
    memset(settings->seed, 0, sizeof settings->seed);
    strlcpy(system_name.nodename, settings->hostname, sizeof system_name.nodename);
    tracing = host_flag(HC_BOOT_TRACE);
}

static void report(int launch_id, int status)
{
    bool ends_guest = !launch_id && status != STATUS_STOPPED(status >> 8);

    sched_flush_held();
    if (ends_guest)
        fs_shut_down();
    host_call(HC_STATUS, hc_value(launch_id), hc_value(status));
    if (!ends_guest)
        return;
    for (;;)
        arch_halt();
}

/* The answer to a call that gives its own size, from kmalloc; NULL if it is empty. */
static void *fetch(enum hc_op op, size_t *size)
{
    for (size_t room = USUAL_ANSWER_SIZE;; room = *size) {
        void *answer = kmalloc(room);
        long result = answer ? host_call(op, hc_bytes(answer, room)) : -ENOMEM;

        *size = result;
        if (result > 0 && *size <= room)
            return answer;
        kfree(answer);
        if (result < 0)
            platform_give_up("too little memory for the mounts, arguments and environment");
        if (!result)
            return NULL;
    }
}

static void mount_all(void)
{
    size_t size;
    char *table = fetch(HC_MOUNTS, &size);

    for (size_t offset = 0; offset < size;) {
        const struct hc_mount *entry = (const void *)(table + offset);
        int error = mount_entry(entry);

        if (!error && !current->fs && !(current->fs = fs_context_create(0)))
            error = -ENOMEM;
        if (error)
            platform_give_up("cannot set up %s in the guest: %s", entry->strings,
                             describe_error(error));
        offset += entry->size;
    }
    kfree(table);
    mounts_seal();
}

static bool start_next(void)
{
    size_t size;
    struct hc_launch *launch = fetch(HC_LAUNCH, &size);

    if (!launch)
        return false;
    bool is_first = !launch->id, is_job = !(launch->flags & HC_LAUNCH_SESSION);
    struct task *task = init_spawn(launch_program, launch);

    if (task && is_job)
        process_join_group(task->process, task->pid);
    /* Events, such as signals, have waited until there is a program for them. */
    if (is_first)
        cpu_request(this_cpu(), CPU_EVENTS);
    return true;
}

static void log_text(const char *line)
{
    host_call(HC_LOG, hc_string(line), hc_value(false));
}

/* It makes no host call, since that may be what broke. The host looks when the machine stops. */
static void panicked(const char *reason, const u64 *backtrace)
{
    if (!host_shared)
        return;
    struct hc_panic *record = &host_shared->panic;

    strlcpy(record->text, reason, sizeof record->text);
    for (size_t i = 0; backtrace[i] && i + 1 < ARRAY_SIZE(record->backtrace); i++)
        record->backtrace[i] = backtrace[i];
}

const struct platform broker_platform = {
    .attach = attach,
    .connect = connect,
    .mount_all = mount_all,
    .start_next = start_next,
    .report = report,
    .serve_events = events_serve,
    .poll_briefly = host_poll_briefly,
    .log = log_text,
    .panicked = panicked,
};
