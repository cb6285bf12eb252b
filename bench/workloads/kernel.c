/* Work that a guest kernel does without its host. */
#include "workloads.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Enough that reading the clock between steps does not show. */
enum {
    CHEAP_CALLS = 2000,
    ROUND_TRIPS = 50
};

/* Waits for a child, which must succeed. */
static void reap(int pid)
{
    int status;

    MUST(waitpid(pid, &status, 0));
    if (status != 0)
        errx(EXIT_FAILURE, "a child ended with wait status %#x", status);
}

static long null_call(void)
{
    for (int i = 0; i < CHEAP_CALLS; i++)
        syscall(SYS_getppid);
    return CHEAP_CALLS;
}

static long read_clock(void)
{
    struct timespec now;

    for (int i = 0; i < CHEAP_CALLS; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
    return CHEAP_CALLS;
}

static int ping[2], pong[2];

static void start_pipe_echo(void)
{
    char byte;

    MUST(pipe(ping));
    MUST(pipe(pong));
    if (MUST(fork()) != 0)
        return;
    close(ping[1]);
    while (MUST(read(ping[0], &byte, 1)))
        MUST(write(pong[1], &byte, 1));
    _exit(EXIT_SUCCESS);
}

static long pipe_ping_pong(void)
{
    char byte = 0;

    for (int i = 0; i < ROUND_TRIPS; i++) {
        MUST(write(ping[1], &byte, 1));
        MUST(read(pong[0], &byte, 1));
    }
    return ROUND_TRIPS;
}

static atomic_int turn;

static void take_turn(int side)
{
    while (turn != side)
        syscall(SYS_futex, &turn, FUTEX_WAIT_PRIVATE, !side, NULL);
    turn = !side;
    MUST(syscall(SYS_futex, &turn, FUTEX_WAKE_PRIVATE, 1));
}

static void *futex_echo(void *unused)
{
    for (;;)
        take_turn(1);
    return NULL;
}

static pthread_t start_thread(void *(*function)(void *))
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 16 * PAGE);
    if (pthread_create(&thread, &attributes, function, NULL) != 0)
        errx(EXIT_FAILURE, "cannot start a thread");
    return thread;
}

static void start_futex_echo(void)
{
    start_thread(futex_echo);
}

static long futex_ping_pong(void)
{
    for (int i = 0; i < ROUND_TRIPS; i++)
        take_turn(0);
    return ROUND_TRIPS;
}

static long fork_and_wait(void)
{
    pid_t child = MUST(fork());

    if (child == 0)
        _exit(EXIT_SUCCESS);
    reap(child);
    return 1;
}

static long run_command(void)
{
    pid_t child = MUST(fork());

    if (child == 0) {
        int null = MUST(open("/dev/null", O_RDWR | O_CLOEXEC));

        MUST(dup2(null, STDIN_FILENO));
        MUST(dup2(null, STDOUT_FILENO));
        MUST(execvp(arguments[0], arguments));
    }
    reap(child);
    return 1;
}

static char *map(long size, int protection)
{
    return (char *)MUST(mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

static long touch_gibibyte(void)
{
    volatile char *memory = map(1024 * MIB, PROT_READ | PROT_WRITE);

    for (long i = 0; i < 1024 * MIB; i += PAGE)
        memory[i] = 1;
    return 1;
}

static long compute(void)
{
    enum {
        STEPS = 1000000
    };
    static volatile unsigned table[4096];
    unsigned state = 1;

    for (int i = 0; i < STEPS; i++) {
        state = state * 1664525 + 1013904223 + table[state >> 20];
        table[state >> 20] = state & 1 ? state : state >> 3;
    }
    return STEPS;
}

/* Each of these makes as many things as its argument says, all alive at once, and ends them. */
static long population(void)
{
    return strtol(arguments[0], NULL, 10);
}

static pthread_barrier_t all_started;

static void *meet_the_others(void *unused)
{
    pthread_barrier_wait(&all_started);
    return NULL;
}

static long many_threads(void)
{
    long count = population();
    pthread_t *threads = calloc(count, sizeof(*threads));

    pthread_barrier_init(&all_started, NULL, count);
    for (long i = 0; i < count; i++)
        threads[i] = start_thread(meet_the_others);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    return count;
}

static long many_processes(void)
{
    long count = population();
    int gate[2];
    char byte;

    MUST(pipe(gate));
    for (long i = 0; i < count; i++)
        if (MUST(fork()) == 0) {
            close(gate[1]);
            _exit(read(gate[0], &byte, 1));
        }
    close(gate[0]);
    close(gate[1]);
    for (long i = 0; i < count; i++)
        reap(-1);
    return count;
}

static long many_mappings(void)
{
    long count = population();
    char **pages = calloc(count, sizeof(*pages));

    /* Neighbours differ in protection, so that they cannot merge. */
    for (long i = 0; i < count; i++)
        pages[i] = map(PAGE, i % 2 ? PROT_READ : PROT_READ | PROT_WRITE);
    for (long i = 0; i < count; i++)
        MUST(munmap(pages[i], PAGE));
    free(pages);
    return count;
}

const struct workload kernel_workloads[] = {
    {.name = "null", .step = null_call},
    {.name = "clock", .step = read_clock},
    {.name = "pipe", .prepare = start_pipe_echo, .step = pipe_ping_pong},
    {.name = "futex", .prepare = start_futex_echo, .step = futex_ping_pong},
    {.name = "fork", .step = fork_and_wait},
    {.name = "run", .step = run_command},
    {.name = "touch", .step = touch_gibibyte},
    {.name = "compute", .step = compute},
    {.name = "threads", .step = many_threads},
    {.name = "processes", .step = many_processes},
    {.name = "mappings", .step = many_mappings},
    {0},
};
