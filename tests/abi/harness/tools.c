#include "../tools.h"

#include <grp.h>

siginfo_t caught;
atomic_int caught_count;

static void *thread_main(void *argument)
{
    struct thread *thread = argument;
    void (*function)(void) = thread->function;

    thread->tid = gettid();
    function();
    return NULL;
}

void thread_start(struct thread *thread, void (*function)(void))
{
    thread->function = function;
    thread->tid = 0;
    CHECK_EQ(pthread_create(&thread->handle, NULL, thread_main, thread), 0);
    while (!thread->tid)
        sched_yield();
}

void thread_join(struct thread *thread)
{
    CHECK_EQ(pthread_join(thread->handle, NULL), 0);
}

void sleep_forever(void)
{
    for (;;)
        pause();
}

void check_stops(pid_t child, int signal)
{
    int status;

    CHECK_EQ(waitpid(child, &status, WUNTRACED), child);
    CHECK(WIFSTOPPED(status));
    CHECK_EQ(WSTOPSIG(status), signal);
}

void burn_cpu_ms(long milliseconds)
{
    int64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + milliseconds * MILLISECOND;

    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

struct timespec timespec_of(int64_t nanoseconds)
{
    return (struct timespec){nanoseconds / SECOND, nanoseconds % SECOND};
}

void drop_root(void)
{
    if (geteuid() != 0)
        return;
    OK(setgroups(0, NULL));
    OK(setresgid(NOBODY, NOBODY, NOBODY));
    OK(setresuid(NOBODY, NOBODY, NOBODY));
}

void need_root(void)
{
    if (geteuid() != 0)
        skip("needs root");
}

void set_limit(int resource, rlim_t value)
{
    struct rlimit limit;

    OK(getrlimit(resource, &limit));
    limit.rlim_cur = value;
    OK(setrlimit(resource, &limit));
}

char *map_private(size_t size)
{
    return OK(mmap(NULL, size, READ_WRITE, ANONYMOUS, -1, 0));
}

void *map_shared(size_t size)
{
    return OK(mmap(NULL, size, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
}

char *find_hole(size_t size)
{
    char *address = OK(mmap(NULL, size, PROT_NONE, ANONYMOUS, -1, 0));

    OK(munmap(address, size));
    return address;
}

bool is_mapped(const void *address)
{
    unsigned char resident;

    if (mincore((void *)address, PAGE, &resident) == 0)
        return true;
    CHECK_EQ(errno, ENOMEM);
    return false;
}

static int signal_that_ends(pid_t child)
{
    int status;

    OK(waitpid(child, &status, 0));
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

int signal_from_reading(const void *address)
{
    return signal_that_ends(IN_CHILD((void)*(const volatile char *)address));
}

int signal_from_writing(void *address)
{
    return signal_that_ends(IN_CHILD(__atomic_fetch_add((volatile char *)address, 0, 0)));
}

bool all_bytes_are(const void *bytes, size_t size, unsigned char value)
{
    const unsigned char *first = bytes;

    return *first == value && memcmp(first, first + 1, size - 1) == 0;
}

void on_signal(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};

    OK(sigaction(number, &action, NULL));
}

static void record_signal(int number, siginfo_t *info, void *context)
{
    CHECK_EQ(info->si_signo, number);
    caught = *info;
    caught_count++;
}

void catch_signal(int number, int flags)
{
    on_signal(number, record_signal, flags);
}

sigset_t set_of(int number)
{
    sigset_t set;

    sigemptyset(&set);
    OK(sigaddset(&set, number));
    return set;
}

void block_signal(int number)
{
    sigset_t set = set_of(number);

    OK(sigprocmask(SIG_BLOCK, &set, NULL));
}

void unblock_signal(int number)
{
    sigset_t set = set_of(number);

    OK(sigprocmask(SIG_UNBLOCK, &set, NULL));
}

bool is_blocked(int number)
{
    sigset_t set;

    OK(sigprocmask(SIG_BLOCK, NULL, &set));
    return sigismember(&set, number);
}

bool is_pending(int number)
{
    sigset_t set;

    OK(sigpending(&set));
    return sigismember(&set, number);
}

siginfo_t take_signal(int number)
{
    sigset_t set = set_of(number);
    siginfo_t info;

    /* glibc's wrapper would turn SI_TKILL into SI_USER. */
    CHECK_EQ(syscall(SYS_rt_sigtimedwait, &set, &info, NULL, sizeof(long)), number);
    return info;
}
