/* execve. All that can fail is done in a new address space, before the old program is touched. */
#include "kernel/proc/exec.h"

#include "kernel/fs/process.h"
#include "kernel/lib/random.h"
#include "kernel/mman/mman.h"
#include "kernel/proc/lifecycle.h"
#include "kernel/signal/signal.h"
#include "kernel/task/syscall.h"
#include "kernel/time/process_timers.h"

#include <linux/personality.h>

#define MAX_STRING_SIZE (32 * PAGE_SIZE)
#define MAX_SCRIPT_DEPTH 5
/* As much of a script's first line as Linux reads. */
#define HEADER_SIZE 256
#define STACK_RANDOM_RANGE BIT(34)
#define MMAP_RANDOM_RANGE BIT(40)
/* Kept free for the stack to grow into. */
#define MIN_STACK_GAP (128UL << 20)
#define MAX_STACK_GAP (USER_END / 4)

u64 random_offset(u64 range, u64 unit)
{
    return current->personality & ADDR_NO_RANDOMIZE ? 0 : ALIGN_DOWN(random_u64() % range, unit);
}

static char *skip_blanks(char *text)
{
    return text + strspn(text, " \t");
}

/* Cuts a script's first line into its interpreter and argument, which may be empty. */
static int parse_script_line(char *header, char **interpreter, char **argument)
{
    char *end = memchr(header, '\n', HEADER_SIZE);
    bool whole = end;

    end = whole ? end : header + HEADER_SIZE - 1;
    *end = 0;
    *interpreter = skip_blanks(header + 2);
    char *separator = *interpreter + strcspn(*interpreter, " \t");

    /* A name that was cut short would be the wrong program. */
    if (separator == *interpreter || (!whole && separator == end))
        return -ENOEXEC;
    for (end = separator + strlen(separator); end > separator && strchr(" \t", end[-1]);)
        *--end = 0;
    *argument = skip_blanks(separator);
    *separator = 0;
    return 0;
}

/* Replaces the first argument by the interpreter, its argument if any, and the script. */
static int prepend_interpreter(struct program *program, const char *interpreter,
                               const char *argument, const char *script)
{
    const char *added[] = {interpreter, *argument ? argument : script, script};
    size_t count = *argument ? 3 : 2, dropped = strlen(program->strings) + 1;
    size_t size = program->strings_size - dropped;

    for (size_t i = 0; i < count; i++)
        size += strlen(added[i]) + 1;
    char *strings = kmalloc(size), *end = strings;

    if (!strings)
        return size > KMALLOC_MAX ? -E2BIG : -ENOMEM;
    for (size_t i = 0; i < count; i++)
        end += strlcpy(end, added[i], strings + size - end) + 1;
    memcpy(end, program->strings + dropped, program->strings_size - dropped);
    kfree(program->strings);
    program->strings = strings;
    program->strings_size = size;
    program->argument_count += count - 1;
    return 0;
}

/* Leaves `file` at the first that is no script. */
static int follow_scripts(struct program *program, bool path_is_lost)
{
    for (int depth = 0;; depth++) {
        char header[HEADER_SIZE] = "", *interpreter, *argument;
        long error = file_read_at(program->file, header, sizeof header, 0);

        if (error < 0 || header[0] != '#' || header[1] != '!')
            return (int)MIN(error, 0);
        if (depth == MAX_SCRIPT_DEPTH || path_is_lost)
            return path_is_lost ? -ENOENT : -ELOOP;
        error = parse_script_line(header, &interpreter, &argument);
        if (!error)
            error = prepend_interpreter(program, interpreter, argument,
                                        depth ? program->strings : program->path);
        if (error)
            return (int)error;
        struct file *file = fs_open_executable(AT_FDCWD, interpreter, 0);

        if (pointer_error(file)) {
            program->complaint =
                strchr(interpreter, '\r')
                    ? "its #! line ends in a carriage return (Windows line endings)"
                    : "the interpreter on its #! line cannot be opened";
            return (int)pointer_error(file);
        }
        file_put(program->file);
        program->file = file;
    }
}

static int build_space(struct program *program)
{
    u64 stack_top = USER_END - random_offset(STACK_RANDOM_RANGE, PAGE_SIZE);
    u64 gap = MIN(MAX(current_limit(RLIMIT_STACK), MIN_STACK_GAP), MAX_STACK_GAP) + MIN_STACK_GAP;
    struct image image = {0};

    program->space = space_create();
    if (!program->space)
        return -ENOMEM;
    program->space->mmap_top =
        ALIGN_DOWN(stack_top - gap, PAGE_SIZE) - random_offset(MMAP_RANDOM_RANGE, PAGE_SIZE);
    program->space->executable = file_get(program->file);

    int error = elf_load(program, &image);

    if (!error)
        error = space_map_vdso(program->space);
    return error ? error : program_build_stack(program, &image, stack_top);
}

/* Sleeps. False if this task was killed meanwhile. */
static bool become_only_thread(void)
{
    struct task *task = current;
    struct process *process = task->process;

    if (task_is_killed(task))
        return false;
    process->executing = task;
    process_kill_other_threads();
    while (process->thread_count > 1 && !task_sleep(SLEEP_KILLABLE, NO_DEADLINE)) {
    }
    process->executing = NULL;
    return !task_is_killed(task);
}

/* The process keeps its ID, so a thread that is not the leader takes the leader's place. */
static void become_leader(void)
{
    struct task *task = current, *old = task->process->leader;

    if (old == task)
        return;
    task->pid->task = NULL;
    pid_put(task->pid);
    task->pid = old->pid;
    task->pid->task = task->process->leader = task;
    task->start_time = old->start_time;
    task->references++;
    task_put(old);
}

static int commit(struct program *program, const char *name)
{
    struct task *task = current;
    struct process *process = task->process;

    if (!become_only_thread())
        return -EINTR;
    struct signal_actions *actions = signal_actions_copy(process->signals.actions);
    struct cred *cred = cred_copy(task->cred, task->cred->group_count);

    if (!actions || !cred || fd_table_unshare()) {
        kfree(actions);
        kfree(cred);
        process_kill(process, SIGKILL);
        return -ENOMEM;
    }
    task_leave_space();
    become_leader();
    cpu_load_space(program->space);
    if (task->space)
        space_put(task->space);
    task->space = space_get(program->space);

    signal_actions_put(process->signals.actions);
    signal_actions_reset(actions);
    process->signals.actions = actions;
    task->signals.alternate_stack = (stack_t){.ss_flags = SS_DISABLE};
    cred_apply_exec(cred);
    cred_commit(cred);
    timers_delete_posix(process);
    fd_table_close_on_exec(task->files);
    process->has_executed = true;
    process->undumpable = cred->user.real != cred->user.effective;
    process->memory_barriers = 0;
    process->exit_signal = SIGCHLD;
    strncpy(task->name, name, sizeof task->name - 1);
    arch_task_reset(program->entry, program->stack_pointer);
    return 0;
}

static const char *last_component(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

/* From kmalloc, since execve's stack already holds two paths; or NULL. */
static char *path_through_descriptor(int fd, const char *rest)
{
    size_t size = sizeof "/dev/fd/2147483647/" + strlen(rest);
    char *path = kmalloc(size);

    if (path)
        snprintf(path, size, "/dev/fd/%d%s%s", fd, *rest ? "/" : "", rest);
    return path;
}

int program_execute(struct program *program, int directory_fd, int at_flags)
{
    const char *given = program->path;
    bool by_descriptor = directory_fd != AT_FDCWD && *given != '/';
    char *path = NULL;

    program->complaint = NULL;
    program->space = NULL;
    program->file = fs_open_executable(directory_fd, given, at_flags);
    if (pointer_error(program->file))
        return (int)pointer_error(program->file);
    if (by_descriptor)
        program->path = path = path_through_descriptor(directory_fd, given);
    int error = program->path
                    ? follow_scripts(program, by_descriptor && fd_closes_on_exec(directory_fd))
                    : -ENOMEM;

    if (!error)
        error = build_space(program);
    if (!error)
        error = commit(program, last_component(program->path));
    if (program->space)
        space_put(program->space);
    file_put(program->file);
    kfree(path);
    program->path = given;
    return error;
}

/* Appends the program's list to `strings`, which has `*room` bytes and grows. Gives the count. */
static long collect_strings(struct program *program, size_t *room, const char *const *list,
                            size_t *budget)
{
    for (long count = 0;;) {
        const char *string = NULL;

        if (list && get_user(&string, list + count))
            return -EFAULT;
        if (!string)
            return count;
        size_t available = MIN(*room - program->strings_size, MAX_STRING_SIZE);
        long length = string_from_user(program->strings + program->strings_size, string, available);

        if (length == -ENAMETOOLONG && available < MAX_STRING_SIZE && *room < KMALLOC_MAX) {
            char *larger = kmalloc(*room *= 2);

            if (!larger)
                return -ENOMEM;
            memcpy(larger, program->strings, program->strings_size);
            kfree(program->strings);
            program->strings = larger;
            continue;
        }
        if (length < 0 || length + 1 + sizeof string > *budget)
            return length == -EFAULT ? length : -E2BIG;
        *budget -= length + 1 + sizeof string;
        program->strings_size += length + 1;
        count++;
    }
}

SYSCALL_LIMIT(execveat, "2 MiB of arguments and environment; set-user-ID bits have no effect");
SYSCALL(execveat, int, directory_fd, const char *, user_path, const char *const *, arguments,
        const char *const *, environment, int, flags)
{
    size_t room = PAGE_SIZE, budget = MAX(current_limit(RLIMIT_STACK) / 4, ARG_MAX);
    char path[PATH_MAX];
    long result = string_from_user(path, user_path, sizeof path);

    if (result < 0 || flags & ~(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW))
        return result < 0 ? result : -EINVAL;
    struct program program = {.path = path, .strings = kmalloc(room)};

    result = program.strings ? collect_strings(&program, &room, arguments, &budget) : -ENOMEM;
    /* As on Linux, there is always a first argument. */
    if (!result)
        program.strings[program.strings_size++] = 0;
    program.argument_count = MAX(result, 1);
    if (result >= 0)
        result = collect_strings(&program, &room, environment, &budget);
    program.environment_count = result;
    if (result >= 0)
        result = program_execute(&program, directory_fd, flags);
    kfree(program.strings);
    return result;
}

SYSCALL_LIMIT(execve, "as execveat");
SYSCALL(execve, const char *, path, const char *const *, arguments, const char *const *,
        environment)
{
    return sys_execveat(AT_FDCWD, path, arguments, environment, 0);
}
