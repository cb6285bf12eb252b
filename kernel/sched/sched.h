/* CPUs, and which task runs on each. */
#pragma once

#include "kernel/base/machine.h"
#include "kernel/sched/timer.h"
#include "kernel/sched/wait.h"

enum task_state {
    TASK_RUNNABLE,
    TASK_SLEEPING,
    TASK_STOPPED,
    TASK_DEAD,
};

struct sched_state {
    enum task_state state;
    enum sleep_mode sleep_mode;
    struct cpu *cpu; /* Where it runs, waits to run, or last ran. */
    u64 affinity;
    int policy, nice;
    int priority;           /* Real-time, 1 to 99, or 0. */
    int effective_priority; /* Raised by priority inheritance. */
    bool reset_on_fork;
    u64 virtual_runtime; /* CPU time, weighted by `nice`. */
    u64 order;           /* Among tasks of one priority: that, or a real-time task's turn. */
    u64 woke_another_at; /* Or 0. */
    bool hands_over;     /* Last time that it woke a task, it soon slept itself. */
    void (*release)(struct task *task); /* See sched_exit. */
    RB_ENTRY(task) node;
};

struct space;

/* The first member of struct space, and all that is known of one here. */
struct space_head {
    struct arch_space arch;
    size_t peak_resident_pages;
};

static inline struct space_head *space_head(struct space *space)
{
    return (struct space_head *)space;
}

enum cpu_request {
    CPU_TIMER = 1,
    CPU_EVENTS = 2, /* From the host, or the console. */
    CPU_RESCHEDULE = 4,
    CPU_FLUSH_TLB = 8,
    CPU_CHECK_TASK = 16, /* Its task has a signal or a wake-up. */
};

struct cpu {
    struct arch_cpu arch;
    struct task *task;
    unsigned id;

    /* Without the lock. */
    _Atomic unsigned requests;
    _Atomic bool in_user; /* Or about to be, with whatever its TLB holds. */
    _Atomic bool halted;
    u64 system_calls;

    bool started, waits_for_host, serving_requests;
    struct task *idle;
    struct task *dead;       /* Freed once the CPU is off its stack. */
    struct space *space;     /* Whose page tables are loaded, or NULL if it is gone. */
    struct page *root_table; /* Of those, which a reference keeps for as long as they are. */
    RB_HEAD(run_queue, task) queue;
    unsigned queued;
    u64 virtual_clock;
    u64 marked_count;        /* arch_counter at the last cpu_mark_time. */
    i64 uncharged_counts[2]; /* In the kernel, and in the program, since sched_account. */
    u64 accounted_until, slice_start;
    u64 user_ns, system_ns; /* As of sched_account. */
    struct timer slice_timer;
    u64 period_start, real_time_ns; /* What real-time tasks have had of this period. */
    bool throttled;                 /* They have had their share, and others go first. */
    RB_HEAD(timer_tree, timer) timers;
    u64 timer_programmed;
};

extern struct cpu cpus[MAX_CPUS];
extern unsigned cpu_count;

#define FOR_EACH_CPU(cpu) for (struct cpu *cpu = cpus; cpu < cpus + cpu_count; cpu++)

static inline u64 all_cpus(void)
{
    return UINT64_MAX >> (MAX_CPUS - cpu_count);
}

/* Counts switches, wherever the platform wants them counted. */
extern u64 *sched_switches;

/* Tasks that are running or waiting to. */
unsigned sched_runnable_count(void);
/* Over 1, 5 and 15 minutes, in 65536ths. */
void sched_load_averages(u64 loads[3]);

void kernel_lock(void);
void kernel_unlock(void);
/* Before a second CPU starts. Until then the lock is a formality. */
void kernel_lock_go_parallel(void);
bool kernel_lock_is_wanted(void);

/* Has the CPU act on `request` soon, interrupting it if need be. */
void cpu_request(struct cpu *cpu, enum cpu_request request);
/* Runs this CPU's due timers and host events. Only where a sleep would be safe too. */
void cpu_serve_requests(void);
/* Whether this CPU has nothing else to run or serve. */
bool cpu_is_free(void);
/* Without the lock: waits for an interrupt, unless a request is pending. */
void cpu_halt(void);
/* Makes every CPU that has `space` loaded forget its translations before it uses them again. */
void cpu_flush_others(const struct space *space);
/* Returns once every other CPU has passed a full memory barrier. */
void cpu_fence_others(void);
void cpu_load_space(struct space *space);

/* `relieve_memory` may sleep, and is called where memory_wants_relief. */
void sched_init(unsigned count, void (*relieve_memory)(void));
/* Turns the boot stack of this CPU into its idle task. */
_Noreturn void sched_run_idle(void);
void sched_inherit(struct task *child, const struct task *parent);
/* Queues a new, sleeping or stopped task. */
void sched_make_runnable(struct task *task);
/* Sleeps. Gives the CPU to the best task, which may be this one if its state is runnable. */
void schedule(void);
/* Ends the current task. `release` is called once the CPU is off its stack. */
_Noreturn void sched_exit(void (*release)(struct task *task));
/* Sleeps. Lets tasks of the same priority run first. */
void sched_yield_cpu(void);
void sched_set_effective_priority(struct task *task, int priority);
/* How long it runs before an equal gets a turn; TIME_MAX for ever. */
u64 sched_slice(const struct task *task);
void sched_set_affinity(struct task *task, u64 affinity);
/* Notes that the time since the last mark was spent in the program, or in the kernel. */
static inline void cpu_mark_time(struct cpu *cpu, bool in_user)
{
    u64 count = arch_counter();

    cpu->uncharged_counts[in_user] += (i64)(count - cpu->marked_count);
    cpu->marked_count = count;
}

/* Brings the CPU's times, and those of its task, up to date. */
void sched_account(struct cpu *cpu);
/* Sees to it that tasks which wait for this CPU will get their turn. */
void sched_arm_tick(struct cpu *cpu);
/* A new task's first act. */
void sched_finish_switch(void);

/* The current task holds its CPU while the host waits for it, but is asleep to everyone else. */
void sched_begin_host_wait(void);
void sched_end_host_wait(void);

/* While set, work is being held back, which this does: before a task or a CPU sleeps. */
extern void (*sched_held_work)(void);

static inline void sched_flush_held(void)
{
    if (sched_held_work)
        sched_held_work();
}
