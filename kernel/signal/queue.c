/* Queueing signals, choosing the thread that gets one, and taking them off. */
#include "kernel/signal/internal.h"

#define FAULT_SIGNALS                                                                      \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGTRAP) | \
     SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGSYS))

/*
 * Set while signalfds hear of a signal. One with O_ASYNC would answer with another signal, and so
 * on down the stack without end. Linux sends none for them.
 */
static bool announcing;

siginfo_t signal_from_kernel(int number)
{
    siginfo_t info;

    memset(&info, 0, sizeof info);
    info.si_signo = number;
    info.si_code = SI_KERNEL;
    return info;
}

siginfo_t signal_from_current(int number, int code)
{
    siginfo_t info = signal_from_kernel(number);

    info.si_code = code;
    info.si_pid = current->process->id;
    info.si_uid = current->cred->user.real;
    return info;
}

void signal_unqueue_entry(struct queued_signal *entry)
{
    struct signal_queue *queue = entry->queue;
    int number = entry->info.si_signo;

    if (!queue)
        return;
    TAILQ_REMOVE(&queue->entries, entry, link);
    entry->queue = NULL;
    if (!--queue->counts[number - 1])
        queue->pending &= ~SIGNAL_BIT(number);
}

static void consume(struct process *process, struct queued_signal *entry, siginfo_t *info)
{
    signal_unqueue_entry(entry);
    if (info)
        *info = entry->info;
    if (entry->taken) {
        entry->taken(entry, info);
    } else {
        process->signals.queued_count--;
        kfree(entry);
    }
}

void signal_discard(struct process *process, struct signal_queue *queue, u64 set)
{
    struct queued_signal *entry, *next;

    if (!(queue->pending & set))
        return;
    TAILQ_FOREACH_SAFE(entry, &queue->entries, link, next)
        if (SIGNAL_BIT(entry->info.si_signo) & set)
            consume(process, entry, NULL);
    queue->pending &= ~set;
}

void signal_discard_everywhere(struct process *process, u64 set)
{
    signal_discard(process, &process->signals.queue, set);
    FOR_EACH_THREAD(task, process)
        signal_discard(process, &task->signals.queue, set);
}

int signal_take(u64 set, siginfo_t *info)
{
    struct task *task = current;
    struct signal_queue *queue =
        task->signals.queue.pending & set ? &task->signals.queue : &task->process->signals.queue;
    u64 candidates = queue->pending & set;
    struct queued_signal *entry;

    if (!candidates)
        return 0;
    /* A fault's handler must see the faulting instruction, not another handler's first. */
    int number =
        __builtin_ctzl(candidates & FAULT_SIGNALS ? candidates & FAULT_SIGNALS : candidates) + 1;

    TAILQ_FOREACH(entry, &queue->entries, link) {
        if (entry->info.si_signo == number) {
            consume(task->process, entry, info);
            return number;
        }
    }
    /* There was no room to keep its details. */
    queue->pending &= ~SIGNAL_BIT(number);
    *info = signal_from_kernel(number);
    info->si_code = SI_USER;
    return number;
}

void signal_interrupt(struct task *task)
{
    const struct sched_state *sched = &task->sched;
    bool killed = task_is_killed(task);

    if (sched->state == TASK_STOPPED && killed) {
        task->process->stopped_threads--;
        sched_make_runnable(task);
    } else if (sched->state == TASK_SLEEPING) {
        if (sched->sleep_mode == SLEEP_INTERRUPTIBLE ||
            (sched->sleep_mode == SLEEP_KILLABLE && killed))
            task_wake(task);
    } else if (sched->cpu->task == task && task != current) {
        cpu_request(sched->cpu, CPU_CHECK_TASK);
    }
}

static bool accepts(const struct task *task, int number)
{
    return !task->exiting && !(task->signals.blocked & ~task->signals.awaited & SIGNAL_BIT(number));
}

static struct task *choose_thread(struct process *process, int number)
{
    /* A profiler wants the thread that was using the CPU. */
    for (unsigned i = 0; (number == SIGPROF || number == SIGVTALRM) && i < cpu_count; i++) {
        struct task *running = cpus[(this_cpu()->id + i) % cpu_count].task;

        if (running->process == process && accepts(running, number))
            return running;
    }
    FOR_EACH_THREAD(task, process)
        if (accepts(task, number))
            return task;
    return NULL;
}

void signal_retarget(u64 set)
{
    struct process *process = current->process;

    set &= process->signals.queue.pending;
    for (struct task *task = TAILQ_FIRST(&process->threads); task && set;
         task = TAILQ_NEXT(task, thread_link)) {
        u64 taken = set & (~task->signals.blocked | task->signals.awaited);

        if (task != current && taken) {
            set &= ~taken;
            signal_interrupt(task);
        }
    }
}

void signal_set_blocked(u64 blocked)
{
    struct task_signals *signals = &current->signals;
    u64 added = blocked & ~signals->blocked;

    signals->blocked = blocked & ~UNBLOCKABLE_SIGNALS;
    signal_retarget(added);
}

void signal_thread_exits(void)
{
    struct task *task = current;

    signal_discard(task->process, &task->signals.queue, UINT64_MAX);
    signal_retarget(UINT64_MAX);
    signal_check_stopped(task->process);
}

static void resume(struct process *process)
{
    signal_discard_everywhere(process, STOP_SIGNALS);
    if (!process->signals.stop_signal)
        return;
    process->signals.stop_signal = 0;
    process->stopped_threads = 0;
    FOR_EACH_THREAD(task, process)
        if (task->sched.state == TASK_STOPPED)
            sched_make_runnable(task);
    if (process->stopped)
        process_report_change(process, STATUS_CONTINUED);
    process->stopped = false;
}

/* Applies what sending does by itself, and says whether the signal is to be queued. */
static bool prepare(struct process *process, const struct task *task, int number)
{
    const struct task *first = task ? task : process_live_thread(process);

    if (process->exiting || process == init_process || (task && task->exiting))
        return false;
    if (number == SIGKILL) {
        process_kill(process, SIGKILL);
        return false;
    }
    if (number == SIGCONT)
        resume(process);
    else if (SIGNAL_BIT(number) & STOP_SIGNALS)
        signal_discard_everywhere(process, SIGNAL_BIT(SIGCONT));
    /* The action may have changed by the time that it is unblocked. */
    return first->signals.blocked & SIGNAL_BIT(number) || !signal_is_ignored(process, number);
}

/* `entry` may be NULL. */
static void post(struct process *process, struct task *task, int number,
                 struct queued_signal *entry)
{
    struct signal_queue *queue = task ? &task->signals.queue : &process->signals.queue;

    if (entry) {
        entry->queue = queue;
        TAILQ_INSERT_TAIL(&queue->entries, entry, link);
        queue->counts[number - 1]++;
    }
    queue->pending |= SIGNAL_BIT(number);
    announcing = true;
    waitqueue_wake(&process->signals.arrivals, 0);
    announcing = false;
    if (!task)
        task = choose_thread(process, number);
    if (!task || !accepts(task, number))
        return;
    /* A fatal signal acts at once, even on a task that only SIGKILL could wake. */
    if (signal_handler(process, number) == (u64)SIG_DFL && !process->signals.stop_signal &&
        !(SIGNAL_BIT(number) & (STOP_SIGNALS | IGNORED_BY_DEFAULT | task->signals.blocked)))
        process_kill(process, number);
    else
        signal_interrupt(task);
}

static int send(struct process *process, struct task *task, const siginfo_t *info)
{
    const struct signal_queue *queue = task ? &task->signals.queue : &process->signals.queue;
    int number = info->si_signo;
    bool real_time = number >= SIGRTMIN;

    if (announcing || !prepare(process, task, number) ||
        (!real_time && queue->pending & SIGNAL_BIT(number)))
        return 0;
    u64 limit = process->limits[RLIMIT_SIGPENDING].rlim_cur;
    bool has_room = process->signals.queued_count < limit || (!real_time && info->si_code >= 0);
    struct queued_signal *entry = has_room ? kmalloc(sizeof *entry) : NULL;

    if (entry) {
        *entry = (struct queued_signal){.info = *info};
        process->signals.queued_count++;
    } else if (real_time && info->si_code != SI_USER) {
        return -EAGAIN;
    }
    post(process, task, number, entry);
    return 0;
}

int signal_task(struct task *task, const siginfo_t *info)
{
    return send(task->process, task, info);
}

int signal_process(struct process *process, const siginfo_t *info)
{
    return send(process, NULL, info);
}

void signal_queue_entry(struct process *process, struct task *task, struct queued_signal *entry)
{
    if (prepare(process, task, entry->info.si_signo))
        post(process, task, entry->info.si_signo, entry);
}

void signal_group(struct pid *group, int number)
{
    siginfo_t info = signal_from_kernel(number);
    struct process *member;

    LIST_FOREACH(member, &group->group, group_link)
        signal_process(member, &info);
}

void signal_raise(int number)
{
    siginfo_t info = signal_from_current(number, SI_USER);

    signal_task(current, &info);
}

bool signal_is_blocked_or_ignored(int number)
{
    return current->signals.blocked & SIGNAL_BIT(number) ||
           signal_handler(current->process, number) == (u64)SIG_IGN;
}

void signal_force(const siginfo_t *info)
{
    if (signal_is_blocked_or_ignored(info->si_signo))
        process_kill(current->process, info->si_signo);
    else
        signal_task(current, info);
}
