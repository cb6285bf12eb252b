/* When memory runs short. */
#include "kernel/fs/process.h"
#include "kernel/mm/space.h"
#include "kernel/proc/lifecycle.h"
#include "kernel/signal/signal.h"

#define OOM_ADJUSTMENT_SCALE 1000
#define RECLAIM_PAUSE (100 * NS_PER_MS)

/* NULL while an earlier victim has yet to give its memory back. */
static struct process *choose_victim(void)
{
    struct process *victim = NULL;
    long worst = INT64_MIN;

    FOR_EACH_PROCESS(process) {
        const struct space *space = process_live_thread(process)->space;

        if (!space)
            continue;
        if (process->exiting)
            return NULL;
        long score =
            (long)(space->resident_pages + process->thread_count * KERNEL_STACK_SIZE / PAGE_SIZE) +
            process->oom_score_adjustment * (long)memory_usage.total / OOM_ADJUSTMENT_SCALE;

        if (score >= worst) {
            worst = score;
            victim = process;
        }
    }
    return victim;
}

void memory_relieve(void)
{
    static u64 next_reclaim;
    size_t comfortable = 3 * memory_usage.reserve;
    bool desperate = memory_is_exhausted();

    memory_wants_relief = false;
    /* Reclaim takes the program's own code last, so after falling short it lets the program run. */
    if (memory_usage.free < comfortable && (desperate || clock_monotonic() >= next_reclaim)) {
        fs_reclaim(comfortable - memory_usage.free);
        if (memory_usage.free < comfortable)
            next_reclaim = deadline_after(RECLAIM_PAUSE);
    }
    /* With less won back, the program would only read the same code in again. */
    if (!desperate || memory_usage.free >= 2 * memory_usage.reserve)
        return;
    struct process *victim = choose_victim();

    if (victim) {
        const struct task *task = process_live_thread(victim);

        log_line("out of memory: killed process %d (%s), which used %zu KiB", victim->id,
                 task->name, task->space->resident_pages * (PAGE_SIZE / 1024));
        process_kill(victim, SIGKILL);
    }
    /* The victim needs a CPU to end on, and this task would only take what is left. */
    if (!task_is_killed(current))
        task_sleep(SLEEP_KILLABLE, deadline_after(NS_PER_MS));
}
