/*
 * Run queues and switching. Each CPU has a queue, ordered by real-time priority and then by
 * weighted CPU time. A timer runs only while a task is waiting for a CPU.
 */
#include "kernel/base/page.h"
#include "kernel/base/platform.h"
#include "kernel/sched/load.h"
#include "kernel/sched/queue.h"

#include <linux/sched.h>

#define TICK (2 * NS_PER_MS)
/* How long a pausing task gives another CPU to take the lock. */
#define LOCK_HANDOVER_TIME (20 * NS_PER_US)

unsigned runnable_count;
static u64 next_turn, own_switches;
u64 *sched_switches = &own_switches;
void (*sched_held_work)(void);
static void (*relieve)(void);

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
    cpu->real_time_ns += task->sched.effective_priority ? user + system : 0;
    cpu->system_ns += system;
    task->sched.virtual_runtime += (user + system) * time_weight(&task->sched) / 1024;
}

bool cpu_is_free(void)
{
    return !this_cpu()->queued && !this_cpu()->requests;
}

struct task *queue_first(const struct cpu *cpu)
{
    struct task *first = NULL;

    for (struct task *task = RB_ROOT(&cpu->queue); task && unlikely(cpu->throttled);) {
        bool ordinary = !task->sched.effective_priority;

        first = ordinary ? task : first;
        task = ordinary ? RB_LEFT(task, sched.node) : RB_RIGHT(task, sched.node);
    }
    return first ? first : RB_MIN(run_queue, (struct run_queue *)&cpu->queue);
}

void queue_lose_turn(struct task *task)
{
    task->sched.order = ++next_turn;
}

void queue_add(struct task *task, bool keeps_turn)
{
    struct cpu *cpu = task->sched.cpu;

    if (!task->sched.effective_priority)
        task->sched.order = task->sched.virtual_runtime;
    else if (!keeps_turn)
        queue_lose_turn(task);
    RB_INSERT(run_queue, &cpu->queue, task);
    cpu->queued++;
}

void queue_remove(struct task *task)
{
    RB_REMOVE(run_queue, &task->sched.cpu->queue, task);
    task->sched.cpu->queued--;
}

void sched_arm_tick(struct cpu *cpu)
{
    if (cpu->queued && !cpu->slice_timer.cpu)
        timer_start(&cpu->slice_timer, deadline_after(TICK));
}

void sched_finish_switch(void)
{
    struct cpu *cpu = this_cpu();

    if (cpu->dead) {
        arch_task_destroy(cpu->dead);
        cpu->dead->sched.release(cpu->dead);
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
        queue_add(task, true);
    else
        balance_place(task);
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
        balance_steal(cpu);
    if (cpu->requests & CPU_RESCHEDULE)
        cpu->requests &= ~CPU_RESCHEDULE;

    struct task *next = cpu->queued ? queue_first(cpu) : cpu->idle;

    if (next != cpu->idle) {
        queue_remove(next);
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
    ++*sched_switches;
    cpu->task = next;
    if (next->space)
        cpu_load_space(next->space);
    arch_switch(previous, next);
    sched_finish_switch();
}

void sched_exit(void (*release)(struct task *task))
{
    current->sched.state = TASK_DEAD;
    current->sched.release = release;
    schedule();
    __builtin_unreachable();
}

void task_await_memory(void)
{
    while (memory_is_exhausted() && !task_is_killed(current))
        relieve();
}

void task_pause(void)
{
    if (kernel_lock_is_wanted()) {
        u64 deadline = deadline_after(LOCK_HANDOVER_TIME);

        kernel_unlock();
        while (kernel_lock_is_wanted() && clock_monotonic() < deadline)
            arch_relax();
        kernel_lock();
    }
    arch_take_interrupts();
    cpu_serve_requests();
    if (memory_wants_relief)
        relieve();
    if (this_cpu()->requests & CPU_RESCHEDULE)
        schedule();
}

void sched_yield_cpu(void)
{
    struct sched_state *sched = &current->sched;
    const struct task *next = queue_first(this_cpu());

    if (!next)
        return;
    sched_account(this_cpu());
    queue_lose_turn(current);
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

void sched_init(unsigned count, void (*relieve_memory)(void))
{
    relieve = relieve_memory;
    cpu_count = count;
    FOR_EACH_CPU(cpu) {
        cpu->id = cpu - cpus;
        cpu->task = cpu->idle = kzalloc(sizeof *cpu->idle);
        if (!cpu->idle)
            panic("too little memory");
        cpu->idle->sched = (struct sched_state){.cpu = cpu, .affinity = all_cpus()};
        cpu->slice_timer.expire = balance_tick;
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
        sched_flush_held();
        kernel_unlock();
        if (!platform->poll_briefly || !platform->poll_briefly())
            cpu_halt();
        kernel_lock();
    }
}
