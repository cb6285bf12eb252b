/* Sending, masking, queueing and handling signals. */
#include "tools.h"

#include <sys/signalfd.h>

static int order[8], order_length;

static void note_order(int number, siginfo_t *info, void *context)
{
    order[order_length++] = number;
}

TEST(default_actions)
{
    static const int fatal[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTRAP,   SIGABRT,   SIGUSR1,
                                SIGSEGV, SIGPIPE, SIGALRM, SIGSTKFLT, SIGVTALRM, SIGIO,
                                SIGPWR,  SIGSYS,  40,      64};
    static const int harmless[] = {SIGCHLD, SIGCONT, SIGURG, SIGWINCH};

    for (size_t i = 0; i < COUNT(fatal); i++)
        CHECK_KILLED(IN_CHILD(raise(fatal[i])), fatal[i]);
    for (size_t i = 0; i < COUNT(harmless); i++)
        OK(raise(harmless[i]));
}

TEST(sigkill_and_sigstop_cannot_be_changed)
{
    struct sigaction action = {.sa_handler = SIG_IGN};

    CHECK_ERRNO(sigaction(SIGKILL, &action, NULL), EINVAL);
    CHECK_ERRNO(sigaction(SIGSTOP, &action, NULL), EINVAL);
    OK(sigaction(SIGKILL, NULL, &action));
    block_signal(SIGKILL);
    block_signal(SIGSTOP);
    CHECK(!is_blocked(SIGKILL) && !is_blocked(SIGSTOP));
}

TEST(bad_arguments)
{
    long words[4] = {0};

    CHECK_ERRNO(syscall(SYS_rt_sigaction, 0, NULL, words, 8), EINVAL);
    CHECK_ERRNO(syscall(SYS_rt_sigaction, 65, NULL, words, 8), EINVAL);
    CHECK_ERRNO(syscall(SYS_rt_sigaction, SIGUSR1, NULL, words, 16), EINVAL);
    CHECK_ERRNO(syscall(SYS_rt_sigprocmask, 9, words, NULL, 8), EINVAL);
    CHECK_ERRNO(kill(getpid(), 65), EINVAL);
    CHECK_ERRNO(kill(getpid(), -1), EINVAL);
    CHECK_ERRNO(kill(NO_SUCH_PID, 0), ESRCH);
    CHECK_ERRNO(syscall(SYS_tgkill, getppid(), gettid(), 0), ESRCH);
    CHECK_ERRNO(syscall(SYS_tkill, 0, 0), EINVAL);
}

TEST(action_reads_back)
{
    struct sigaction set = {.sa_sigaction = note_order,
                            .sa_flags = SA_SIGINFO | SA_RESTART,
                            .sa_mask = set_of(SIGHUP)},
                     got;

    OK(sigaction(SIGUSR1, &set, NULL));
    OK(sigaction(SIGUSR1, NULL, &got));
    CHECK(got.sa_sigaction == note_order);
    CHECK_EQ(got.sa_flags & (SA_SIGINFO | SA_RESTART | SA_NODEFER), set.sa_flags);
    CHECK(sigismember(&got.sa_mask, SIGHUP) && !sigismember(&got.sa_mask, SIGINT));
}

TEST(siginfo_names_the_sender)
{
    catch_signal(SIGUSR1, 0);
    OK(kill(getpid(), SIGUSR1));
    CHECK(caught.si_code == SI_USER && caught.si_pid == getpid() && caught.si_uid == getuid());
    OK(syscall(SYS_tgkill, getpid(), gettid(), SIGUSR1));
    CHECK(caught.si_code == SI_TKILL && caught.si_pid == getpid());
    block_signal(SIGUSR1);

    pid_t child = IN_CHILD(OK(sigqueue(getppid(), SIGUSR1, (union sigval){.sival_ptr = &caught})));
    siginfo_t info = take_signal(SIGUSR1);

    CHECK(info.si_code == SI_QUEUE && info.si_pid == child && info.si_value.sival_ptr == &caught);
}

TEST(kernel_codes_can_be_queued_only_to_oneself)
{
    siginfo_t info = {.si_signo = SIGUSR1, .si_code = SI_KERNEL};

    catch_signal(SIGUSR1, 0);
    CHECK_ERRNO(syscall(SYS_rt_sigqueueinfo, spawn(sleep_forever), SIGUSR1, &info), EPERM);
    OK(syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), SIGUSR1, &info));
    CHECK_EQ(caught.si_code, SI_KERNEL);
}

TEST(standard_signals_merge_and_real_time_ones_queue_in_order)
{
    catch_signal(SIGUSR1, 0);
    block_signal(SIGUSR1);
    block_signal(SIGRTMIN);
    for (int i = 1; i <= 100; i++) {
        OK(sigqueue(getpid(), SIGUSR1, (union sigval){i}));
        OK(sigqueue(getpid(), SIGRTMIN, (union sigval){i}));
    }
    unblock_signal(SIGUSR1);
    CHECK(caught_count == 1 && caught.si_value.sival_int == 1);
    for (int i = 1; i <= 100; i++)
        CHECK_EQ(take_signal(SIGRTMIN).si_value.sival_int, i);
    CHECK(!is_pending(SIGRTMIN));
}

TEST(faults_come_first_and_then_low_numbers)
{
    static const int sent[] = {41, SIGTERM, 40, SIGSEGV, SIGHUP};
    static const int expected[] = {SIGSEGV, SIGHUP, SIGTERM, 40, 41};
    struct sigaction action = {.sa_sigaction = note_order, .sa_flags = SA_SIGINFO};

    sigfillset(&action.sa_mask);
    OK(sigprocmask(SIG_BLOCK, &action.sa_mask, NULL));
    for (size_t i = 0; i < COUNT(sent); i++) {
        OK(sigaction(sent[i], &action, NULL));
        OK(kill(getpid(), sent[i]));
    }
    OK(sigprocmask(SIG_UNBLOCK, &action.sa_mask, NULL));
    for (size_t i = 0; i < COUNT(expected); i++)
        CHECK_EQ(order[i], expected[i]);
}

TEST(ignoring_discards_a_pending_signal_but_blocking_keeps_a_new_one)
{
    block_signal(SIGUSR1);
    raise(SIGUSR1);
    signal(SIGUSR1, SIG_IGN);
    CHECK(!is_pending(SIGUSR1));
    raise(SIGUSR1);
    CHECK(is_pending(SIGUSR1));
}

static bool blocked_in_handler[2];

static void note_mask(int number, siginfo_t *info, void *context)
{
    blocked_in_handler[0] = is_blocked(number);
    blocked_in_handler[1] = is_blocked(SIGHUP);
    block_signal(SIGINT);
    sigaddset(&((ucontext_t *)context)->uc_sigmask, SIGTERM);
}

TEST(mask_during_and_after_a_handler)
{
    struct sigaction action = {
        .sa_sigaction = note_mask, .sa_flags = SA_SIGINFO, .sa_mask = set_of(SIGHUP)};

    OK(sigaction(SIGUSR1, &action, NULL));
    OK(kill(getpid(), SIGUSR1));
    CHECK(blocked_in_handler[0] && blocked_in_handler[1]);
    CHECK(!is_blocked(SIGUSR1) && !is_blocked(SIGHUP) && !is_blocked(SIGINT) &&
          is_blocked(SIGTERM));
    on_signal(SIGUSR1, note_mask, SA_NODEFER | SA_RESETHAND);
    OK(kill(getpid(), SIGUSR1));
    CHECK(!blocked_in_handler[0] && !blocked_in_handler[1]);
    CHECK(signal(SIGUSR1, SIG_DFL) == SIG_DFL);
}

TEST(sigsuspend_swaps_the_mask_for_the_wait)
{
    sigset_t only_hangup = set_of(SIGHUP);

    on_signal(SIGUSR1, note_mask, SA_RESTART);
    block_signal(SIGUSR1);
    raise(SIGUSR1);
    CHECK_ERRNO(sigsuspend(&only_hangup), EINTR);
    CHECK(blocked_in_handler[1]);
    CHECK(is_blocked(SIGUSR1) && !is_blocked(SIGHUP));
}

TEST(sigtimedwait_times_out)
{
    sigset_t set = set_of(SIGUSR1);
    int64_t start = clock_ns(CLOCK_MONOTONIC);

    CHECK_ERRNO(sigtimedwait(&set, NULL, &(struct timespec){0, 0}), EAGAIN);
    CHECK_ERRNO(sigtimedwait(&set, NULL, &(struct timespec){0, 10 * MILLISECOND}), EAGAIN);
    CHECK(clock_ns(CLOCK_MONOTONIC) - start >= 10 * MILLISECOND);
    CHECK_ERRNO(sigtimedwait(&set, NULL, &(struct timespec){0, SECOND}), EINVAL);
}

static _Atomic pid_t handled_by;

static void note_thread(int number, siginfo_t *info, void *context)
{
    handled_by = gettid();
}

TEST(process_signal_goes_to_a_thread_that_accepts_it)
{
    struct thread accepting;

    on_signal(SIGUSR1, note_thread, 0);
    thread_start(&accepting, sleep_forever);
    block_signal(SIGUSR1);
    OK(kill(getpid(), SIGUSR1));
    WAIT_UNTIL(handled_by);
    CHECK_EQ(handled_by, accepting.tid);
}

static void check_only_the_shared_signal_is_pending(void)
{
    CHECK(!is_pending(SIGUSR1));
    CHECK_EQ(take_signal(SIGUSR2).si_code, SI_USER);
}

TEST(thread_signal_waits_for_its_thread)
{
    struct thread other;

    block_signal(SIGUSR1);
    block_signal(SIGUSR2);
    raise(SIGUSR1);
    OK(kill(getpid(), SIGUSR2));
    thread_start(&other, check_only_the_shared_signal_is_pending);
    thread_join(&other);
    CHECK(is_pending(SIGUSR1) && !is_pending(SIGUSR2));
}

TEST(fatal_signal_to_one_thread_ends_all)
{
    struct thread thread;

    CHECK_KILLED(IN_CHILD({
                     thread_start(&thread, sleep_forever);
                     pthread_kill(thread.handle, SIGTERM);
                     sleep_forever();
                 }),
                 SIGTERM);
}

TEST(signal_driven_signalfd_does_not_feed_itself)
{
    sigset_t set = set_of(SIGRTMIN);
    int fd = OK(signalfd(-1, &set, 0));

    block_signal(SIGRTMIN);
    OK(fcntl(fd, F_SETOWN, getpid()));
    OK(fcntl(fd, F_SETSIG, SIGRTMIN));
    OK(fcntl(fd, F_SETFL, O_ASYNC));
    OK(kill(getpid(), SIGRTMIN));
    CHECK_EQ(take_signal(SIGRTMIN).si_code, SI_USER);
    CHECK(!is_pending(SIGRTMIN));
}
