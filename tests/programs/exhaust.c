/*
 * Usage: exhaust RESOURCE
 * Run it only in a guest of about 48 MiB. A child takes the resource until it is refused or
 * killed, and the parent says which, once it has seen that memory and fork work again.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MIB (1L << 20)
#define PAGE 4096L

static bool touch(long size, int flags)
{
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | flags, -1, 0);

    for (long i = 0; memory != MAP_FAILED && i < size; i += PAGE)
        memory[i] = 1;
    return memory != MAP_FAILED;
}

static bool take_private_memory(void)
{
    return touch(MIB, MAP_PRIVATE);
}

static bool take_shared_memory(void)
{
    return touch(MIB, MAP_SHARED);
}

static bool take_page_tables(void)
{
    volatile char *memory = mmap(NULL, 1024 * MIB, PROT_READ, MAP_ANONYMOUS | MAP_PRIVATE, -1, 0);

    return memory != MAP_FAILED && *memory == 0;
}

static bool take_mapping(void)
{
    static int protection;

    protection ^= PROT_READ;
    return mmap(NULL, PAGE, protection, MAP_ANONYMOUS | MAP_PRIVATE, -1, 0) != MAP_FAILED;
}

static void *sleep_forever(void *unused)
{
    for (;;)
        pause();
    return NULL;
}

static bool take_process(void)
{
    pid_t child = fork();

    if (child == 0)
        sleep_forever(NULL);
    return child > 0;
}

static bool take_thread(void)
{
    pthread_t thread;

    errno = pthread_create(&thread, NULL, sleep_forever, NULL);
    return errno == 0;
}

static bool take_full_pipe(void)
{
    static char bytes[16 * PAGE];
    int ends[2];

    return pipe2(ends, O_NONBLOCK) == 0 && write(ends[1], bytes, sizeof(bytes)) > 0;
}

static bool take_queued_signal(void)
{
    return sigqueue(getpid(), SIGRTMIN, (union sigval){0}) == 0;
}

static bool take_timer(void)
{
    timer_t timer;

    return timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0;
}

static const struct resource {
    const char *name;
    bool (*take)(void);
} resources[] = {
    {"memory", take_private_memory}, {"shared", take_shared_memory},
    {"tables", take_page_tables},    {"mappings", take_mapping},
    {"processes", take_process},     {"threads", take_thread},
    {"pipes", take_full_pipe},       {"signals", take_queued_signal},
    {"timers", take_timer},          {0},
};

static _Noreturn void exhaust(const struct resource *resource)
{
    struct rlimit files;
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    setpgid(0, 0);
    /* This makes it the largest process, and leaves less to take. */
    touch(32 * MIB, MAP_PRIVATE);
    while (resource->take())
        continue;
    _exit(errno);
}

static int status_of_child(const struct resource *resource)
{
    int status;
    pid_t child = fork();

    if (child == 0 && resource)
        exhaust(resource);
    if (child == 0)
        _exit(!touch(16 * MIB, MAP_PRIVATE));
    if (child < 0 || waitpid(child, &status, 0) != child)
        err(EXIT_FAILURE, "run a child");
    kill(-child, SIGKILL);
    while (wait(NULL) > 0)
        continue;
    return status;
}

int main(int argc, char **argv)
{
    const struct resource *resource = resources;

    while (argc == 2 && resource->name && strcmp(resource->name, argv[1]) != 0)
        resource++;
    if (argc != 2 || !resource->name)
        errx(EXIT_FAILURE, "usage: exhaust RESOURCE");
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    int status = status_of_child(resource);

    if (status_of_child(NULL) != 0)
        errx(EXIT_FAILURE, "the memory did not come back");
    puts(WIFSIGNALED(status) ? sigabbrev_np(WTERMSIG(status))
                             : strerrorname_np(WEXITSTATUS(status)));
    return EXIT_SUCCESS;
}
