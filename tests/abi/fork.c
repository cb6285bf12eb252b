/* fork and vfork: what a child shares, copies and starts without. */
#include "tools.h"

#include <spawn.h>
#include <sys/stat.h>

TEST(child_has_its_own_id)
{
    pid_t parent = getpid(), *seen = map_shared(PAGE);
    pid_t child =
        IN_CHILD(CHECK_EQ(getppid(), parent); CHECK_EQ(gettid(), getpid()); *seen = getpid());

    CHECK_EXITS(child, 0);
    CHECK_EQ(*seen, child);
    CHECK(child != parent);
}

TEST(writes_stay_private_in_both_directions)
{
    enum {
        SIZE = 5 * MIB
    };
    char *memory = memset(map_private(SIZE), 1, SIZE);
    atomic_int *parent_wrote = map_shared(PAGE);
    pid_t child = IN_CHILD({
        WAIT_UNTIL(*parent_wrote);
        CHECK(all_bytes_are(memory, SIZE, 1));
        memset(memory, 3, SIZE);
    });

    memset(memory + PAGE, 2, SIZE / 2);
    *parent_wrote = true;
    CHECK_EXITS(child, 0);
    CHECK(all_bytes_are(memory, PAGE, 1));
    CHECK(all_bytes_are(memory + PAGE, SIZE / 2, 2));
    CHECK(all_bytes_are(memory + PAGE + SIZE / 2, SIZE / 2 - PAGE, 1));
}

TEST(write_by_the_kernel_copies_the_page)
{
    char *memory = memset(map_private(PAGE), 'a', PAGE);
    int ends[2];

    OK(pipe(ends));
    CHECK_EQ(write(ends[1], "bb", 2), 2);
    CHECK_EXITS(IN_CHILD(CHECK_EQ(read(ends[0], memory, 2), 2); CHECK_EQ(memory[1], 'b')), 0);
    CHECK(all_bytes_are(memory, PAGE, 'a'));
}

TEST(mprotect_does_not_undo_copy_on_write)
{
    char *memory = memset(map_private(PAGE), 1, PAGE);

    OK(mprotect(memory, PAGE, PROT_READ));
    CHECK_EXITS(IN_CHILD(OK(mprotect(memory, PAGE, READ_WRITE)); memory[0] = 2), 0);
    CHECK_EQ(memory[0], 1);
}

static void descend(char *memory, int depth)
{
    memory[depth * PAGE] = depth;
    if (depth < 8)
        CHECK_EXITS(IN_CHILD(descend(memory, depth + 1)), 0);
    for (int i = 0; i <= 8; i++)
        CHECK_EQ(memory[i * PAGE], i <= depth ? i : 0);
}

TEST(generations_keep_their_own_copies)
{
    descend(map_private(9 * PAGE), 0);
}

TEST(descriptors_share_an_offset_but_not_the_table)
{
    int fd = OK(open("file", O_RDWR | O_CREAT | O_CLOEXEC, 0600));

    CHECK_EXITS(IN_CHILD({
                    CHECK_EQ(fcntl(fd, F_GETFD), FD_CLOEXEC);
                    CHECK_EQ(write(fd, "abc", 3), 3);
                    OK(close(fd));
                }),
                0);
    CHECK_EQ(lseek(fd, 0, SEEK_CUR), 3);
}

TEST(directory_and_umask_are_copied)
{
    umask(027);
    write_file("here", "");
    CHECK_EXITS(IN_CHILD(OK(access("here", F_OK)); OK(chdir("/")); CHECK_EQ(umask(0), 027)), 0);
    OK(access("here", F_OK));
    CHECK_EQ(umask(0), 027);
}

TEST(handlers_and_mask_carry_over_but_not_pending_signals_or_timers)
{
    timer_t timer;

    catch_signal(SIGUSR1, 0);
    block_signal(SIGUSR2);
    raise(SIGUSR2);
    alarm(1000);
    OK(timer_create(CLOCK_MONOTONIC, NULL, &timer));
    CHECK_EXITS(IN_CHILD({
                    CHECK(is_blocked(SIGUSR2) && !is_pending(SIGUSR2));
                    CHECK_EQ(alarm(0), 0);
                    CHECK_ERRNO(timer_getoverrun(timer), EINVAL);
                    raise(SIGUSR1);
                    CHECK_EQ(caught_count, 1);
                }),
                0);
}

static void fork_and_count_threads(void)
{
    CHECK_EXITS(IN_CHILD(CHECK(strstr(read_file("/proc/self/status"), "Threads:\t1\n"))), 0);
}

TEST(only_the_calling_thread_is_copied)
{
    struct thread thread;

    thread_start(&thread, fork_and_count_threads);
    thread_join(&thread);
}

static _Atomic long counters[2][PAGE / sizeof(long)];

static void count_forever(void)
{
    for (;;) {
        counters[0][0]++;
        counters[1][0]++;
    }
}

TEST(child_memory_is_frozen_while_parent_threads_write)
{
    struct thread writer;

    thread_start(&writer, count_forever);
    for (int i = 0; i < 10; i++)
        CHECK_EXITS(IN_CHILD({
                        long first = counters[0][0], second = counters[1][0];

                        sleep_ms(2);
                        CHECK(counters[0][0] == first && counters[1][0] == second);
                    }),
                    0);
}

TEST(vfork_lends_memory_and_holds_the_parent)
{
    static volatile int progress;
    pid_t child = vfork();

    if (child == 0) {
        sleep_ms(20);
        progress = 1;
        _exit(9);
    }
    CHECK_EQ(progress, 1);
    CHECK_EXITS(child, 9);
}

HELPER(sleep)
{
    sleep_forever();
}

TEST(vfork_parent_resumes_at_exec)
{
    const char *arguments[] = {test_program, "--helper", "sleep", NULL};
    pid_t child;

    CHECK_EQ(posix_spawn(&child, test_program, NULL, NULL, (char **)arguments, environ), 0);
    OK(kill(child, SIGKILL));
    CHECK_KILLED(child, SIGKILL);
    CHECK_EQ(posix_spawn(&child, "./absent", NULL, NULL, (char **)arguments, environ), ENOENT);
}

static void vfork_a_sleeper(void)
{
    if (vfork() == 0)
        sleep_forever();
}

TEST(vfork_parent_can_be_killed)
{
    pid_t parent = spawn(vfork_a_sleeper);

    sleep_ms(20);
    OK(kill(parent, SIGKILL));
    CHECK_KILLED(parent, SIGKILL);
}
