/* Making tasks and processes. */
#include "kernel/fs/process.h"
#include "kernel/mm/space.h"
#include "kernel/proc/lifecycle.h"
#include "kernel/signal/signal.h"
#include "kernel/task/syscall.h"
#include "kernel/time/process_timers.h"

/* Tasks may fill about half of memory, so that a fork bomb ends in EAGAIN. */
#define PAGES_PER_TASK 24
#define NAMESPACE_FLAGS                                                                           \
    (CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | \
     CLONE_NEWNET | CLONE_NEWTIME)

void task_put(struct task *task)
{
    if (--task->references)
        return;
    cred_put(task->cred);
    kfree(task);
    task_totals.live--;
}

/* A task with its ID and stack, and the registers of `parent` if that runs a program; or NULL. */
static struct task *task_alloc(struct task *parent)
{
    struct task *task = kzalloc(sizeof *task);

    if (!task || arch_task_create(task, parent->space ? parent : NULL) ||
        !(task->pid = pid_alloc())) {
        if (task)
            arch_task_destroy(task);
        kfree(task);
        return NULL;
    }
    task->references = 1;
    task->cred = cred_get(parent->cred);
    task->start_time = clock_monotonic();
    task->no_new_privileges = parent->no_new_privileges;
    task->timer_slack = parent->timer_slack;
    task->personality = parent->personality;
    task->signals.blocked = parent->signals.blocked;
    task->signals.alternate_stack.ss_flags = SS_DISABLE;
    TAILQ_INIT(&task->signals.queue.entries);
    memcpy(task->name, parent->name, sizeof task->name);
    sched_inherit(task, parent);
    task_totals.live++;
    return task;
}

/* One that nothing refers to yet, with a copy of `actions` unless `share_actions`; or NULL. */
static struct process *process_alloc(struct signal_actions *actions, bool share_actions)
{
    struct process *process = kzalloc(sizeof *process);

    if (process && share_actions)
        actions->references++;
    else if (process)
        actions = signal_actions_copy(actions);
    if (!process || !actions) {
        kfree(process);
        return NULL;
    }
    process->signals.actions = actions;
    process->launch_id = -1;
    TAILQ_INIT(&process->threads);
    TAILQ_INIT(&process->children);
    TAILQ_INIT(&process->changed_children);
    TAILQ_INIT(&process->signals.queue.entries);
    return process;
}

static void process_publish(struct process *process, struct task *leader, struct pid *group,
                            struct pid *session)
{
    process->leader = leader;
    leader->references++;
    process->pid = pid_get(leader->pid);
    process->pid->process = process;
    process->id = process->pid->number;
    process->session = pid_get(session);
    process_join_group(process, group);
}

static void task_publish(struct task *task, struct process *process)
{
    task->process = process;
    task->pid->task = task;
    TAILQ_INSERT_TAIL(&process->threads, task, thread_link);
    process->thread_count++;
    task_totals.created++;
}

void task_create_init(void (*prologue)(void *argument))
{
    static struct cred root = {.references = 1,
                               .permitted = ALL_CAPABILITIES,
                               .effective = ALL_CAPABILITIES,
                               .bounding = ALL_CAPABILITIES};
    static struct signal_actions defaults;
    struct task ancestor = {.name = "init",
                            .cred = &root,
                            .timer_slack = DEFAULT_TIMER_SLACK,
                            .sched.affinity = all_cpus()};
    struct task *task = task_alloc(&ancestor);

    task_totals.limit = MIN(memory_usage.total / PAGES_PER_TASK, PID_LIMIT / 2);
    init_process = process_alloc(&defaults, false);
    if (!task || !init_process || !(task->files = fd_table_create()))
        panic("too little memory");
    limits_set_defaults(init_process->limits);
    process_publish(init_process, task, task->pid, task->pid);
    task_publish(task, init_process);
    task->prologue = prologue;
    sched_make_runnable(task);
}

static int copy_resources(struct task *task, u64 flags)
{
    const struct task *parent = current;

    task->files = flags & CLONE_FILES ? fd_table_get(parent->files) : fd_table_copy(parent->files);
    task->fs = flags & CLONE_FS ? fs_context_get(parent->fs) : fs_context_copy(parent->fs);
    if (!task->files || !task->fs)
        return -ENOMEM;
    if (!parent->space)
        return 0;
    task->space = flags & CLONE_VM ? space_get(parent->space) : space_fork(parent->space);
    return task->space ? 0 : -ENOMEM;
}

static void discard(struct task *task, struct process *new_process)
{
    if (new_process) {
        signal_actions_put(new_process->signals.actions);
        kfree(new_process);
    }
    task_release_resources(task);
    arch_task_destroy(task);
    pid_put(task->pid);
    task_put(task);
}

static void adopt_new_process(struct process *process, struct task *leader,
                              const struct clone_args *request)
{
    struct process *creator = current->process;
    bool sibling = request->flags & CLONE_PARENT;

    memcpy(process->limits, creator->limits, sizeof process->limits);
    process->undumpable = creator->undumpable;
    process->detached_from_terminal = creator->detached_from_terminal;
    process->oom_score_adjustment = creator->oom_score_adjustment;
    process->exit_signal = sibling ? creator->exit_signal : (int)request->exit_signal;
    process->parent = sibling ? creator->parent : creator;
    process->parent_id = process->parent->id;
    TAILQ_INSERT_TAIL(&process->parent->children, process, sibling_link);
    process_publish(process, leader, creator->group, creator->session);
    if (request->flags & CLONE_CLEAR_SIGHAND)
        signal_actions_reset(process->signals.actions);
}

static int give_pidfd(struct task *task, int *user_fd)
{
    int fd = pidfd_create(task->pid, 0);

    if (fd >= 0 && put_user(user_fd, fd)) {
        fd_close(fd);
        return -EFAULT;
    }
    return MIN(fd, 0);
}

/* A task that is ready to be made runnable, or an error pointer. */
static struct task *create(const struct clone_args *request)
{
    struct task *parent = current;
    u64 flags = request->flags;
    bool exempt = !parent->cred->user.real || capable(CAP_SYS_RESOURCE);

    /* Process 1 is not the user's, and the new task is. */
    if (task_totals.live >= task_totals.limit ||
        (!exempt && task_totals.live > current_limit(RLIMIT_NPROC)))
        return error_pointer(-EAGAIN);
    struct task *task = memory_is_short() ? NULL : task_alloc(parent);

    if (!task)
        return error_pointer(-ENOMEM);
    struct process *process = flags & CLONE_THREAD ? NULL
                                                   : process_alloc(parent->process->signals.actions,
                                                                   flags & CLONE_SIGHAND);
    int error = process || flags & CLONE_THREAD ? copy_resources(task, flags) : -ENOMEM;

    if (!error && flags & CLONE_PIDFD)
        error = give_pidfd(task, (int *)request->pidfd);
    if (error) {
        discard(task, process);
        return error_pointer(error);
    }
    if (process)
        adopt_new_process(process, task, request);
    task_publish(task, process ? process : parent->process);
    if (process && timers_apply_cpu_limit(process))
        process_kill(process, SIGKILL);
    return task;
}

struct task *task_spawn(void (*prologue)(void *argument), void *argument)
{
    struct task *task = create(&(struct clone_args){.exit_signal = SIGCHLD});

    if (!pointer_error(task)) {
        task->prologue = prologue;
        task->prologue_argument = argument;
        sched_make_runnable(task);
    }
    return task;
}

static bool implies(u64 flags, u64 condition, u64 consequence)
{
    return !(flags & condition) || flags & consequence;
}

/* `request->stack` is the new stack pointer. */
static long clone_task(const struct clone_args *request)
{
    struct task *parent = current;
    u64 flags = request->flags;

    if (!implies(flags, CLONE_THREAD, CLONE_SIGHAND) || !implies(flags, CLONE_SIGHAND, CLONE_VM) ||
        (flags & CLONE_FS && flags & (CLONE_NEWNS | CLONE_NEWUSER)) ||
        (flags & CLONE_THREAD && flags & (CLONE_NEWPID | CLONE_NEWUSER)) ||
        (flags & CLONE_PIDFD && flags & (CLONE_THREAD | CLONE_DETACHED)) ||
        (flags & CLONE_CLEAR_SIGHAND && flags & CLONE_SIGHAND) ||
        request->exit_signal > SIGNAL_COUNT)
        return -EINVAL;
    if (flags & NAMESPACE_FLAGS || (flags & CLONE_SETTLS && request->tls >= USER_END))
        return -EPERM;
    /* A signal for the whole group that came first must not miss the child. */
    if (task_is_signalled(parent))
        return -ERESTARTNOINTR;
    struct task *task = create(request);

    if (pointer_error(task))
        return pointer_error(task);
    int tid = task->pid->number;

    if (request->stack)
        user_set_stack_pointer(task->arch.registers, request->stack);
    if (flags & CLONE_SETTLS)
        arch_task_set_tls(task, request->tls);
    if ((flags & (CLONE_VM | CLONE_VFORK)) != CLONE_VM)
        task->signals.alternate_stack = parent->signals.alternate_stack;
    task->set_tid = flags & CLONE_CHILD_SETTID ? (int *)request->child_tid : NULL;
    task->clear_tid = flags & CLONE_CHILD_CLEARTID ? (int *)request->child_tid : NULL;
    if (flags & CLONE_PARENT_SETTID)
        put_user((int *)request->parent_tid, tid);
    if (flags & CLONE_VFORK) {
        task->vfork_parent = parent;
        parent->vfork_child = task;
        parent->sched.hands_over = true;
    }
    sched_make_runnable(task);
    while (parent->vfork_child) {
        if (task_sleep(SLEEP_KILLABLE, NO_DEADLINE) && parent->vfork_child) {
            task->vfork_parent = NULL;
            parent->vfork_child = NULL;
        }
    }
    return tid;
}

SYSCALL_LIMIT(clone, "no namespaces (EPERM); each process has its own SEM_UNDO list");
SYSCALL(clone, u64, flags, void *, stack, int *, parent_tid, int *, child_tid, void *, tls)
{
    if (flags & CLONE_PIDFD && flags & CLONE_PARENT_SETTID)
        return -EINVAL;
    return clone_task(&(struct clone_args){
        .flags = (u32)flags & ~CSIGNAL,
        .pidfd = (u64)parent_tid,
        .child_tid = (u64)child_tid,
        .parent_tid = (u64)parent_tid,
        .exit_signal = flags & CSIGNAL,
        .stack = (u64)stack,
        .tls = (u64)tls,
    });
}

SYSCALL_LIMIT(clone3, "no namespaces, cgroups or chosen IDs");
SYSCALL(clone3, const struct clone_args *, user, size_t, size)
{
    const u64 known =
        (UINT32_MAX & ~(CSIGNAL | CLONE_DETACHED)) | CLONE_NEWTIME | CLONE_CLEAR_SIGHAND;
    struct clone_args request;
    int error = size < CLONE_ARGS_SIZE_VER0
                    ? -EINVAL
                    : struct_from_user(&request, sizeof request, user, size);

    if (error)
        return error;
    if (request.flags & ~known || !request.stack != !request.stack_size ||
        !user_range_ok((void *)request.stack, request.stack_size) ||
        !request.set_tid != !request.set_tid_size ||
        (request.exit_signal && request.flags & (CLONE_THREAD | CLONE_PARENT)))
        return -EINVAL;
    request.stack += request.stack_size;
    return request.set_tid ? -EPERM : clone_task(&request);
}

SYSCALL(fork, void)
{
    return sys_clone(SIGCHLD, NULL, NULL, NULL, NULL);
}

SYSCALL(vfork, void)
{
    return sys_clone(CLONE_VM | CLONE_VFORK | SIGCHLD, NULL, NULL, NULL, NULL);
}

SYSCALL_LIMIT(unshare, "no namespaces (EPERM); CLONE_SYSVSEM has no effect");
SYSCALL(unshare, u64, flags)
{
    struct task *task = current;
    const u64 needs_to_be_alone = CLONE_THREAD | CLONE_SIGHAND | CLONE_VM;

    if (flags & ~(NAMESPACE_FLAGS | needs_to_be_alone | CLONE_FS | CLONE_FILES | CLONE_SYSVSEM) ||
        (flags & needs_to_be_alone && task->space->users > 1))
        return -EINVAL;
    if (flags & NAMESPACE_FLAGS)
        return -EPERM;
    if (flags & CLONE_FS) {
        struct fs_context *own = fs_context_copy(task->fs);

        if (!own)
            return -ENOMEM;
        fs_context_put(task->fs);
        task->fs = own;
    }
    return flags & CLONE_FILES ? fd_table_unshare() : 0;
}
