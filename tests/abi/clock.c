/* Clocks, the vDSO and sleeps. */
#include "tools.h"

#include <elf.h>
#include <limits.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/time.h>

static const clockid_t clocks[] = {
    CLOCK_REALTIME,          CLOCK_MONOTONIC,     CLOCK_PROCESS_CPUTIME_ID,
    CLOCK_THREAD_CPUTIME_ID, CLOCK_MONOTONIC_RAW, CLOCK_REALTIME_COARSE,
    CLOCK_MONOTONIC_COARSE,  CLOCK_BOOTTIME,      CLOCK_TAI};

static int64_t clock_ns_by_system_call(clockid_t clock)
{
    struct timespec now;

    OK(syscall(SYS_clock_gettime, clock, &now));
    CHECK_RANGE(now.tv_nsec, 0, SECOND - 1);
    return now.tv_sec * SECOND + now.tv_nsec;
}

TEST(every_clock_advances_and_the_vdso_agrees_with_the_kernel)
{
    for (size_t i = 0; i < COUNT(clocks); i++) {
        int64_t start = clock_ns(clocks[i]), now = start;
        struct timespec resolution;

        for (int round = 0; round < 100 || now == start; round++) {
            int64_t before = clock_ns(clocks[i]), middle = clock_ns_by_system_call(clocks[i]);

            CHECK(before >= now);
            now = clock_ns(clocks[i]);
            CHECK_RANGE(middle, before, now);
        }
        OK(clock_getres(clocks[i], &resolution));
        CHECK(resolution.tv_sec == 0);
        CHECK_RANGE(resolution.tv_nsec, 1, 10 * MILLISECOND);
        OK(clock_getres(clocks[i], NULL));
    }
}

TEST(unknown_clock)
{
    struct timespec time = {0};

    CHECK_ERRNO(clock_gettime(99, &time), EINVAL);
    CHECK_ERRNO(clock_getres(99, &time), EINVAL);
    CHECK_EQ(clock_nanosleep(99, 0, &time, NULL), EINVAL);
}

TEST(wall_time_is_the_same_by_every_call)
{
    int64_t before = clock_ns(CLOCK_REALTIME_COARSE);
    struct timeval by_vdso, by_call;
    time_t seconds, by_time_call = syscall(SYS_time, NULL);

    OK(gettimeofday(&by_vdso, NULL));
    OK(syscall(SYS_gettimeofday, &by_call, NULL));
    time(&seconds);

    int64_t after = clock_ns(CLOCK_REALTIME);

    CHECK_RANGE(by_vdso.tv_sec * 1000000 + by_vdso.tv_usec, before / 1000, after / 1000);
    CHECK_RANGE(by_call.tv_sec * 1000000 + by_call.tv_usec, before / 1000, after / 1000);
    CHECK_RANGE(seconds, before / SECOND, after / SECOND);
    CHECK_RANGE(by_time_call, before / SECOND, after / SECOND);
}

/* On a share, the file's time comes from the host's clock. */
TEST(wall_time_matches_a_new_file)
{
    time_t before = time(NULL);
    struct stat status;

    write_file("file", "x");
    OK(stat("file", &status));
    CHECK_RANGE(status.st_mtime, before - 2, time(NULL) + 2);
}

TEST(ordinary_user_cannot_set_a_clock)
{
    struct timespec now = timespec_of(clock_ns(CLOCK_REALTIME));

    drop_root();
    CHECK_ERRNO(clock_settime(CLOCK_REALTIME, &now), EPERM);
    CHECK_ERRNO(clock_settime(CLOCK_MONOTONIC, &now), EINVAL);
}

static bool vdso_defines(const char *name)
{
    const char *image = (const char *)getauxval(AT_SYSINFO_EHDR);
    const Elf64_Ehdr *header = (const void *)image;
    const Elf64_Phdr *segment = (const void *)(image + header->e_phoff);
    const void *tables[DT_NUM] = {0};

    while (segment->p_type != PT_DYNAMIC)
        segment++;
    for (const Elf64_Dyn *entry = (const void *)(image + segment->p_offset); entry->d_tag; entry++)
        if (entry->d_tag < DT_NUM)
            tables[entry->d_tag] = image + entry->d_un.d_ptr;
    CHECK(tables[DT_HASH]);

    const Elf64_Sym *symbols = tables[DT_SYMTAB];

    for (uint32_t i = 0; i < ((const uint32_t *)tables[DT_HASH])[1]; i++)
        if (strcmp((const char *)tables[DT_STRTAB] + symbols[i].st_name, name) == 0)
            return true;
    return false;
}

TEST(vdso_has_the_usual_functions_and_is_read_only)
{
    CHECK(vdso_defines("__vdso_clock_gettime") && vdso_defines("__vdso_clock_getres"));
    CHECK(vdso_defines("__vdso_gettimeofday") && vdso_defines("__vdso_time"));
    CHECK(vdso_defines("__vdso_getcpu"));
    CHECK_EQ(signal_from_writing((void *)getauxval(AT_SYSINFO_EHDR)), SIGSEGV);
}

static _Atomic int64_t latest;

static void check_time_never_goes_back(void)
{
    for (int i = 0; i < 10000; i++) {
        int64_t seen = latest, now = clock_ns(CLOCK_MONOTONIC);

        CHECK_RANGE(now, seen, INT64_MAX);
        latest = now;
    }
}

TEST(monotonic_across_cpus)
{
    struct thread thread;

    thread_start(&thread, check_time_never_goes_back);
    check_time_never_goes_back();
    thread_join(&thread);
}

TEST(sleeps_never_end_early)
{
    static const clockid_t sleepable[] = {CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_BOOTTIME,
                                          CLOCK_TAI};

    for (size_t i = 0; i < COUNT(sleepable); i++)
        for (int64_t delay = 0; delay < 20 * MILLISECOND; delay = 50 * delay + 100) {
            int64_t deadline = clock_ns(sleepable[i]) + delay;
            struct timespec time = timespec_of(delay);

            CHECK_EQ(clock_nanosleep(sleepable[i], 0, &time, NULL), 0);
            CHECK(clock_ns(sleepable[i]) >= deadline);
            deadline = clock_ns(sleepable[i]) + delay;
            time = timespec_of(deadline);
            CHECK_EQ(clock_nanosleep(sleepable[i], TIMER_ABSTIME, &time, NULL), 0);
            CHECK(clock_ns(sleepable[i]) >= deadline);
        }
}

TEST(sleep_arguments)
{
    CHECK_ERRNO(nanosleep(&(struct timespec){0, SECOND}, NULL), EINVAL);
    CHECK_ERRNO(nanosleep(&(struct timespec){0, -1}, NULL), EINVAL);
    CHECK_ERRNO(nanosleep(&(struct timespec){-1, 0}, NULL), EINVAL);
    CHECK_EQ(clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &(struct timespec){1, 0}, NULL), 0);
    CHECK_EQ(clock_nanosleep(CLOCK_MONOTONIC_RAW, 0, &(struct timespec){0, 1}, NULL), EOPNOTSUPP);
}

TEST(longest_sleep_does_not_overflow)
{
    struct timespec longest = {LONG_MAX, SECOND - 1};
    pid_t relative = IN_CHILD(nanosleep(&longest, NULL));
    pid_t absolute = IN_CHILD(clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &longest, NULL));

    wait_until_asleep(relative);
    wait_until_asleep(absolute);
    CHECK_EQ(waitpid(-1, NULL, WNOHANG), 0);
}

static void burn_and_rest(void)
{
    burn_cpu_ms(30);
    sleep_forever();
}

TEST(cpu_clocks_of_other_threads_and_processes)
{
    struct thread thread;
    clockid_t of_thread, of_child;
    pid_t child = spawn(burn_and_rest);

    thread_start(&thread, burn_and_rest);
    CHECK_EQ(pthread_getcpuclockid(thread.handle, &of_thread), 0);
    CHECK_EQ(clock_getcpuclockid(child, &of_child), 0);
    WAIT_UNTIL(clock_ns(of_thread) >= 30 * MILLISECOND && clock_ns(of_child) >= 30 * MILLISECOND);

    int64_t own = clock_ns(CLOCK_THREAD_CPUTIME_ID);

    CHECK(clock_ns(CLOCK_PROCESS_CPUTIME_ID) >= own + 30 * MILLISECOND);
    OK(kill(child, SIGKILL));
    CHECK_KILLED(child, SIGKILL);
    CHECK_ERRNO(clock_gettime(of_child, &(struct timespec){0}), EINVAL);
}

TEST(cpu_clock_stands_still_during_sleep)
{
    pid_t child = spawn(sleep_forever);
    clockid_t clock;
    int64_t before;

    CHECK_EQ(clock_getcpuclockid(child, &clock), 0);
    do {
        before = clock_ns(clock);
        sleep_ms(10);
    } while (clock_ns(clock) != before);
}

static void burn_forever(void)
{
    burn_cpu_ms(INT_MAX);
}

TEST(sleep_on_the_process_cpu_clock)
{
    struct thread thread;
    int64_t start = clock_ns(CLOCK_PROCESS_CPUTIME_ID);

    thread_start(&thread, burn_forever);
    CHECK_EQ(
        clock_nanosleep(CLOCK_PROCESS_CPUTIME_ID, 0, &(struct timespec){0, 20 * MILLISECOND}, NULL),
        0);
    CHECK(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start >= 20 * MILLISECOND);
}

TEST(thread_clock_of_another_process_cannot_be_read)
{
    pid_t child = IN_CHILD(sleep_forever());
    /* The complement of a thread's ID, then the bits for a thread's scheduled time. */
    clockid_t clock = (clockid_t)(~(unsigned)child << 3 | 6);

    CHECK_ERRNO(clock_gettime(clock, &(struct timespec){0}), EINVAL);
    OK(kill(child, SIGKILL));
    CHECK_KILLED(child, SIGKILL);
}
