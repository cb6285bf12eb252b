/*
 * The scheduler. Each CPU has a queue, ordered by real-time priority and then by weighted CPU time.
 * A timer runs only while a task is waiting for a CPU, and a CPU starts only when first needed.
 */
#include "hypercall/hostcall.h"
#include "kernel/proc/lifecycle.h"
#include "kernel/sched/load.h"

#include <linux/sched.h>

#define TICK (2 * NS_PER_MS)
#define FAIR_SLICE (3 * NS_PER_MS)
#define ROUND_ROBIN_SLICE (100 * NS_PER_MS)
/* How far behind a task must be to take the CPU as it wakes, and how far a sleep can put it. */
#define WAKE_ADVANTAGE NS_PER_MS
#define SLEEP_CREDIT (3 * NS_PER_MS)
/* Waking another CPU takes about this long. A waker that sleeps sooner should give up its own. */
#define HANDOVER_TIME (200 * NS_PER_US)

static unsigned runnable_count;
static u64 next_turn;

static int compare(const struct task *a, const struct task *b)
{
    if (a->sched.effective_priority != b->sched.effective_priority)
        return b->sched.effective_priority - a->sched.effective_priority;
    if (a->sched.order != b->sched.order)
        return (i64)(a->sched.order - b->sched.order) < 0 ? -1 : 1;
    return a < b ? -1 : a > b;
}

RB_GENERATE_STATIC(run_queue, task, sched.node, compare)

unsigned sched_runnable_count(void)
{
    return runnable_count;
}

/* In 1024ths. Each step of `nice` is worth a quarter more. */
static u64 time_weight(const struct sched_state *sched)
{
    u64 weight = 1024;

    for (int nice = sched->policy == SCHED_IDLE ? 26 : sched->nice; nice; nice += nice < 0 ? 1 : -1)
        weight = nice < 0 ? weight * 4 / 5 : weight * 5 / 4;
    return weight;
}

void sched_account(struct cpu *cpu)
{
    struct task *task = cpu->task;

    cpu_mark_time(cpu, cpu->in_user);
    u64 user = vdso_duration(clock_data, MAX(cpu->uncharged_counts[true], 0));
    u64 system = vdso_duration(clock_data, MAX(cpu->uncharged_counts[false], 0));

    cpu->uncharged_counts[true] = cpu->uncharged_counts[false] = 0;
    cpu->accounted_until = vdso_monotonic(clock_data, cpu->marked_count);
    if (task == cpu->idle || cpu->waits_for_host)
        return;
    task->usage.user_ns += user;
    task->usage.system_ns += system;
    cpu->user_ns += user;
    cpu->system_ns += system;
    task->sched.virtual_runtime += (user + system) * time_weight(&task->sched) / 1024;
}

static bool may_run_on(const struct task *task, const struct cpu *cpu)
{
    return task->sched.affinity & BIT(cpu->id);
}

/* Tasks that want the CPU. */
static unsigned load_of(const struct cpu *cpu)
{
    return cpu->queued + (cpu->task != cpu->idle && cpu->task->sched.state == TASK_RUNNABLE);
}

bool cpu_is_free(void)
{
    return !this_cpu()->queued && !this_cpu()->requests;
}

/* Virtual runtimes mean something only against their own CPU's clock. */
static void assign(struct task *task, struct cpu *cpu)
{
    task->sched.virtual_runtime += cpu->virtual_clock - task->sched.cpu->virtual_clock;
    task->sched.cpu = cpu;
}

static void enqueue(struct task *task, bool keeps_turn)
{
    struct cpu *cpu = task->sched.cpu;

    if (!task->sched.effective_priority)
        task->sched.order = task->sched.virtual_runtime;
    else if (!keeps_turn)
        task->sched.order = ++next_turn;
    RB_INSERT(run_queue, &cpu->queue, task);
    cpu->queued++;
}

static void dequeue(struct task *task)
{
    RB_REMOVE(run_queue, &task->sched.cpu->queue, task);
    task->sched.cpu->queued--;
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
    const struct task *first = RB_MIN(run_queue, (struct run_queue *)&cpu->queue);

    return MAX(cpu->task->sched.effective_priority, first ? first->sched.effective_priority : 0);
}

/* The allowed CPU with least to do; `preferred` wins ties. */
static struct cpu *quietest_cpu(const struct task *task, struct cpu *preferred)
{
    struct cpu *best = NULL;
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

void sched_arm_tick(struct cpu *cpu)
{
    if (cpu->queued && !cpu->slice_timer.cpu)
        timer_start(&cpu->slice_timer, deadline_after(TICK));
}

static void place(struct task *task, struct cpu *cpu, bool may_preempt)
{
    assign(task, cpu);
    enqueue(task, false);
    if (load_of(cpu) == cpu->queued || (may_preempt && should_preempt(task, cpu)))
        cpu_request(cpu, CPU_RESCHEDULE);
    else if (cpu == this_cpu())
        sched_arm_tick(cpu);
    else if (!cpu->slice_timer.cpu)
        cpu_request(cpu, CPU_CHECK_TASK);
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
    dequeue(task);
    place(task, to, true);
}

u64 sched_slice(const struct task *task)
{
    if (!task->sched.effective_priority)
        return FAIR_SLICE;
    return task->sched.policy == SCHED_RR ? ROUND_ROBIN_SLICE : TIME_MAX;
}

static void tick(struct timer *timer)
{
    struct cpu *cpu = CONTAINER_OF(timer, struct cpu, slice_timer);
    struct task *running = cpu->task, *waiting = RB_MIN(run_queue, &cpu->queue);
    u64 now = clock_monotonic();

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
        running->sched.order = ++next_turn;
        cpu_request(cpu, CPU_RESCHEDULE);
    }
    sched_arm_tick(cpu);
}

/* For a CPU that would otherwise idle. */
static void steal_task(struct cpu *thief)
{
    struct task *best = NULL;

    FOR_EACH_CPU(cpu) {
        struct task *task = load_of(cpu) > 1 ? RB_MIN(run_queue, &cpu->queue) : NULL;
        bool awaits_handover =
            cpu->queued == 1 && cpu->task->sched.hands_over && cpu->task->sched.woke_another_at;

        if (task && !awaits_handover && may_run_on(task, thief) &&
            (!best || load_of(cpu) > load_of(best->sched.cpu)))
            best = task;
    }
    if (best) {
        dequeue(best);
        assign(best, thief);
        enqueue(best, true);
    }
}

void sched_finish_switch(void)
{
    struct cpu *cpu = this_cpu();

    if (cpu->dead) {
        arch_task_destroy(cpu->dead);
        task_put(cpu->dead);
        cpu->dead = NULL;
    }
}

static void put_away(struct cpu *cpu, struct task *task)
{
    struct sched_state *sched = &task->sched;

    if (sched->woke_another_at) {
        bool soon = cpu->accounted_until - sched->woke_another_at <= HANDOVER_TIME;

        /* Being preempted early says nothing either way. */
        if (!soon || sched->state != TASK_RUNNABLE)
            sched->hands_over = soon;
        sched->woke_another_at = 0;
    }
    if (sched->state != TASK_RUNNABLE)
        runnable_count--;
    else if (may_run_on(task, cpu))
        enqueue(task, true);
    else
        place(task, quietest_cpu(task, cpu), true);
    if (sched->state == TASK_DEAD)
        cpu->dead = task;
}

void schedule(void)
{
    struct cpu *cpu = this_cpu();
    struct task *previous = cpu->task;

    sched_account(cpu);
    load_update(cpu->accounted_until, runnable_count);
    if (previous != cpu->idle)
        put_away(cpu, previous);
    if (!cpu->queued && cpu_count > 1)
        steal_task(cpu);
    if (cpu->requests & CPU_RESCHEDULE)
        cpu->requests &= ~CPU_RESCHEDULE;

    struct task *next = cpu->queued ? RB_MIN(run_queue, &cpu->queue) : cpu->idle;

    if (next != cpu->idle) {
        dequeue(next);
        if (!next->sched.effective_priority &&
            (i64)(next->sched.virtual_runtime - cpu->virtual_clock) > 0)
            cpu->virtual_clock = next->sched.virtual_runtime;
    }
    cpu->slice_start = cpu->accounted_until;
    sched_arm_tick(cpu);
    if (next == previous)
        return;
    *(previous->sched.state == TASK_RUNNABLE ? &previous->usage.forced_switches
                                             : &previous->usage.voluntary_switches) += 1;
    counters->context_switches++;
    cpu->task = next;
    if (next->space)
        cpu_load_space(next->space);
    arch_switch(previous, next);
    sched_finish_switch();
}

void sched_yield_cpu(void)
{
    struct sched_state *sched = &current->sched;
    const struct task *next = RB_MIN(run_queue, &this_cpu()->queue);

    if (!next)
        return;
    sched_account(this_cpu());
    sched->order = ++next_turn;
    if ((i64)(next->sched.virtual_runtime - sched->virtual_runtime) >= 0)
        sched->virtual_runtime = next->sched.virtual_runtime + 1;
    schedule();
}

void sched_begin_host_wait(void)
{
    struct cpu *cpu = this_cpu();

    sched_account(cpu);
    cpu->waits_for_host = true;
    cpu->halted = true;
    cpu->task->sched.state = TASK_SLEEPING;
    cpu->task->sched.sleep_mode = SLEEP_INTERRUPTIBLE;
    runnable_count--;
}

void sched_end_host_wait(void)
{
    struct cpu *cpu = this_cpu();

    sched_account(cpu);
    cpu->waits_for_host = false;
    cpu->halted = false;
    runnable_count += cpu->task->sched.state != TASK_RUNNABLE;
    cpu->task->sched.state = TASK_RUNNABLE;
}

void sched_set_effective_priority(struct task *task, int priority)
{
    struct sched_state *sched = &task->sched;
    bool queued = is_queued(task);

    if (queued)
        dequeue(task);
    if (sched->effective_priority && !priority)
        sched->virtual_runtime = sched->cpu->virtual_clock;
    sched->effective_priority = priority;
    if (queued) {
        place(task, quietest_cpu(task, sched->cpu), true);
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

void sched_inherit(struct task *child, const struct task *parent)
{
    const struct sched_state *from = &parent->sched;
    bool keeps_policy = !from->reset_on_fork || !from->priority;

    child->sched = (struct sched_state){
        .state = TASK_SLEEPING,
        .cpu = this_cpu(),
        .affinity = from->affinity,
        .policy = keeps_policy ? from->policy : SCHED_NORMAL,
        .nice = from->reset_on_fork ? MAX(from->nice, 0) : from->nice,
        .priority = keeps_policy ? from->priority : 0,
        .effective_priority = keeps_policy ? from->priority : 0,
        .virtual_runtime = from->virtual_runtime,
        .hands_over = true,
    };
}

void sched_init(unsigned count)
{
    cpu_count = count;
    FOR_EACH_CPU(cpu) {
        cpu->id = cpu - cpus;
        cpu->task = cpu->idle = kzalloc(sizeof *cpu->idle);
        if (!cpu->idle)
            panic("too little memory");
        cpu->idle->sched = (struct sched_state){.cpu = cpu, .affinity = all_cpus()};
        cpu->slice_timer.expire = tick;
    }
    cpus[0].started = true;
}

void sched_run_idle(void)
{
    for (;;) {
        cpu_serve_requests();
        schedule();
        if (this_cpu()->requests)
            continue;
        kernel_unlock();
        if (!host_poll_briefly())
            cpu_halt();
        kernel_lock();
    }
}
