/* Turning a struct hc_launch into a running program. */
#include "kernel/proc/launch.h"

#include "kernel/base/platform.h"
#include "kernel/fs/file.h"
#include "kernel/fs/process.h"
#include "kernel/proc/exec.h"
#include "kernel/proc/lifecycle.h"
#include "kernel/time/process_timers.h"
#include "kernel/tty/tty.h"

#define LINE_SIZE 512

static const char *next_string(const char *string)
{
    return string + strlen(string) + 1;
}

const char *describe_error(long error)
{
    switch (error) {
    case -ENOENT:
        return "no such file or directory in the guest";
    case -EACCES:
        return "permission denied";
    case -ENOTDIR:
        return "not a directory";
    case -ENOMEM:
        return "too little memory";
    case -E2BIG:
        return "the arguments are too long";
    default:
        return errno_name(error);
    }
}

static void print_to(int fd, const char *format, ...)
{
    struct file *file = fd_get(fd);
    char text[LINE_SIZE];
    va_list arguments;

    if (!file)
        return;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    struct iter from = iter_kernel(text, strlen(text));

    file_write(file, &from, NULL);
    file_put(file);
}

/* The log goes to the first program's caller. A later program has a caller of its own. */
static void complain(const char *action, const char *name, const char *reason)
{
    if (current->process->launch_id)
        print_to(2, "picket: cannot %s %s: %s\n", action, name, reason);
    else
        log_line("cannot %s %s: %s", action, name, reason);
}

static void list_processes(void)
{
    int id = init_process->id;

    print_to(1, "%-10s %7s %7s %s\n", "UID", "PID", "PPID", "CMD");
    /* A write may sleep, so only the ID is kept across it. */
    for (struct process *each; (each = process_after(id));) {
        const struct task *task = process_live_thread(each);
        char name[TASK_NAME_SIZE] = "";

        id = each->id;
        for (int i = 0; task->name[i]; i++)
            name[i] = task->name[i] < ' ' || task->name[i] > '~' ? '?' : task->name[i];
        if (each != current->process)
            print_to(1, "%-10u %7d %7d %s\n", task->cred->user.effective, id, each->parent_id,
                     name);
    }
}

static int adopt_identity(const struct hc_launch *launch)
{
    struct process *process = current->process;
    struct cred *cred = cred_copy(current->cred, launch->group_count);

    if (!cred)
        return -ENOMEM;
    cred->user = (struct ids){launch->uid, launch->uid, launch->uid, launch->uid};
    cred->group = (struct ids){launch->gid, launch->gid, launch->gid, launch->gid};
    memcpy(cred->groups, launch->groups, launch->group_count * sizeof *cred->groups);
    cred_sort_groups(cred);
    cred->bounding = launch->capabilities & ALL_CAPABILITIES;
    cred->inheritable = cred->ambient = launch->ambient_capabilities & cred->bounding;
    cred_apply_exec(cred);
    cred_commit(cred);
    current->no_new_privileges = launch->flags & HC_LAUNCH_NO_NEW_PRIVILEGES;
    /* Process 1 is not counted. */
    if (launch->task_limit && launch->task_limit < task_totals.limit)
        task_totals.limit = launch->task_limit + 1;
    current->fs->umask = launch->umask;
    for (int resource = 0; resource < RLIM_NLIMITS; resource++)
        if (launch->limits_given & BIT(resource))
            process->limits[resource] =
                (struct rlimit){launch->limits[resource][0], launch->limits[resource][1]};
    for (int number = 1; number <= SIGNAL_COUNT; number++)
        if (launch->ignored_signals & ~UNBLOCKABLE_SIGNALS & SIGNAL_BIT(number))
            process->signals.actions->of[number].handler = (u64)SIG_IGN;
    return timers_apply_cpu_limit(process);
}

static struct file *open_stream(const struct hc_stream *stream)
{
    return stream->is_terminal ? tty_open_host(stream->handle, stream->open_flags)
                               : fs_open_stream(stream);
}

static int open_streams(const struct hc_launch *launch)
{
    for (int fd = 0; fd < ARRAY_SIZE(launch->streams); fd++) {
        const struct hc_stream *stream = &launch->streams[fd];
        int same = 0;

        if (stream->handle < 0)
            continue;
        while (launch->streams[same].handle != stream->handle)
            same++;
        struct file *file = same < fd ? fd_get(same) : open_stream(stream);
        long error = pointer_error(file) ? pointer_error(file) : fd_install_at(file, fd, false);

        if (error < 0)
            return (int)error;
        tty_adopt(file);
    }
    return 0;
}

static const char *find_search_path(const struct program *program)
{
    const char *string = program->strings;

    for (unsigned i = 0; i < program->argument_count + program->environment_count; i++) {
        if (i >= program->argument_count && !strncmp(string, "PATH=", strlen("PATH=")))
            return string + strlen("PATH=");
        string = next_string(string);
    }
    return "/usr/bin:/bin";
}

/* Finds the program as execvp would, and writes its path. */
static int search(const char *name, const char *directories, char *path)
{
    int error = -ENOENT;

    for (const char *end; *name; directories = end + 1) {
        end = strchrnul(directories, ':');
        snprintf(path, PATH_MAX, "%.*s%s%s", (int)(end - directories), directories,
                 end > directories ? "/" : "", name);

        struct file *file = fs_open_executable(AT_FDCWD, path, 0);

        if (!pointer_error(file)) {
            file_put(file);
            return 0;
        }
        if (pointer_error(file) == -EACCES)
            error = -EACCES;
        if (!*end)
            break;
    }
    return error;
}

static int execute(const struct hc_launch *launch, const char *name)
{
    struct program program = {.path = name,
                              .argument_count = launch->argument_count,
                              .environment_count = launch->environment_count};
    const char *strings = next_string(name), *end = strings;
    char path[PATH_MAX];

    for (unsigned i = 0; i < program.argument_count + program.environment_count; i++)
        end = next_string(end);
    program.strings_size = end - strings;
    program.strings = kmalloc(program.strings_size);

    int error = program.strings ? 0 : -ENOMEM;

    if (!error)
        memcpy(program.strings, strings, program.strings_size);
    if (!error && !strchr(name, '/')) {
        error = search(name, find_search_path(&program), path);
        program.path = path;
    }
    if (!error)
        error = program_execute(&program, AT_FDCWD, 0);
    kfree(program.strings);
    if (error)
        complain("run", name, program.complaint ? program.complaint : describe_error(error));
    return error;
}

/* Gives 0, or the exit code for a failure that it has reported. */
static int become_program(const struct hc_launch *launch)
{
    const char *directory = launch->strings;

    if (launch->flags & HC_LAUNCH_SESSION)
        process_start_session();
    int error = open_streams(launch);

    if (!error)
        error = adopt_identity(launch);
    if (error) {
        complain("start", "the program", describe_error(error));
        return STATUS_PICKET_FAILED;
    }
    if (launch->flags & HC_LAUNCH_LIST) {
        list_processes();
        return 0;
    }
    error = fs_change_directory(directory);
    if (error) {
        complain("change to the directory", directory, describe_error(error));
        return STATUS_PICKET_FAILED;
    }
    error = execute(launch, next_string(directory));
    return !error ? 0 : error == -ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
}

void launch_program(void *launch)
{
    bool only_lists = ((struct hc_launch *)launch)->flags & HC_LAUNCH_LIST;
    int code = become_program(launch);

    kfree(launch);
    if (code || only_lists)
        task_exit(STATUS_EXITED(code));
}
