/* The state of a task: stat, statm, status and limits. */
#include "kernel/fs/process.h"
#include "kernel/mm/space.h"
#include "kernel/pseudo/tree.h"
#include "kernel/tty/tty.h"

#define NICE_ZERO_PRIORITY 20
/* stat shows only the signals that are not real-time. */
#define CLASSIC_SIGNALS 0x7fffffffUL

struct dispositions {
    u64 ignored, caught;
};

/* In pages. */
struct footprint {
    size_t code, libraries, stack, anonymous, shared;
};

static const struct space no_space;

static const struct space *space_of(const struct task *task)
{
    return task->space ? task->space : &no_space;
}

static const char *state_of(const struct task *task)
{
    if (task->process->zombie || task->sched.state == TASK_DEAD)
        return "Z (zombie)";
    if (task->sched.state == TASK_STOPPED)
        return "T (stopped)";
    if (task->sched.state == TASK_RUNNABLE)
        return "R (running)";
    if (!task->space && !task->exiting)
        return "I (idle)";
    return task->sched.sleep_mode == SLEEP_INTERRUPTIBLE ? "S (sleeping)" : "D (disk sleep)";
}

static struct dispositions dispositions_of(const struct process *process)
{
    struct dispositions sets = {0};

    for (int number = 1; number <= SIGNAL_COUNT && process->signals.actions; number++) {
        u64 handler = process->signals.actions->of[number].handler;

        if (handler == (u64)SIG_IGN)
            sets.ignored |= SIGNAL_BIT(number);
        else if (handler != (u64)SIG_DFL)
            sets.caught |= SIGNAL_BIT(number);
    }
    return sets;
}

static struct footprint footprint_of(const struct space *space)
{
    struct footprint pages = {0};

    FOR_EACH_VMA(vma, space) {
        size_t size = (vma->end - vma->start) / PAGE_SIZE;

        if (vma->flags & VMA_GROWS_DOWN)
            pages.stack += size;
        else if ((vma->flags & (VMA_EXEC | VMA_WRITE)) == VMA_EXEC)
            *(vma->file == space->executable ? &pages.code : &pages.libraries) += size;
        if (vma->object) {
            struct vma_usage usage = vma_measure(vma);

            pages.shared += usage.resident - usage.anonymous;
        }
    }
    pages.anonymous = space->resident_pages - MIN(pages.shared, space->resident_pages);
    return pages;
}

static int number_of(const struct pid *pid, int absent)
{
    return pid ? pid->number : absent;
}

static void stat_identity(struct text *text)
{
    const struct task *task = text->task;
    const struct process *process = task->process;
    u32 terminal = tty_device_of(process);

    text_print(text, "%d (%s) %c %d %d %d %u %d 0 ", task->pid->number, task->name, *state_of(task),
               process->parent_id, number_of(process->group, 0), number_of(process->session, 0),
               terminal, terminal ? number_of(tty_foreground_group(process->session), -1) : -1);
}

static void stat_usage(struct text *text)
{
    struct task *task = text->task;
    struct usage own = text->whole_process ? process_usage(task->process) : task_usage(task);
    const struct usage *children = &task->process->reaped_children;
    const struct sched_state *sched = &task->sched;

    text_print(text, "%lu %lu 0 0 %lu %lu %lu %lu ", own.faults, children->faults,
               ticks(own.user_ns), ticks(own.system_ns), ticks(children->user_ns),
               ticks(children->system_ns));
    text_print(text, "%d %d %u 0 %lu %lu %lu %lu ",
               sched->effective_priority ? -1 - sched->effective_priority
                                         : NICE_ZERO_PRIORITY + sched->nice,
               sched->nice, MAX(task->process->thread_count, 1), ticks(task->start_time),
               space_of(task)->mapped_pages * PAGE_SIZE, space_of(task)->resident_pages,
               task->process->limits[RLIMIT_RSS].rlim_cur);
}

void show_stat(struct text *text)
{
    const struct task *task = text->task;
    bool permitted = task_may_inspect(task);
    const struct space *space = permitted ? space_of(task) : &no_space;
    struct dispositions sets = dispositions_of(task->process);

    stat_identity(text);
    stat_usage(text);
    text_print(text, "%lu %lu %lu 0 0 %lu %lu %lu %lu 0 0 0 ", space->code_start, space->code_end,
               space->stack_start, task->signals.queue.pending & CLASSIC_SIGNALS,
               task->signals.blocked & CLASSIC_SIGNALS, sets.ignored & CLASSIC_SIGNALS,
               sets.caught & CLASSIC_SIGNALS);
    text_print(text, "%d %u %d %d 0 0 0 ",
               task == task->process->leader ? task->process->exit_signal : -1,
               task->sched.cpu ? task->sched.cpu->id : 0, task->sched.priority, task->sched.policy);
    text_print(text, "%lu %lu %lu %lu %lu %lu %lu %d\n", space->data_start, space->data_end,
               space->heap_start, space->arguments_start, space->arguments_end,
               space->arguments_end, space->environment_end,
               permitted ? task->process->exit_status : 0);
}

void show_statm(struct text *text)
{
    const struct space *space = space_of(text->task);
    struct footprint pages = footprint_of(space);

    text_print(text, "%lu %lu %lu %lu 0 %lu 0\n", space->mapped_pages, space->resident_pages,
               pages.shared, pages.code, space->data_pages + pages.stack);
}

static void status_name(struct text *text)
{
    text_print(text, "Name:\t");
    for (const char *letter = text->task->name; *letter; letter++) {
        if (*letter == '\n' || *letter == '\\')
            text_print(text, "\\%c", *letter == '\n' ? 'n' : '\\');
        else
            text_append(text, letter, 1);
    }
    text_print(text, "\n");
}

static void status_ids(struct text *text, const char *label, const struct ids *ids)
{
    text_print(text, "%s:\t%u\t%u\t%u\t%u\n", label, ids->real, ids->effective, ids->saved,
               ids->fs);
}

static void status_identity(struct text *text)
{
    const struct task *task = text->task;
    const struct process *process = task->process;

    if (task->fs)
        text_print(text, "Umask:\t%04o\n", task->fs->umask);
    text_print(text, "State:\t%s\nTgid:\t%d\nNgid:\t0\nPid:\t%d\nPPid:\t%d\nTracerPid:\t0\n",
               state_of(task), process->id, task->pid->number, process->parent_id);
    status_ids(text, "Uid", &task->cred->user);
    status_ids(text, "Gid", &task->cred->group);
    text_print(text, "FDSize:\t%u\nGroups:\t", task->files ? fd_table_capacity(task->files) : 0);
    for (unsigned i = 0; i < task->cred->group_count; i++)
        text_print(text, "%s%u", i ? " " : "", task->cred->groups[i]);
    text_print(text, " \nNStgid:\t%d\nNSpid:\t%d\nNSpgid:\t%d\nNSsid:\t%d\n", process->id,
               task->pid->number, number_of(process->group, 0), number_of(process->session, 0));
}

static void status_size(struct text *text, const char *label, size_t pages)
{
    text_print(text, "%s:\t%8lu kB\n", label, kilobytes(pages));
}

static void status_memory(struct text *text, const struct space *space)
{
    struct footprint pages = footprint_of(space);

    status_size(text, "VmSize", space->mapped_pages);
    status_size(text, "VmLck", space->locked_pages);
    status_size(text, "VmPin", 0);
    status_size(text, "VmHWM", MAX(space->head.peak_resident_pages, space->resident_pages));
    status_size(text, "VmRSS", space->resident_pages);
    status_size(text, "RssAnon", pages.anonymous);
    status_size(text, "RssFile", pages.shared);
    status_size(text, "VmData", space->data_pages);
    status_size(text, "VmStk", pages.stack);
    status_size(text, "VmExe", pages.code);
    status_size(text, "VmLib", pages.libraries);
    status_size(text, "VmSwap", 0);
}

static void status_set(struct text *text, const char *label, u64 set)
{
    text_print(text, "%s:\t%016lx\n", label, set);
}

static void status_sets(struct text *text)
{
    const struct task *task = text->task;
    const struct process *process = task->process;
    struct dispositions sets = dispositions_of(process);

    text_print(text, "SigQ:\t%u/%lu\n", process->signals.queued_count,
               process->limits[RLIMIT_SIGPENDING].rlim_cur);
    status_set(text, "SigPnd", task->signals.queue.pending);
    status_set(text, "ShdPnd", process->signals.queue.pending);
    status_set(text, "SigBlk", task->signals.blocked);
    status_set(text, "SigIgn", sets.ignored);
    status_set(text, "SigCgt", sets.caught);
    status_set(text, "CapInh", task->cred->inheritable);
    status_set(text, "CapPrm", task->cred->permitted);
    status_set(text, "CapEff", task->cred->effective);
    status_set(text, "CapBnd", task->cred->bounding);
    status_set(text, "CapAmb", task->cred->ambient);
}

void show_status(struct text *text)
{
    struct task *task = text->task;

    status_name(text);
    status_identity(text);
    if (task->space)
        status_memory(text, task->space);
    text_print(text, "Threads:\t%u\n", MAX(task->process->thread_count, 1));
    status_sets(text);
    text_print(text, "NoNewPrivs:\t%d\nSeccomp:\t0\nCpus_allowed:\t", task->no_new_privileges);
    text_cpu_mask(text, task->sched.affinity & all_cpus());
    text_print(text, "Cpus_allowed_list:\t");
    text_cpu_list(text, task->sched.affinity & all_cpus());
    text_print(text, "Mems_allowed:\t1\nMems_allowed_list:\t0\n");
    text_print(text, "voluntary_ctxt_switches:\t%lu\nnonvoluntary_ctxt_switches:\t%lu\n",
               task->usage.voluntary_switches, task->usage.forced_switches);
}

static void limit_value(struct text *text, u64 value)
{
    if (value == RLIM_INFINITY)
        text_print(text, "%-20s ", "unlimited");
    else
        text_print(text, "%-20lu ", value);
}

void show_limits(struct text *text)
{
    static const struct {
        const char *name, *unit;
    } labels[RLIM_NLIMITS] = {
        [RLIMIT_CPU] = {"cpu time", "seconds"},
        [RLIMIT_FSIZE] = {"file size", "bytes"},
        [RLIMIT_DATA] = {"data size", "bytes"},
        [RLIMIT_STACK] = {"stack size", "bytes"},
        [RLIMIT_CORE] = {"core file size", "bytes"},
        [RLIMIT_RSS] = {"resident set", "bytes"},
        [RLIMIT_NPROC] = {"processes", "processes"},
        [RLIMIT_NOFILE] = {"open files", "files"},
        [RLIMIT_MEMLOCK] = {"locked memory", "bytes"},
        [RLIMIT_AS] = {"address space", "bytes"},
        [RLIMIT_LOCKS] = {"file locks", "locks"},
        [RLIMIT_SIGPENDING] = {"pending signals", "signals"},
        [RLIMIT_MSGQUEUE] = {"msgqueue size", "bytes"},
        [RLIMIT_NICE] = {"nice priority", ""},
        [RLIMIT_RTPRIO] = {"realtime priority", ""},
        [RLIMIT_RTTIME] = {"realtime timeout", "us"},
    };

    text_print(text, "%-25s %-20s %-20s %-10s\n", "Limit", "Soft Limit", "Hard Limit", "Units");
    for (int i = 0; i < RLIM_NLIMITS; i++) {
        text_print(text, "Max %-21s ", labels[i].name);
        limit_value(text, text->task->process->limits[i].rlim_cur);
        limit_value(text, text->task->process->limits[i].rlim_max);
        text_print(text, "%-*s\n", *labels[i].unit ? 10 : 0, labels[i].unit);
    }
}
