/* Finding tasks, processes, groups and sessions by their IDs, and what they have used. */
#pragma once

#include "kernel/sched/task.h"
#include "kernel/task/cred.h"

/* IDs are below this. */
#define PID_LIMIT 4194304

/* A number stays taken while a task, process group, session or pidfd refers to it. */
struct pid {
    int number;
    unsigned references;
    struct task *task;          /* NULL once that thread is gone. */
    struct process *process;    /* NULL unless it names a process that is not yet reaped. */
    LIST_HEAD(, process) group; /* The process group of this number. */
    struct tty *terminal;       /* The controlling terminal of the session of this number. */
    struct waitqueue exited;    /* For pidfds. */
};

/* Process 1 is the kernel's: it starts the host's programs and adopts orphans. */
extern struct process *init_process;

#define FOR_EACH_PROCESS(each) \
    for (struct process *each = process_after(0); each; each = process_after(each->id))

static inline u64 current_limit(int resource)
{
    return current->process->limits[resource].rlim_cur;
}

/* Each gives NULL if there is none, and takes no reference. */
struct pid *pid_find(int number);
struct task *task_find(int tid);
struct process *process_find(int number);
/* The process with the lowest ID above `number`. */
struct process *process_after(int number);
/* A thread that is not exiting if there is one, or else the leader. */
struct task *process_live_thread(struct process *process);

/* A new ID with one reference, or NULL. */
struct pid *pid_alloc(void);
void pid_put(struct pid *pid);

static inline struct pid *pid_get(struct pid *pid)
{
    pid->references++;
    return pid;
}

/* Moves the process to a group, and takes a reference to that. */
void process_join_group(struct process *process, struct pid *group);
/* As setsid. */
long process_start_session(void);
/* Whether no member has a parent in another group of the same session. */
bool group_is_orphaned(const struct pid *group);
/* Whether the current task may read the other's memory and descriptors. */
bool task_may_inspect(const struct task *task);

void usage_add(struct usage *total, const struct usage *part);
struct usage task_usage(struct task *task);
struct usage process_usage(struct process *process);

struct task_totals {
    unsigned live, limit;
    u64 created;
    int last_pid;
};
extern struct task_totals task_totals;
