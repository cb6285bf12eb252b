/* Tasks (threads) and processes. What a field points to belongs to the layer that defines it. */
#pragma once

#include "kernel/sched/sched.h"
#include "kernel/sched/signal_state.h"

#include <linux/resource.h>

#define TASK_NAME_SIZE 16
#define DEFAULT_TIMER_SLACK (50 * NS_PER_US)

struct usage {
    u64 user_ns, system_ns;
    u64 faults;
    u64 voluntary_switches, forced_switches;
    u64 peak_resident_pages;
};

struct task {
    struct arch_task arch;
    struct sched_state sched;
    struct task_signals signals;

    unsigned references; /* One until it has left its CPU for good, and one while it is a leader. */
    struct pid *pid;
    struct process *process;
    TAILQ_ENTRY(task) thread_link;
    char name[TASK_NAME_SIZE];
    u64 start_time;
    struct usage usage; /* For times, call task_usage. */

    /* All but `cred` are NULL once it is exiting. */
    struct cred *cred;
    struct space *space;
    struct fd_table *files;
    struct fs_context *fs;

    bool exiting;
    bool no_new_privileges;
    bool copy_lacked_memory; /* In this system call. */
    /* Kernel code that a new task runs first. */
    void (*prologue)(void *argument);
    void *prologue_argument;
    int *set_tid, *clear_tid;
    struct task *vfork_parent, *vfork_child;
    void *robust_list;
    /* Those that wait for its priority-inheriting futexes, and its own wait for one. */
    LIST_HEAD(, futex_waiter) lenders;
    struct futex_waiter *awaited_lock;
    u64 resumed_deadline; /* See deadline_resume; 0 if none. */
    u64 timer_slack;
    unsigned personality;
};

struct process {
    struct pid *pid, *group, *session;
    int id, parent_id;          /* Copies that system calls read without the kernel lock. */
    TAILQ_HEAD(, task) threads; /* Those that have not exited. */
    unsigned thread_count, stopped_threads;
    /* The first thread. It stays, perhaps `exiting`, until the process is reaped. */
    struct task *leader;

    struct process *parent;
    TAILQ_HEAD(, process) children;
    TAILQ_HEAD(, process) changed_children; /* Those that may have something for wait. */
    TAILQ_ENTRY(process) sibling_link, changed_link;
    bool is_listed_changed;
    LIST_ENTRY(process) group_link;
    struct waitqueue child_changes;

    bool exiting, zombie, stopped, has_executed;
    bool subreaper, undumpable;
    int memory_barriers;         /* The kinds that it has registered for. */
    bool detached_from_terminal; /* By TIOCNOTTY; inherited until setsid. */
    struct task *executing;      /* In execve, waiting for the other threads to end. */
    int exit_status;             /* As wait gives it. */
    int unreported_status;       /* A stop or continue that wait has not reported, or 0. */
    int exit_signal, parent_death_signal;
    int launch_id; /* The host's name for it, or -1. */
    int oom_score_adjustment;

    struct process_signals signals;
    struct process_timers *timers;
    struct semaphore_undo *semaphore_undo;
    struct rlimit limits[RLIM_NLIMITS];
    struct usage ended_threads, reaped_children;
};

#define current (this_cpu()->task)

#define FOR_EACH_THREAD(task, process)                               \
    for (struct task *task = TAILQ_FIRST(&(process)->threads); task; \
         task = TAILQ_NEXT(task, thread_link))

/* Pending for the task or its process, blocked or not. */
static inline u64 signals_pending(const struct task *task)
{
    return task->signals.queue.pending | task->process->signals.queue.pending;
}

static inline bool task_is_killed(const struct task *task)
{
    return task->signals.queue.pending & SIGNAL_BIT(SIGKILL);
}

/* Whether an interruptible call should end. */
static inline bool task_is_signalled(const struct task *task)
{
    return (signals_pending(task) & ~task->signals.blocked) || task->process->signals.stop_signal;
}
