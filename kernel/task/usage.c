/* What tasks and processes have used. */
#include "kernel/task/task.h"

void usage_add(struct usage *total, const struct usage *part)
{
    total->user_ns += part->user_ns;
    total->system_ns += part->system_ns;
    total->faults += part->faults;
    total->voluntary_switches += part->voluntary_switches;
    total->forced_switches += part->forced_switches;
    total->peak_resident_pages = MAX(total->peak_resident_pages, part->peak_resident_pages);
}

struct usage task_usage(struct task *task)
{
    struct cpu *cpu = task->sched.cpu;

    if (cpu->task == task)
        sched_account(cpu);
    struct usage usage = task->usage;

    if (task->space)
        usage.peak_resident_pages =
            MAX(usage.peak_resident_pages, space_head(task->space)->peak_resident_pages);
    return usage;
}

struct usage process_usage(struct process *process)
{
    struct usage total = process->ended_threads;

    FOR_EACH_THREAD(task, process) {
        struct usage part = task_usage(task);

        usage_add(&total, &part);
    }
    return total;
}
