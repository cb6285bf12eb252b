/* Resource limits, usage counts and prctl. */
#include "tools.h"

#include <sys/prctl.h>
#include <sys/times.h>

static struct rusage usage_of(int who)
{
    struct rusage usage;

    OK(getrusage(who, &usage));
    return usage;
}

static long cpu_ms(struct rusage usage)
{
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000 +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1000;
}

TEST(limits_are_checked_and_inherited)
{
    struct rlimit limit;

    drop_root();
    OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){50, 100}));
    CHECK_ERRNO(setrlimit(RLIMIT_NOFILE, &(struct rlimit){101, 100}), EINVAL);
    CHECK_ERRNO(setrlimit(RLIMIT_NOFILE, &(struct rlimit){50, 101}), EPERM);
    CHECK_ERRNO(getrlimit(99, &limit), EINVAL);
    CHECK_EXITS(IN_CHILD(OK(getrlimit(RLIMIT_NOFILE, &limit));
                         CHECK(limit.rlim_cur == 50 && limit.rlim_max == 100)),
                0);
}

TEST(prlimit_swaps_the_limit_of_another_process)
{
    pid_t child = spawn(sleep_forever);
    struct rlimit old;

    OK(prlimit(child, RLIMIT_NOFILE, &(struct rlimit){30, 40}, NULL));
    OK(prlimit(child, RLIMIT_NOFILE, &(struct rlimit){10, 20}, &old));
    CHECK(old.rlim_cur == 30 && old.rlim_max == 40);
    OK(getrlimit(RLIMIT_NOFILE, &old));
    CHECK(old.rlim_cur > 40);
    CHECK_ERRNO(prlimit(NO_SUCH_PID, RLIMIT_NOFILE, NULL, &old), ESRCH);
}

TEST(descriptor_limit)
{
    set_limit(RLIMIT_NOFILE, 30);
    CHECK_EQ(fcntl(STDIN_FILENO, F_DUPFD, 29), 29);
    CHECK_ERRNO(fcntl(STDIN_FILENO, F_DUPFD, 29), EMFILE);
    CHECK_ERRNO(dup2(STDIN_FILENO, 30), EBADF);
}

TEST(file_size_limit)
{
    int fd = OK(open("file", O_WRONLY | O_CREAT, 0600));
    char *bytes = map_private(MIB);

    catch_signal(SIGXFSZ, 0);
    set_limit(RLIMIT_FSIZE, MIB / 2);
    CHECK_EQ(write(fd, bytes, MIB), MIB / 2);
    CHECK_EQ(caught_count, 0);
    CHECK_ERRNO(write(fd, bytes, 1), EFBIG);
    CHECK_ERRNO(ftruncate(fd, MIB), EFBIG);
    CHECK_EQ(caught_count, 2);
}

TEST(address_space_limit)
{
    set_limit(RLIMIT_AS, 256 * MIB);

    char *memory = map_private(150 * MIB);

    CHECK_ERRNO(mmap(NULL, 150 * MIB, PROT_NONE, ANONYMOUS, -1, 0), ENOMEM);
    CHECK_ERRNO(mremap(memory, 150 * MIB, 300 * MIB, MREMAP_MAYMOVE), ENOMEM);
    OK(munmap(memory, 150 * MIB));
    map_private(150 * MIB);
}

TEST(data_limit_counts_only_private_writable_memory)
{
    long top = syscall(SYS_brk, 0);

    set_limit(RLIMIT_DATA, 32 * MIB);
    CHECK_EQ(syscall(SYS_brk, top + 64 * MIB), top);
    CHECK_ERRNO(mmap(NULL, 64 * MIB, READ_WRITE, ANONYMOUS, -1, 0), ENOMEM);
    OK(mmap(NULL, 64 * MIB, PROT_NONE, ANONYMOUS, -1, 0));
    map_shared(64 * MIB);
}

TEST(process_limit)
{
    drop_root();
    set_limit(RLIMIT_NPROC, 1);
    CHECK_ERRNO(fork(), EAGAIN);
}

TEST(pending_signal_limit)
{
    set_limit(RLIMIT_SIGPENDING, 0);
    block_signal(SIGRTMIN);
    CHECK_ERRNO(sigqueue(getpid(), SIGRTMIN, (union sigval){0}), EAGAIN);
    OK(kill(getpid(), SIGRTMIN));
    CHECK(is_pending(SIGRTMIN));
}

HEAVY_TEST(cpu_limit_warns_and_then_kills)
{
    pid_t warned = IN_CHILD(set_limit(RLIMIT_CPU, 1); burn_cpu_ms(3000));
    pid_t killed = IN_CHILD(OK(setrlimit(RLIMIT_CPU, &(struct rlimit){1, 1})); burn_cpu_ms(3000));

    CHECK_KILLED(warned, SIGXCPU);
    CHECK_KILLED(killed, SIGKILL);
}

static void burn_a_little(void)
{
    burn_cpu_ms(40);
    CHECK(cpu_ms(usage_of(RUSAGE_THREAD)) >= 39);
}

TEST(children_count_once_reaped)
{
    struct rusage usage;
    struct tms ticks;
    siginfo_t info;
    pid_t child = IN_CHILD(CHECK_EXITS(spawn(burn_a_little), 0); burn_a_little());

    OK(waitid(P_PID, child, &info, WEXITED | WNOWAIT));
    CHECK_EQ(cpu_ms(usage_of(RUSAGE_CHILDREN)), 0);
    OK(wait4(child, NULL, 0, &usage));
    CHECK(cpu_ms(usage) >= 78);
    CHECK(cpu_ms(usage_of(RUSAGE_CHILDREN)) >= 78);
    OK(times(&ticks));
    CHECK_RANGE(ticks.tms_cutime + ticks.tms_cstime, 6, cpu_ms(usage) / 10 + 2);
    CHECK_ERRNO(getrusage(5, &usage), EINVAL);
}

TEST(process_usage_includes_ended_threads)
{
    struct thread thread;

    thread_start(&thread, burn_a_little);
    thread_join(&thread);

    long own = cpu_ms(usage_of(RUSAGE_THREAD));

    CHECK(cpu_ms(usage_of(RUSAGE_SELF)) - own >= 38);
}

TEST(computing_is_user_time)
{
    while (usage_of(RUSAGE_SELF).ru_utime.tv_usec < 20000)
        burn_cpu_ms(10);
}

TEST(faults_switches_and_peak_memory_are_counted)
{
    struct rusage before = usage_of(RUSAGE_SELF);

    OK(munmap(memset(map_private(16 * MIB), 1, 16 * MIB), 16 * MIB));
    WAIT_UNTIL(usage_of(RUSAGE_SELF).ru_nvcsw > before.ru_nvcsw);
    CHECK(usage_of(RUSAGE_SELF).ru_minflt > before.ru_minflt);
    CHECK_RANGE(usage_of(RUSAGE_SELF).ru_maxrss, 15 * 1024, 64 * 1024);
}

static void rename_thread(void)
{
    char name[16];

    OK(prctl(PR_GET_NAME, name));
    CHECK_STR(name, "cut-at-fifteen-");
    OK(prctl(PR_SET_NAME, "other"));
}

TEST(name_is_short_and_per_thread)
{
    struct thread thread;

    OK(prctl(PR_SET_NAME, "cut-at-fifteen-bytes"));
    thread_start(&thread, rename_thread);
    thread_join(&thread);
    rename_thread();
}

TEST(prctl_settings_read_back)
{
    CHECK_EQ(prctl(PR_GET_DUMPABLE), 1);
    OK(prctl(PR_SET_DUMPABLE, 0));
    CHECK_EQ(prctl(PR_GET_DUMPABLE), 0);
    CHECK_ERRNO(prctl(PR_SET_DUMPABLE, 2), EINVAL);
    OK(prctl(PR_SET_TIMERSLACK, 12345));
    CHECK_EQ(prctl(PR_GET_TIMERSLACK), 12345);
    CHECK_ERRNO(prctl(9999, 0, 0, 0, 0), EINVAL);
}

TEST(no_new_privileges_is_for_good)
{
    OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK_ERRNO(prctl(PR_SET_NO_NEW_PRIVS, 0, 0, 0, 0), EINVAL);
    CHECK_EXITS(IN_CHILD(CHECK_EQ(prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0), 1)), 0);
}
