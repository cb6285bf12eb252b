/*
 * Usage: random_calls FIRST-SEED ROUNDS PROGRAM [ARG]...
 * Each round is a child that makes random system calls with plausible arguments. The kernel must
 * outlive them all. Every other process is killed between rounds, and at the end this one becomes
 * PROGRAM. It runs only inside picket, and only as root, whom the children cannot disturb.
 */
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define PICK(array) ((array)[draw(COUNT(array))])
#define CALLS_A_ROUND 4000
#define LAST_CALL 452
#define ARENA ((char *)0x10000000)
#define ARENA_SIZE (64 << 10)

static uint64_t state;

static uint64_t draw(uint64_t range)
{
    state = state * 6364136223846793005UL + 1442695040888963407UL;
    return (state >> 16) % range;
}

static long argument(void)
{
    static const char *const paths[] = {"a",
                                        "b",
                                        "d",
                                        "d/a",
                                        "d/e",
                                        "d/e/../a",
                                        ".",
                                        "..",
                                        "",
                                        "/",
                                        "link",
                                        "fifo",
                                        "/dev/null",
                                        "/dev/zero",
                                        "/dev/ptmx",
                                        "/dev/pts/0",
                                        "/dev/tty",
                                        "/dev/shm/a",
                                        "/dev/mqueue/a",
                                        "/proc/self/fd/5",
                                        "/proc/self/cwd",
                                        "/proc/self/maps",
                                        "/proc/self/status",
                                        "/proc/self/task",
                                        "/proc/1/stat",
                                        "/proc/1/fd",
                                        "/proc/self/fdinfo/4",
                                        "/usr/bin",
                                        "/usr/bin/true",
                                        "user.a"};
    static const long special[] = {-1,           -2,
                                   AT_FDCWD,     INT32_MAX,
                                   INT32_MIN,    UINT32_MAX,
                                   INT64_MAX,    INT64_MIN,
                                   4095,         4096,
                                   4097,         65536,
                                   1L << 47,     (1L << 47) - 4096,
                                   -4096,        TCGETS,
                                   TCSETS,       TIOCSCTTY,
                                   TIOCSPGRP,    TIOCNOTTY,
                                   FIONREAD,     FIONBIO,
                                   TIOCSPTLCK,   TIOCGPTPEER,
                                   F_SETPIPE_SZ, F_ADD_SEALS,
                                   F_OFD_SETLK,  F_DUPFD_CLOEXEC};

    switch (draw(12)) {
    case 0:
    case 1:
        return 0;
    case 2:
        return (long)draw(4);
    case 3:
    case 4:
    case 5:
        return (long)draw(32);
    case 6:
        return (long)PICK(paths);
    case 7:
        return PICK(special);
    case 8:
        return 1L << draw(24) | (long)draw(4) | (long)draw(2) << draw(32);
    case 9:
        return (long)ARENA + (long)draw(ARENA_SIZE / 4096 + 1) * 4096;
    default:
        return (long)ARENA + (long)draw(512) * 8;
    }
}

static void open_one_of_each(void)
{
    struct sockaddr_in address = {AF_INET, htons(7), {htonl(INADDR_LOOPBACK)}, {0}};
    int pair[2], listener = socket(AF_INET, SOCK_STREAM, 0), terminal = posix_openpt(O_RDWR);

    (void)!(bind(listener, (void *)&address, sizeof address) || listen(listener, 4));
    (void)!connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&address, sizeof address);
    (void)!(pipe(pair) || mkdir("d", 0777) || mkdir("d/e", 0777) || symlink("d/e", "link"));
    socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
    socketpair(AF_UNIX, SOCK_DGRAM, 0, pair);
    socket(AF_INET6, SOCK_DGRAM, 0);
    socket(AF_NETLINK, SOCK_RAW, 0);
    unlockpt(terminal);
    ioctl(terminal, TIOCGPTPEER, O_RDWR);
    (void)!write(open("a", O_RDWR | O_CREAT, 0777), ARENA, 10000);
    open("d", O_RDONLY);
    open("/usr/bin/true", O_RDONLY);
    open("/proc/self/smaps", O_RDONLY);
    memfd_create("a", MFD_ALLOW_SEALING);
    epoll_create1(0);
    epoll_create1(0);
    eventfd(1, 0);
    timerfd_create(CLOCK_MONOTONIC, 0);
    inotify_add_watch(inotify_init(), ".", IN_ALL_EVENTS);
    syscall(SYS_pidfd_open, getpid(), 0);
}

static void interrupt(int signal)
{
}

/* These would mostly just end the round, or its interruptions. */
static int is_dull(long number)
{
    return number == SYS_exit || number == SYS_exit_group || number == SYS_rt_sigreturn ||
           number == SYS_vfork || number == SYS_arch_prctl || number == SYS_setitimer ||
           number == SYS_alarm;
}

static void misbehave(void)
{
    const struct itimerval often = {{0, 2000}, {0, 2000}};
    const struct rlimit few = {32, 32};
    pid_t self = getpid();

    if (setsid() < 0 || setrlimit(RLIMIT_NPROC, &few) || setgid(1000) || setuid(1000) ||
        mmap(ARENA, ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
             0) != ARENA)
        _exit(1);
    close_range(0, ~0U, 0);
    open_one_of_each();
    for (int signal = 1; signal < NSIG; signal++)
        if (signal != SIGSEGV && signal != SIGBUS && signal != SIGILL)
            sigaction(signal, &(struct sigaction){.sa_handler = interrupt}, NULL);
    setitimer(ITIMER_REAL, &often, NULL);
    for (int i = 0; i < CALLS_A_ROUND; i++) {
        long number = (long)draw(LAST_CALL), a[6];

        for (int changed = 0; changed < 8; changed++) {
            ((long *)ARENA)[draw(512)] = argument();
            ((int *)ARENA)[draw(1024)] = (int)argument();
        }
        for (size_t n = 0; n < COUNT(a); n++)
            a[n] = argument();
        if (!is_dull(number) && (number != SYS_clone || !draw(8)))
            syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
        if (getpid() != self && !draw(50))
            _exit(0);
    }
    _exit(0);
}

static void run_round(uint64_t seed)
{
    sigset_t ended;
    pid_t child = fork();

    state = seed * 0x9e3779b97f4a7c15;
    if (!child)
        misbehave();
    sigemptyset(&ended);
    sigaddset(&ended, SIGCHLD);
    sigtimedwait(&ended, NULL, &(struct timespec){.tv_nsec = 300000000});
    kill(-1, SIGKILL);
    while (waitpid(-1, NULL, __WALL) > 0 || errno == EINTR) {
    }
    sigtimedwait(&ended, NULL, &(struct timespec){0});
}

int main(int argc, char **argv)
{
    struct utsname name;
    sigset_t ended;

    if (argc < 4 || uname(&name) || !strstr(name.release, "picket") || getuid() || chdir("/tmp")) {
        fputs("usage, as root inside picket: random_calls FIRST-SEED ROUNDS PROGRAM [ARG]...\n",
              stderr);
        return 2;
    }
    sigemptyset(&ended);
    sigaddset(&ended, SIGCHLD);
    sigprocmask(SIG_BLOCK, &ended, NULL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    long first = atol(argv[1]);

    for (long seed = first; seed < first + atol(argv[2]); seed++) {
        fprintf(stderr, "%ld\n", seed);
        run_round(seed);
    }
    execvp(argv[3], argv + 3);
    return 2;
}
