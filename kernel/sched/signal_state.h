/* What tasks and processes keep about signals. */
#pragma once

#include "kernel/sched/wait.h"

#include <asm/siginfo.h>
#include <linux/signal.h>

struct process;

#define SIGNAL_COUNT 64
/* A set of signals is a u64. */
#define SIGNAL_BIT(number) BIT((number)-1)
#define UNBLOCKABLE_SIGNALS (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))

/* The kernel's struct sigaction. */
struct signal_action {
    u64 handler, flags, restorer, mask;
};

struct queued_signal {
    TAILQ_ENTRY(queued_signal) link;
    struct signal_queue *queue; /* NULL when on none. */
    /* Set where a timer owns this entry: called in place of freeing it; `info` may be NULL. */
    void (*taken)(struct queued_signal *entry, siginfo_t *info);
    siginfo_t info;
};

struct signal_queue {
    u64 pending;
    u32 counts[SIGNAL_COUNT]; /* Of each signal's entries. A pending one may have none. */
    TAILQ_HEAD(, queued_signal) entries;
};

struct task_signals {
    struct signal_queue queue;
    u64 blocked;
    u64 awaited;       /* In sigtimedwait. */
    u64 saved_blocked; /* Comes back when the system call ends, if `restore_blocked`. */
    bool restore_blocked;
    stack_t alternate_stack;
};

struct signal_actions {
    unsigned references;
    struct signal_action of[SIGNAL_COUNT + 1];
};

struct process_signals {
    struct signal_queue queue;
    struct signal_actions *actions;
    unsigned queued_count;
    int stop_signal;           /* Its threads are stopping, or have. */
    struct waitqueue arrivals; /* Woken for every signal queued to it or to one of its threads. */
    /* Optional. The signal has been given an action that does not ignore it. */
    void (*heeded)(struct process *process, int number);
};
