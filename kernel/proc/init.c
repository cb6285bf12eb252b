/* Process 1. It has no program: it does for the platform what a shell does for its user. */
#include "kernel/base/platform.h"
#include "kernel/proc/launch.h"
#include "kernel/proc/lifecycle.h"
#include "kernel/signal/signal.h"
#include "kernel/task/syscall.h"
#include "kernel/tty/tty.h"

#include <linux/reboot.h>

static bool launch_waiting;

struct task *init_spawn(void (*prologue)(void *launch), struct hc_launch *launch)
{
    int id = (int)launch->id;
    struct task *task = task_spawn(prologue, launch);

    if (!pointer_error(task)) {
        task->process->launch_id = id;
        return task;
    }
    kfree(launch);
    log_line("cannot start the program: %s", describe_error(pointer_error(task)));
    platform->report(id, STATUS_EXITED(STATUS_PICKET_FAILED));
    return NULL;
}

static void tend_child(struct process *child)
{
    int status = child->zombie ? child->exit_status : child->unreported_status;

    if (child->launch_id >= 0 && status != STATUS_CONTINUED && (status || child->zombie))
        platform->report(child->launch_id, status);
    child->unreported_status = 0;
    process_unlist_changed(child);
    if (child->zombie)
        process_reap(child);
}

void init_main(void *unused)
{
    platform->mount_all();
    /* The program is to start on this CPU, and leave the others off. */
    current->sched.hands_over = true;
    platform->start_next();
    for (;;) {
        if (!TAILQ_EMPTY(&init_process->changed_children))
            tend_child(TAILQ_FIRST(&init_process->changed_children));
        else if (launch_waiting)
            launch_waiting = platform->start_next();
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

SYSCALL_LIMIT(reboot, "halting, powering off and restarting all end the guest, with status 0");
SYSCALL(reboot, unsigned, magic, unsigned, second_magic, unsigned, command)
{
    if (!capable(CAP_SYS_BOOT))
        return -EPERM;
    if (magic != LINUX_REBOOT_MAGIC1 ||
        (second_magic != LINUX_REBOOT_MAGIC2 && second_magic != LINUX_REBOOT_MAGIC2A &&
         second_magic != LINUX_REBOOT_MAGIC2B && second_magic != LINUX_REBOOT_MAGIC2C))
        return -EINVAL;
    if (command == LINUX_REBOOT_CMD_HALT || command == LINUX_REBOOT_CMD_POWER_OFF ||
        command == LINUX_REBOOT_CMD_RESTART)
        platform->report(0, STATUS_EXITED(0));
    /* As in one of Linux's PID namespaces. */
    return -EINVAL;
}
