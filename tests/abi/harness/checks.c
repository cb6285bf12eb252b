/* The checks and small tools that cases call. */
#include "../abi.h"

#include <stdarg.h>

void test_fail(const char *file, int line, const char *format, ...)
{
    char message[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    dprintf(STDERR_FILENO, "%s:%d: %s\n", file, line, message);
    _exit(EXIT_FAILURE);
}

void check_equal(const char *file, int line, const char *what, long actual, long expected)
{
    if (actual != expected)
        test_fail(file, line, "%s is %ld (%#lx), expected %ld (%#lx) (errno: %m)", what, actual,
                  actual, expected, expected);
}

void check_range(const char *file, int line, const char *what, long actual, long low, long high)
{
    if (actual < low || actual > high)
        test_fail(file, line, "%s is %ld, expected %ld to %ld", what, actual, low, high);
}

void check_string(const char *file, int line, const char *what, const char *actual,
                  const char *expected)
{
    if (!actual || strcmp(actual, expected) != 0)
        test_fail(file, line, "%s is \"%s\", expected \"%s\"", what, actual ? actual : "(null)",
                  expected);
}

long check_success(const char *file, int line, const char *what, long result)
{
    if (result == -1)
        test_fail(file, line, "%s failed: %m", what);
    return result;
}

void check_errno(const char *file, int line, const char *what, long result, int expected)
{
    if (result != -1)
        test_fail(file, line, "%s returned %ld, expected \"%s\"", what, result, strerror(expected));
    if (errno != expected)
        test_fail(file, line, "%s gave \"%m\", expected \"%s\"", what, strerror(expected));
}

void check_child(const char *file, int line, pid_t pid, int expected_status)
{
    const int core_dumped = 0x80;
    int status;

    check_success(file, line, "the child's start", pid);
    while (waitpid(pid, &status, __WALL) != pid)
        if (errno != EINTR)
            test_fail(file, line, "waitpid failed: %m");
    if ((status & ~core_dumped) != expected_status)
        test_fail(file, line, "child ended with code %d, signal %d; expected code %d, signal %d",
                  WEXITSTATUS(status), WTERMSIG(status), WEXITSTATUS(expected_status),
                  WTERMSIG(expected_status));
}

pid_t spawn(void (*function)(void))
{
    pid_t pid = OK(fork());

    if (pid == 0) {
        function();
        _exit(EXIT_SUCCESS);
    }
    return pid;
}

void exec_helper(const char *name, const char *argument)
{
    execl(test_program, test_program, "--helper", name, argument, NULL);
    FAIL("cannot execute %s: %m", test_program);
}

void wait_until_asleep(pid_t tid)
{
    char path[64];

    snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", tid, tid);
    WAIT_UNTIL(strstr(read_file(path), ") S "));
}

int64_t clock_ns(clockid_t clock)
{
    struct timespec now;

    OK(clock_gettime(clock, &now));
    return now.tv_sec * SECOND + now.tv_nsec;
}

void sleep_ms(long milliseconds)
{
    struct timespec left = {milliseconds / 1000, milliseconds % 1000 * MILLISECOND};

    while (nanosleep(&left, &left) != 0)
        CHECK_EQ(errno, EINTR);
}

void write_file(const char *path, const char *text)
{
    int fd = OK(open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644));

    CHECK_EQ(write(fd, text, strlen(text)), strlen(text));
    OK(close(fd));
}

const char *read_file(const char *path)
{
    static char text[256 * 1024];
    size_t length = 0;
    ssize_t count;
    int fd = open(path, O_RDONLY);

    if (fd < 0)
        FAIL("cannot open %s: %m", path);
    while ((count = OK(read(fd, text + length, sizeof(text) - 1 - length))) > 0)
        length += count;
    OK(close(fd));
    text[length] = '\0';
    return text;
}
