/* Process 1. It has no program: it does for the host what a shell does for its user. */
#include "hypercall/hostcall.h"
#include "kernel/fs/process.h"
#include "kernel/proc/launch.h"
#include "kernel/proc/lifecycle.h"
#include "kernel/signal/signal.h"
#include "kernel/tty/tty.h"

/* Enough for most answers, which then need only one call. */
#define USUAL_ANSWER_SIZE (2 * PAGE_SIZE)

static bool launch_waiting;

static void report(int launch_id, int status)
{
    bool ends_guest = !launch_id && status != STATUS_STOPPED(status >> 8);

    if (ends_guest) {
        fs_shut_down();
        FOR_EACH_CPU(cpu)
            counters->system_calls += cpu->system_calls;
    }
    host_call(HC_STATUS, hc_value(launch_id), hc_value(status));
    while (ends_guest)
        arch_halt();
}

/* The answer to a call that gives its own size, from kmalloc; NULL if it is empty. */
static void *fetch(enum hc_op op, size_t *size)
{
    for (size_t room = USUAL_ANSWER_SIZE;; room = *size) {
        void *answer = kmalloc(room);
        long result = answer ? host_call(op, hc_bytes(answer, room)) : -ENOMEM;

        *size = result;
        if (result > 0 && *size <= room)
            return answer;
        kfree(answer);
        if (result < 0) {
            log_line("too little memory for the mounts, arguments and environment");
            report(0, STATUS_EXITED(STATUS_PICKET_FAILED));
        }
        if (result <= 0)
            return NULL;
    }
}

static void mount_all(void)
{
    size_t size;
    char *table = fetch(HC_MOUNTS, &size);

    for (size_t offset = 0; offset < size;) {
        const struct hc_mount *entry = (const void *)(table + offset);
        int error = fs_mount_entry(entry);

        if (!error && !current->fs && !(current->fs = fs_context_create(0)))
            error = -ENOMEM;
        if (error) {
            log_line("cannot set up %s in the guest: %s", entry->strings, describe_error(error));
            report(0, STATUS_EXITED(STATUS_PICKET_FAILED));
        }
        offset += entry->size;
    }
    kfree(table);
}

static void start_next_program(void)
{
    size_t size;
    struct hc_launch *launch = fetch(HC_LAUNCH, &size);

    if (!launch) {
        launch_waiting = false;
        return;
    }
    int id = (int)launch->id;
    bool is_job = !(launch->flags & HC_LAUNCH_SESSION);
    struct task *task = task_spawn(launch_program, launch);

    if (!pointer_error(task)) {
        task->process->launch_id = id;
        if (is_job)
            process_join_group(task->process, task->pid);
        return;
    }
    kfree(launch);
    log_line("cannot start the program: %s", describe_error(pointer_error(task)));
    report(id, STATUS_EXITED(STATUS_PICKET_FAILED));
}

static void tend_child(struct process *child)
{
    int status = child->zombie ? child->exit_status : child->unreported_status;

    if (child->launch_id >= 0 && status != STATUS_CONTINUED && (status || child->zombie))
        report(child->launch_id, status);
    child->unreported_status = 0;
    process_unlist_changed(child);
    if (child->zombie)
        process_reap(child);
}

void init_main(void *unused)
{
    mount_all();
    /* The program is to start on this CPU, and leave the others off. */
    current->sched.hands_over = true;
    start_next_program();
    /* Events, such as signals, have waited until there is a program for them. */
    cpu_request(this_cpu(), CPU_HOST_EVENTS);
    for (;;) {
        if (!TAILQ_EMPTY(&init_process->changed_children))
            tend_child(TAILQ_FIRST(&init_process->changed_children));
        else if (launch_waiting)
            start_next_program();
        else
            waitqueue_sleep(&init_process->child_changes, 0, SLEEP_UNINTERRUPTIBLE, NO_DEADLINE);
    }
}

void launch_announce(void)
{
    launch_waiting = true;
    waitqueue_wake(&init_process->child_changes, 0);
}

void launch_signal(int launch_id, int number, bool from_terminal)
{
    siginfo_t info = signal_from_kernel(number);
    struct process *program;

    if (number < 1 || number > SIGNAL_COUNT)
        return;
    if (!from_terminal)
        info.si_code = SI_USER;
    if (launch_id == (int)HC_EVERY_PROCESS) {
        FOR_EACH_PROCESS(process)
            if (process != init_process)
                signal_process(process, &info);
        return;
    }
    TAILQ_FOREACH(program, &init_process->children, sibling_link)
        if (program->launch_id == launch_id)
            break;
    if (!program)
        return;
    struct pid *foreground = from_terminal ? tty_foreground_group(program->session) : NULL;

    if (from_terminal)
        signal_group(foreground ? foreground : program->group, number);
    else
        signal_process(program, &info);
}
