#include "host/util.h"

#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define LINE_LIMIT 4096
#define THREAD_STACK_SIZE (512 << 10)
#define CPU_SETS (8192 / CPU_SETSIZE) /* Linux supports no more CPUs. */

void (*report_observer)(const char *text);

void print_line(const char *prefix, const char *text, size_t length)
{
    char line[LINE_LIMIT];
    size_t used = (size_t)(stpcpy(line, prefix) - line);

    for (size_t i = 0; i < length && used < sizeof(line) - sizeof("\\xff\n"); i++) {
        unsigned char byte = (unsigned char)text[i];

        if (byte < ' ' || byte == '\177')
            used += (size_t)snprintf(line + used, sizeof(line) - used, "\\x%02x", byte);
        else
            line[used++] = (char)byte;
    }
    line[used++] = '\n';
    for (ssize_t done = 0, count; (size_t)done < used; done += count) {
        count = write(STDERR_FILENO, line + done, used - (size_t)done);
        if (count <= 0)
            return;
    }
}

void print_text(const char *prefix, const char *text)
{
    print_line(prefix, text, strlen(text));
}

__attribute__((format(printf, 1, 0))) static void report_list(const char *format, va_list arguments)
{
    char text[LINE_LIMIT];

    vsnprintf(text, sizeof(text), format, arguments);
    print_text("picket: ", text);
    if (report_observer)
        report_observer(text);
}

void report(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    report_list(format, arguments);
    va_end(arguments);
}

void park(void)
{
    for (;;)
        poll(NULL, 0, -1);
}

void quit(int status)
{
    static atomic_flag quitting = ATOMIC_FLAG_INIT;

    if (atomic_flag_test_and_set(&quitting))
        park();
    exit(status);
}

void fail_with(int status, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    report_list(format, arguments);
    va_end(arguments);
    quit(status);
}

long must(long result, const char *action)
{
    if (result < 0)
        fail("cannot %s: %s", action, strerror(errno));
    return result;
}

void *resize(void *array, size_t count, size_t size)
{
    array = reallocarray(array, count ? count : 1, size);
    if (!array)
        fail("out of memory");
    return array;
}

char *format_text(const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    must(vasprintf(&text, format, arguments), "allocate memory");
    va_end(arguments);
    return text;
}

long send_with_fds(int socket, const void *data, size_t size, const int *fds, size_t fd_count)
{
    size_t fds_size = fd_count * sizeof(*fds);
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(MAX_SENT_FDS * sizeof(*fds))];
    } control = {.header = {CMSG_LEN(fds_size), SOL_SOCKET, SCM_RIGHTS}};
    struct msghdr message = {
        .msg_iov = &(struct iovec){(void *)data, size},
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = fd_count ? CMSG_SPACE(fds_size) : 0,
    };

    if (fd_count)
        memcpy(CMSG_DATA(&control.header), fds, fds_size);
    return sendmsg(socket, &message, MSG_NOSIGNAL);
}

uint64_t clock_ns(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

int thread_start(void *(*body)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
    int error = pthread_create(&thread, &attributes, body, argument);
    pthread_attr_destroy(&attributes);
    errno = error;
    return -error;
}

uint32_t usable_cpus(void)
{
    cpu_set_t sets[CPU_SETS];

    must(sched_getaffinity(0, sizeof(sets), sets), "count the CPUs");
    return (uint32_t)CPU_COUNT_S(sizeof(sets), sets);
}
