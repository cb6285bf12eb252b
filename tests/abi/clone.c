/* clone and clone3: each sharing flag, thread IDs, and how thread groups end. */
#include "tools.h"

#include <asm/prctl.h>
#include <linux/sched.h>
#include <sys/stat.h>

enum {
    STACK_SIZE = 256 * 1024
};

static char *new_stack(void)
{
    return map_private(STACK_SIZE) + STACK_SIZE;
}

/* A clone that goes on from the call, as fork does. */
static pid_t clone_with(long flags, int *parent_tid, int *child_tid)
{
    return syscall(SYS_clone, flags, NULL, parent_tid, child_tid, NULL);
}

static int set_flag(void *flag)
{
    *(atomic_int *)flag = 1;
    return 5;
}

TEST(vm_shares_memory_with_a_process)
{
    atomic_int flag = 0;

    CHECK_EXITS(clone(set_flag, new_stack(), SIGCHLD, &flag), 5);
    CHECK_EQ(flag, 0);
    CHECK_EXITS(clone(set_flag, new_stack(), CLONE_VM | SIGCHLD, &flag), 5);
    CHECK_EQ(flag, 1);
}

TEST(files_shares_the_table)
{
    int fd = OK(dup(STDIN_FILENO));
    pid_t child = clone_with(CLONE_FILES | SIGCHLD, NULL, NULL);

    if (child == 0)
        _exit(close(fd));
    CHECK_EXITS(child, 0);
    CHECK_ERRNO(close(fd), EBADF);
}

TEST(fs_shares_directory_and_umask)
{
    char directory[8];
    pid_t child = clone_with(CLONE_FS | SIGCHLD, NULL, NULL);

    if (child == 0) {
        umask(077);
        _exit(chdir("/"));
    }
    CHECK_EXITS(child, 0);
    CHECK_EQ(umask(0), 077);
    CHECK_STR(getcwd(directory, sizeof(directory)), "/");
}

TEST(unshare_ends_sharing)
{
    int fd = OK(dup(STDIN_FILENO));
    pid_t child = clone_with(CLONE_FILES | CLONE_FS | SIGCHLD, NULL, NULL);

    if (child == 0) {
        OK(unshare(CLONE_FILES | CLONE_FS));
        umask(077);
        _exit(close(fd));
    }
    CHECK_EXITS(child, 0);
    OK(close(fd));
    CHECK_EQ(umask(0), 022);
}

static int ignore_sigusr1(void *unused)
{
    return signal(SIGUSR1, SIG_IGN) == SIG_ERR;
}

TEST(sighand_shares_handlers)
{
    CHECK_EXITS(clone(ignore_sigusr1, new_stack(), CLONE_VM | CLONE_SIGHAND | SIGCHLD, NULL), 0);
    CHECK(signal(SIGUSR1, SIG_DFL) == SIG_IGN);
}

TEST(parent_makes_a_sibling)
{
    pid_t *sibling = map_shared(PAGE), self = getpid();

    CHECK_EXITS(
        IN_CHILD({
            if (OK(clone_with(CLONE_PARENT | CLONE_PARENT_SETTID | SIGCHLD, sibling, NULL)) == 0)
                _exit(getppid() == self ? 3 : 1);
            CHECK_ERRNO(wait(NULL), ECHILD);
        }),
        0);
    CHECK_EXITS(*sibling, 3);
}

TEST(settid_writes_to_each_side)
{
    int in_parent = 0, in_child = 0;
    pid_t child =
        clone_with(CLONE_PARENT_SETTID | CLONE_CHILD_SETTID | SIGCHLD, &in_parent, &in_child);

    if (child == 0)
        _exit(in_child != getpid() || in_parent != 0);
    CHECK_EXITS(child, 0);
    CHECK_EQ(in_parent, child);
    CHECK_EQ(in_child, 0);
}

TEST(cleartid_zeroes_the_word_at_exit)
{
    atomic_int flag, word = 1;

    CHECK_EXITS(clone(set_flag, new_stack(), CLONE_VM | CLONE_CHILD_CLEARTID | SIGCHLD, &flag, NULL,
                      NULL, &word),
                5);
    CHECK_EQ(word, 0);
}

TEST(exit_signal_is_chosen_and_hides_the_child_from_plain_wait)
{
    block_signal(SIGUSR1);

    pid_t child = OK(clone_with(SIGUSR1, NULL, NULL));

    if (child == 0)
        _exit(0);
    CHECK_EQ(take_signal(SIGUSR1).si_pid, child);
    CHECK_ERRNO(waitpid(child, NULL, 0), ECHILD);
    CHECK_EQ(waitpid(child, NULL, __WCLONE), child);
}

TEST(contradictory_flags_give_einval)
{
    CHECK_ERRNO(clone_with(CLONE_SIGHAND, NULL, NULL), EINVAL);
    CHECK_ERRNO(clone_with(CLONE_THREAD | CLONE_VM, NULL, NULL), EINVAL);
    CHECK_ERRNO(clone_with(CLONE_FS | CLONE_NEWNS, NULL, NULL), EINVAL);
    CHECK_ERRNO(clone_with(CLONE_PIDFD | CLONE_PARENT_SETTID, NULL, NULL), EINVAL);
}

TEST(clone3_forks_and_can_clear_handlers)
{
    struct clone_args arguments = {.flags = CLONE_CLEAR_SIGHAND, .exit_signal = SIGCHLD};

    catch_signal(SIGUSR1, 0);
    signal(SIGUSR2, SIG_IGN);

    pid_t child = syscall(SYS_clone3, &arguments, sizeof(arguments));

    if (child == 0)
        _exit(signal(SIGUSR1, SIG_DFL) == SIG_DFL && signal(SIGUSR2, SIG_DFL) == SIG_IGN ? 4 : 1);
    CHECK_EXITS(child, 4);
}

#define CLONE3(...) \
    syscall(SYS_clone3, &(struct clone_args){__VA_ARGS__}, sizeof(struct clone_args))

TEST(clone3_checks_its_arguments)
{
    char *longer = map_private(2 * PAGE);

    longer[PAGE - 1] = 1;
    CHECK_ERRNO(syscall(SYS_clone3, longer, CLONE_ARGS_SIZE_VER0 - 8), EINVAL);
    CHECK_ERRNO(syscall(SYS_clone3, longer, PAGE), E2BIG);
    CHECK_ERRNO(syscall(SYS_clone3, longer, 2 * PAGE), E2BIG);
    CHECK_ERRNO(syscall(SYS_clone3, BAD_POINTER, CLONE_ARGS_SIZE_VER0), EFAULT);
    CHECK_ERRNO(CLONE3(.flags = 1UL << 63), EINVAL);
    CHECK_ERRNO(CLONE3(.flags = SIGCHLD), EINVAL);
    CHECK_ERRNO(CLONE3(.exit_signal = 1000), EINVAL);
    CHECK_ERRNO(CLONE3(.stack = (uintptr_t)longer), EINVAL);
    CHECK_ERRNO(CLONE3(.stack_size = PAGE), EINVAL);
    CHECK_ERRNO(CLONE3(.stack = PAGE, .stack_size = -PAGE), EINVAL);
}

static __thread int thread_local_value = 1;

static void check_thread_identity(void)
{
    CHECK(gettid() != getpid());
    CHECK_EQ(thread_local_value, 1);
    thread_local_value = 3;
}

TEST(thread_has_its_own_id_and_storage)
{
    struct thread thread;

    thread_local_value = 2;
    thread_start(&thread, check_thread_identity);
    thread_join(&thread);
    CHECK_EQ(thread_local_value, 2);
    CHECK_ERRNO(waitpid(-1, NULL, __WALL), ECHILD);
}

TEST(segment_bases_belong_to_the_thread)
{
    long value = 1234, base, loaded;

    OK(syscall(SYS_arch_prctl, ARCH_GET_FS, &base));
    CHECK_EQ(base, __builtin_thread_pointer());
    OK(syscall(SYS_arch_prctl, ARCH_SET_GS, &value));
    CHECK_EXITS(IN_CHILD({
                    OK(syscall(SYS_arch_prctl, ARCH_GET_GS, &base));
                    CHECK_EQ(base, &value);
                    OK(syscall(SYS_arch_prctl, ARCH_SET_GS, 0));
                }),
                0);
    __asm__ volatile("mov %%gs:0, %0" : "=r"(loaded) : : "memory");
    CHECK_EQ(loaded, value);
    CHECK_ERRNO(syscall(SYS_arch_prctl, ARCH_SET_FS, 1UL << 63), EPERM);
    CHECK_ERRNO(syscall(SYS_arch_prctl, 0x7777, 0), EINVAL);
}

static void spin_forever(void)
{
    for (;;)
        continue;
}

static void exit_the_group(void)
{
    _exit(6);
}

TEST(exit_group_ends_running_and_sleeping_threads)
{
    struct thread threads[3];

    CHECK_EXITS(IN_CHILD({
                    thread_start(&threads[0], spin_forever);
                    thread_start(&threads[1], sleep_forever);
                    thread_start(&threads[2], exit_the_group);
                    sleep_forever();
                }),
                6);
}

static void exit_after_the_leader(void)
{
    char path[64];

    snprintf(path, sizeof(path), "/proc/%d/stat", getpid());
    WAIT_UNTIL(strstr(read_file(path), ") Z "));
    catch_signal(SIGUSR1, 0);
    OK(kill(getpid(), SIGUSR1));
    WAIT_UNTIL(caught_count == 1);
    _exit(8);
}

TEST(process_outlives_its_first_thread)
{
    static struct thread thread;

    CHECK_EXITS(IN_CHILD(thread_start(&thread, exit_after_the_leader); syscall(SYS_exit, 1)), 8);
}
