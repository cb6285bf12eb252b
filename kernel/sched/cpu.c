/*
 * The kernel lock, and what CPUs ask of each other. The host may deschedule any CPU, so one that
 * waits for another spins only briefly and then halts until it is interrupted.
 */
#include "kernel/base/page.h"
#include "kernel/base/platform.h"
#include "kernel/sched/sched.h"
#include "kernel/sched/spin.h"

#include <stdatomic.h>

struct cpu cpus[MAX_CPUS];
unsigned cpu_count = 1;

static bool parallel;
static _Alignas(64) _Atomic bool locked;
static _Atomic unsigned lock_waiters;
static _Atomic u64 halted_for_lock;
/* The lock's holder, while it is halted until another CPU enters the kernel. */
static struct cpu *_Atomic halted_for_entry;

void kernel_lock_go_parallel(void)
{
    locked = true;
    parallel = true;
}

static bool try_lock(void)
{
    return !locked && !atomic_exchange(&locked, true);
}

static void wait_for_lock(struct cpu *cpu)
{
    static struct spin_history history;
    u64 deadline = spin_begin(&history, SPIN_TIME);
    bool taken;

    /* Also a fence, between clearing `in_user` and looking for a CPU that waits for that. */
    lock_waiters++;
    const struct cpu *holder = halted_for_entry;

    if (holder)
        arch_interrupt_cpu(holder);
    while (!(taken = try_lock()) && spin_continue(deadline)) {
    }
    spin_end(&history, taken);
    while (!taken) {
        /* Either the unlock sees this bit, or the attempt after it sees the unlock. */
        halted_for_lock |= BIT(cpu->id);
        taken = try_lock();
        if (!taken)
            arch_halt();
        halted_for_lock &= ~BIT(cpu->id);
    }
    lock_waiters--;
}

void kernel_lock(void)
{
    if (!parallel)
        return;
    struct cpu *cpu = this_cpu();

    if (unlikely(atomic_exchange(&locked, true)))
        wait_for_lock(cpu);
    if (unlikely(cpu->requests & CPU_FLUSH_TLB)) {
        cpu->requests &= ~CPU_FLUSH_TLB;
        if (cpu->space)
            arch_space_load(&space_head(cpu->space)->arch);
    }
}

void kernel_unlock(void)
{
    if (!parallel)
        return;
    locked = false;
    u64 sleepers = halted_for_lock;

    if (unlikely(sleepers)) {
        /* The next after this one, so that each has its turn. */
        u64 later = sleepers >> this_cpu()->id << this_cpu()->id;
        unsigned id = __builtin_ctzl(later ? later : sleepers);

        halted_for_lock &= ~BIT(id);
        arch_interrupt_cpu(&cpus[id]);
    }
}

bool kernel_lock_is_wanted(void)
{
    return lock_waiters;
}

void cpu_request(struct cpu *cpu, enum cpu_request request)
{
    /* Pairs with cpu_halt: it sees the request, or this sees it halted. */
    if (!(atomic_fetch_or(&cpu->requests, request) & request) && cpu != this_cpu() &&
        (cpu->in_user || cpu->halted))
        arch_interrupt_cpu(cpu);
}

void cpu_halt(void)
{
    struct cpu *cpu = this_cpu();

    cpu->halted = true;
    if (!(cpu->requests & ~CPU_FLUSH_TLB))
        arch_halt();
    atomic_store_explicit(&cpu->halted, false, memory_order_relaxed);
}

void cpu_serve_requests(void)
{
    struct cpu *cpu = this_cpu();

    if (!cpu->requests)
        return;
    unsigned requests = atomic_fetch_and(&cpu->requests, CPU_RESCHEDULE | CPU_FLUSH_TLB);

    cpu->serving_requests = true;
    if (requests & CPU_TIMER)
        timer_interrupt();
    if (requests & CPU_EVENTS)
        platform->serve_events();
    cpu->serving_requests = false;
    sched_arm_tick(cpu);
}

/* A CPU that has entered the kernel goes no further until we drop the lock. */
static void pull_from_user(u64 targets)
{
    static struct spin_history history;

    for (u64 left = targets; left; left &= left - 1)
        arch_interrupt_cpu(&cpus[__builtin_ctzl(left)]);
    for (u64 left = targets; left; left &= left - 1) {
        const struct cpu *cpu = &cpus[__builtin_ctzl(left)];
        u64 deadline = spin_begin(&history, SPIN_TIME);

        while (cpu->in_user && spin_continue(deadline)) {
        }
        spin_end(&history, !cpu->in_user);
        if (!cpu->in_user)
            continue;
        halted_for_entry = this_cpu();
        while (cpu->in_user)
            arch_halt();
        halted_for_entry = NULL;
    }
}

void cpu_flush_others(const struct space *space)
{
    u64 running = 0;

    if (!parallel)
        return;
    FOR_EACH_CPU(cpu) {
        if (cpu->space != space || cpu == this_cpu())
            continue;
        cpu->requests |= CPU_FLUSH_TLB;
        running |= cpu->in_user ? BIT(cpu->id) : 0;
    }
    pull_from_user(running);
}

void cpu_fence_others(void)
{
    u64 running = 0;

    FOR_EACH_CPU(cpu)
        running |= cpu->in_user ? BIT(cpu->id) : 0;
    pull_from_user(running);
}

void cpu_load_space(struct space *space)
{
    struct cpu *cpu = this_cpu();
    struct page *old_root = cpu->root_table;

    if (cpu->space == space)
        return;
    cpu->space = space;
    cpu->root_table = page_get(page_of(space_head(space)->arch.root));
    arch_space_load(&space_head(space)->arch);
    if (old_root)
        page_put(old_root);
}
