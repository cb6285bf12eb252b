/* Which CPU a task goes to, and when it displaces another. A CPU starts only when first needed. */
#include "kernel/sched/queue.h"

#include <linux/sched.h>

#define FAIR_SLICE (3 * NS_PER_MS)
#define ROUND_ROBIN_SLICE (100 * NS_PER_MS)
/* As on Linux, real-time tasks leave the others a twentieth of each second. */
#define REAL_TIME_PERIOD NS_PER_SECOND
#define REAL_TIME_SHARE (950 * NS_PER_MS)
/* How far behind a task must be to take the CPU as it wakes, and how far a sleep can put it. */
#define WAKE_ADVANTAGE NS_PER_MS
#define SLEEP_CREDIT (3 * NS_PER_MS)

/* Virtual runtimes mean something only against their own CPU's clock. */
static void assign(struct task *task, struct cpu *cpu)
{
    task->sched.virtual_runtime += cpu->virtual_clock - task->sched.cpu->virtual_clock;
    task->sched.cpu = cpu;
}

static bool is_queued(const struct task *task)
{
    return task->sched.state == TASK_RUNNABLE && task->sched.cpu->task != task;
}

static bool start_cpu(struct cpu *cpu)
{
    if (!cpu->started) {
        kernel_lock_go_parallel();
        cpu->started =
            (cpu->idle->arch.stack || !arch_task_create(cpu->idle, NULL)) && !arch_start_cpu(cpu);
    }
    return cpu->started;
}

/* What runs there now, in the terms of a real-time task that looks for a place. */
static int running_priority(const struct cpu *cpu)
{
    const struct task *first = queue_first(cpu);

    return MAX(cpu->task->sched.effective_priority, first ? first->sched.effective_priority : 0);
}

/* The allowed CPU with least to do; `preferred` wins ties. */
static struct cpu *quietest_cpu(const struct task *task, struct cpu *preferred)
{
    struct cpu *best = preferred;
    unsigned best_cost = UINT32_MAX;

    if (may_run_on(task, preferred) && !load_of(preferred))
        return preferred;
    FOR_EACH_CPU(cpu) {
        unsigned cost = (unsigned)running_priority(cpu) << 24 | load_of(cpu) << 2 |
                        !cpu->started << 1 | (cpu != preferred);

        if (may_run_on(task, cpu) && cost < best_cost) {
            best = cpu;
            best_cost = cost;
        }
    }
    return start_cpu(best) ? best : this_cpu();
}

static bool should_preempt(const struct task *task, struct cpu *cpu)
{
    const struct task *running = cpu->task;

    sched_account(cpu);
    if (task->sched.effective_priority || running->sched.effective_priority)
        return task->sched.effective_priority > running->sched.effective_priority;
    return task->sched.policy == SCHED_NORMAL &&
           (i64)(running->sched.virtual_runtime - task->sched.virtual_runtime) >
               (i64)WAKE_ADVANTAGE;
}

static void place(struct task *task, struct cpu *cpu, bool may_preempt)
{
    assign(task, cpu);
    queue_add(task, false);
    if (load_of(cpu) == cpu->queued || (may_preempt && should_preempt(task, cpu)))
        cpu_request(cpu, CPU_RESCHEDULE);
    else if (cpu == this_cpu())
        sched_arm_tick(cpu);
    else if (!cpu->slice_timer.cpu)
        cpu_request(cpu, CPU_CHECK_TASK);
}

void balance_place(struct task *task)
{
    place(task, quietest_cpu(task, task->sched.cpu), true);
}

void sched_make_runnable(struct task *task)
{
    struct sched_state *sched = &task->sched;
    struct cpu *here = this_cpu();
    struct task *waker = here->task;

    sched->state = TASK_RUNNABLE;
    runnable_count++;
    if (sched->cpu->task == task) {
        cpu_request(sched->cpu, CPU_CHECK_TASK);
        return;
    }
    if ((i64)(sched->cpu->virtual_clock - sched->virtual_runtime) > (i64)SLEEP_CREDIT)
        sched->virtual_runtime = sched->cpu->virtual_clock - SLEEP_CREDIT;

    bool by_task = waker != here->idle && !here->serving_requests;
    bool hand_over = by_task && waker->sched.hands_over && !here->queued &&
                     may_run_on(task, here) &&
                     !(sched->effective_priority | waker->sched.effective_priority);

    if (by_task && !waker->sched.woke_another_at)
        waker->sched.woke_another_at = vdso_monotonic(clock_data, here->marked_count);
    if (hand_over)
        place(task, here, false);
    else
        place(task, quietest_cpu(task, load_of(here) ? sched->cpu : here), true);
}

static void migrate(struct task *task, struct cpu *to)
{
    queue_remove(task);
    place(task, to, true);
}

u64 sched_slice(const struct task *task)
{
    if (!task->sched.effective_priority)
        return FAIR_SLICE;
    return task->sched.policy == SCHED_RR ? ROUND_ROBIN_SLICE : TIME_MAX;
}

static void throttle_real_time(struct cpu *cpu, u64 now)
{
    sched_account(cpu);
    if (now - cpu->period_start >= REAL_TIME_PERIOD) {
        cpu->period_start = now;
        cpu->real_time_ns = 0;
    }
    if (cpu->throttled != (cpu->real_time_ns >= REAL_TIME_SHARE)) {
        cpu->throttled = !cpu->throttled;
        cpu_request(cpu, CPU_RESCHEDULE);
    }
}

void balance_tick(struct timer *timer)
{
    struct cpu *cpu = CONTAINER_OF(timer, struct cpu, slice_timer);
    struct task *running = cpu->task, *waiting = queue_first(cpu);
    u64 now = clock_monotonic();

    throttle_real_time(cpu, now);
    if (!waiting)
        return;
    if (running->sched.woke_another_at && now - running->sched.woke_another_at > HANDOVER_TIME)
        running->sched.hands_over = false;
    struct cpu *quietest =
        running->sched.hands_over && cpu->queued == 1 && running->sched.woke_another_at
            ? cpu
            : quietest_cpu(waiting, cpu);

    if (load_of(quietest) + 1 < load_of(cpu) ||
        running_priority(quietest) < waiting->sched.effective_priority)
        migrate(waiting, quietest);
    if (cpu->queued && now - cpu->slice_start >= sched_slice(running)) {
        queue_lose_turn(running);
        cpu_request(cpu, CPU_RESCHEDULE);
    }
    sched_arm_tick(cpu);
}

void balance_steal(struct cpu *thief)
{
    struct task *best = NULL;

    FOR_EACH_CPU(cpu) {
        struct task *task = load_of(cpu) > 1 ? queue_first(cpu) : NULL;
        bool awaits_handover =
            cpu->queued == 1 && cpu->task->sched.hands_over && cpu->task->sched.woke_another_at;

        if (task && !awaits_handover && may_run_on(task, thief) &&
            (!best || load_of(cpu) > load_of(best->sched.cpu)))
            best = task;
    }
    if (best) {
        queue_remove(best);
        assign(best, thief);
        queue_add(best, true);
    }
}

void sched_set_effective_priority(struct task *task, int priority)
{
    struct sched_state *sched = &task->sched;
    bool queued = is_queued(task);

    if (queued)
        queue_remove(task);
    if (sched->effective_priority && !priority)
        sched->virtual_runtime = sched->cpu->virtual_clock;
    sched->effective_priority = priority;
    if (queued) {
        balance_place(task);
    } else if (sched->state == TASK_RUNNABLE) {
        /* It goes to the head of its new priority, as on Linux when that is lower. */
        sched->order = 0;
        cpu_request(sched->cpu, CPU_RESCHEDULE);
    }
}

void sched_set_affinity(struct task *task, u64 affinity)
{
    task->sched.affinity = affinity;
    if (may_run_on(task, task->sched.cpu))
        return;
    if (is_queued(task))
        migrate(task, quietest_cpu(task, task->sched.cpu));
    else if (task->sched.cpu->task == task)
        cpu_request(task->sched.cpu, CPU_RESCHEDULE);
}
