/* execve: arguments, scripts, threads, and what the new program inherits. */
#include "tools.h"

#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/stat.h>

enum {
    LONGEST_ARGUMENT = 32 * PAGE - 1
};

/* With PRINT_ARGUMENTS set, this program prints them, so it can stand in for an interpreter. */
__attribute__((constructor)) static void print_arguments(void)
{
    static char text[PAGE];

    if (!getenv("PRINT_ARGUMENTS"))
        return;

    ssize_t length = read(open("/proc/self/cmdline", O_RDONLY), text, sizeof(text));

    for (ssize_t i = 0; i < length; i++)
        text[i] = text[i] ? text[i] : '|';
    write_file("printed", text);
    _exit(EXIT_SUCCESS);
}

static void write_script(const char *path, const char *text)
{
    write_file(path, text);
    OK(chmod(path, 0755));
}

static const char *arguments_seen_by(const char *path)
{
    const char *environment[] = {"PRINT_ARGUMENTS=1", NULL};

    if (access("printer", F_OK) != 0)
        OK(symlink(test_program, "printer"));
    CHECK_EXITS(IN_CHILD(OK(execle(path, "zero", "", "two words", NULL, environment))), 0);
    return read_file("printed");
}

TEST(arguments_arrive_as_given)
{
    CHECK_STR(arguments_seen_by(test_program), "zero||two words|");
}

TEST(script_line_gives_at_most_one_argument)
{
    write_script("script", "#!./printer\nbody\n");
    CHECK_STR(arguments_seen_by("./script"), "./printer|./script||two words|");
    write_script("script", "#! \t./printer \t-x  -y\t \nbody\n");
    CHECK_STR(arguments_seen_by("./script"), "./printer|-x  -y|./script||two words|");
    write_script("script", "#!printer");
    CHECK_STR(arguments_seen_by("script"), "printer|script||two words|");
}

TEST(interpreter_may_be_a_script)
{
    write_script("inner", "#!./printer a\n");
    write_script("outer", "#!./inner b\n");
    CHECK_STR(arguments_seen_by("./outer"), "./printer|a|./inner|b|./outer||two words|");
}

TEST(bad_scripts)
{
    char long_name[400] = "#!";

    write_script("script", "#!./script\n");
    CHECK_ERRNO(execl("./script", "script", NULL), ELOOP);
    write_script("script", "#!./absent\n");
    CHECK_ERRNO(execl("./script", "script", NULL), ENOENT);
    write_script("script", "#!  \n");
    CHECK_ERRNO(execl("./script", "script", NULL), ENOEXEC);
    write_script("script", "echo no first line\n");
    CHECK_ERRNO(execl("./script", "script", NULL), ENOEXEC);
    memset(long_name + 2, 'x', sizeof(long_name) - 3);
    write_script("script", long_name);
    CHECK_ERRNO(execl("./script", "script", NULL), ENOEXEC);
}

TEST(files_that_cannot_run)
{
    write_file("plain", "#!/bin/sh\n");
    CHECK_ERRNO(execl("./plain", "x", NULL), EACCES);
    CHECK_ERRNO(execl(".", "x", NULL), EACCES);
    CHECK_ERRNO(execl("/dev/null", "x", NULL), EACCES);
    CHECK_ERRNO(execl("./absent", "x", NULL), ENOENT);
    CHECK_ERRNO(execl("", "x", NULL), ENOENT);
    CHECK_ERRNO(execl("plain/below", "x", NULL), ENOTDIR);
}

HELPER(check_long_argument)
{
    CHECK_EQ(strlen(helper_arguments[0]), LONGEST_ARGUMENT);
    CHECK(all_bytes_are(helper_arguments[0], LONGEST_ARGUMENT, 'x'));
}

TEST(argument_size_limits)
{
    char *text = memset(map_private(MIB), 'x', LONGEST_ARGUMENT), *many[64] = {0};

    CHECK_EXITS(IN_CHILD(exec_helper("check_long_argument", text)), 0);
    for (size_t i = 0; i < COUNT(many) - 1; i++)
        many[i] = text;
    CHECK_ERRNO(execv(test_program, many), E2BIG);
    text[LONGEST_ARGUMENT] = 'x';
    CHECK_ERRNO(execl(test_program, text, NULL), E2BIG);
}

HELPER(check_environment)
{
    CHECK_STR(environ[0], "A=1");
    CHECK_STR(environ[1], "no equals sign");
    CHECK(!environ[2]);
}

TEST(environment_arrives_as_given)
{
    const char *environment[] = {"A=1", "no equals sign", NULL};

    OK(execle(test_program, "x", "--helper", "check_environment", NULL, environment));
}

enum {
    KEPT_FD = 20,
    CLOSED_FD
};

HELPER(check_inherited)
{
    char name[16];
    stack_t stack;

    CHECK_EQ(getpid(), strtol(helper_arguments[0], NULL, 10));
    OK(fcntl(KEPT_FD, F_GETFD));
    CHECK_ERRNO(fcntl(CLOSED_FD, F_GETFD), EBADF);
    CHECK(signal(SIGUSR1, SIG_DFL) == SIG_DFL);
    CHECK(signal(SIGUSR2, SIG_DFL) == SIG_IGN);
    CHECK(is_blocked(SIGTERM) && is_pending(SIGTERM));
    CHECK_RANGE(alarm(0), 500, 1000);
    CHECK_ERRNO(syscall(SYS_timer_getoverrun, 0), EINVAL);
    OK(sigaltstack(NULL, &stack));
    CHECK_EQ(stack.ss_flags, SS_DISABLE);
    CHECK_EQ(umask(0), 027);
    OK(prctl(PR_GET_NAME, name));
    CHECK_STR(name, "a-very-long-pro");
    CHECK_STR((const char *)getauxval(AT_EXECFN), "./a-very-long-program-name");
}

TEST(what_survives_exec)
{
    timer_t timer;
    char pid[16];

    OK(dup2(STDIN_FILENO, KEPT_FD));
    OK(dup3(STDIN_FILENO, CLOSED_FD, O_CLOEXEC));
    catch_signal(SIGUSR1, 0);
    signal(SIGUSR2, SIG_IGN);
    block_signal(SIGTERM);
    raise(SIGTERM);
    alarm(1000);
    OK(timer_create(CLOCK_MONOTONIC, NULL, &timer));
    OK(sigaltstack(&(stack_t){.ss_sp = map_private(MIB), .ss_size = MIB}, NULL));
    umask(027);
    snprintf(pid, sizeof(pid), "%d", getpid());
    OK(symlink(test_program, "a-very-long-program-name"));
    OK(execl("./a-very-long-program-name", "x", "--helper", "check_inherited", pid, NULL));
}

HELPER(check_alone)
{
    CHECK_EQ(gettid(), getpid());
    CHECK(strstr(read_file("/proc/self/status"), "Threads:\t1\n"));
    _exit(11);
}

static void exec_check_alone(void)
{
    exec_helper("check_alone", NULL);
}

static volatile bool all_started;

/* Linux refuses to start a thread while another is in execve. */
static void exec_when_all_started(void)
{
    WAIT_UNTIL(all_started);
    exec_check_alone();
}

TEST(exec_from_any_thread_takes_over_the_process)
{
    struct thread threads[3];

    CHECK_EXITS(IN_CHILD(thread_start(&threads[0], sleep_forever); exec_check_alone()), 11);
    CHECK_EXITS(IN_CHILD(thread_start(&threads[0], exec_check_alone); sleep_forever()), 11);
    CHECK_EXITS(IN_CHILD({
                    for (size_t i = 0; i < COUNT(threads); i++)
                        thread_start(&threads[i], exec_when_all_started);
                    all_started = true;
                    syscall(SYS_exit, 1);
                }),
                11);
}

TEST(failed_exec_leaves_threads_alone)
{
    struct thread thread;

    thread_start(&thread, sleep_forever);
    write_script("junk", "junk");
    CHECK_ERRNO(execl("./junk", "junk", NULL), ENOEXEC);
    OK(syscall(SYS_tgkill, getpid(), thread.tid, 0));
}

static long exec_at(int fd, const char *path, int flags)
{
    const char *arguments[] = {"x", "--helper", "check_alone", NULL};

    return syscall(SYS_execveat, fd, path, arguments, environ, flags);
}

TEST(execveat_by_directory_and_by_descriptor)
{
    int directory = OK(open(".", O_PATH)), program = OK(open(test_program, O_PATH | O_CLOEXEC));

    OK(symlink(test_program, "link"));
    OK(chdir("/"));
    CHECK_EXITS(IN_CHILD(OK(exec_at(directory, "link", 0))), 11);
    CHECK_EXITS(IN_CHILD(OK(exec_at(program, "", AT_EMPTY_PATH))), 11);
    CHECK_ERRNO(exec_at(directory, "link", AT_SYMLINK_NOFOLLOW), ELOOP);
    CHECK_ERRNO(exec_at(program, "", 0), ENOENT);
    CHECK_ERRNO(exec_at(directory, "link", 1), EINVAL);
    CHECK_ERRNO(exec_at(999, "link", 0), EBADF);
}

TEST(program_in_a_memfd)
{
    static char block[64 * 1024];
    int source = OK(open(test_program, O_RDONLY)), copy = OK(memfd_create("copy", MFD_CLOEXEC));

    for (ssize_t count; (count = OK(read(source, block, sizeof(block)))) > 0;)
        CHECK_EQ(write(copy, block, count), count);
    CHECK_EXITS(IN_CHILD(OK(exec_at(copy, "", AT_EMPTY_PATH))), 11);
}
