/* Process groups, sessions, and stopping and continuing. */
#include "tools.h"

#include <sys/prctl.h>

static void start_session(void)
{
    CHECK_EQ(setsid(), getpid());
    CHECK(getsid(0) == getpid() && getpgrp() == getpid());
    CHECK_ERRNO(setsid(), EPERM);
    CHECK_ERRNO(setpgid(0, 0), EPERM);
    raise(SIGSTOP);
}

TEST(setsid_starts_a_session_unless_the_caller_leads_a_group)
{
    CHECK_ERRNO(setsid(), EPERM);

    pid_t child = spawn(start_session);

    check_stops(child, SIGSTOP);
    CHECK_EQ(getsid(child), child);
    CHECK_ERRNO(setpgid(child, getpgrp()), EPERM);
    CHECK_ERRNO(setpgid(0, child), EPERM);
    OK(kill(child, SIGCONT));
    CHECK_EXITS(child, 0);
}

HELPER(stop)
{
    raise(SIGSTOP);
}

TEST(setpgid_errors)
{
    pid_t child = IN_CHILD(exec_helper("stop", NULL));

    check_stops(child, SIGSTOP);
    CHECK_ERRNO(setpgid(child, child), EACCES);
    CHECK_ERRNO(setpgid(getppid(), 0), ESRCH);
    CHECK_ERRNO(setpgid(0, -1), EINVAL);
    CHECK_ERRNO(setpgid(0, NO_SUCH_PID), EPERM);
    CHECK_ERRNO(getpgid(NO_SUCH_PID), ESRCH);
    CHECK_ERRNO(getsid(NO_SUCH_PID), ESRCH);
}

TEST(group_outlives_its_leader_and_is_signalled_whole)
{
    pid_t leader = spawn(sleep_forever), members[] = {spawn(sleep_forever), spawn(sleep_forever)};

    OK(setpgid(leader, 0));
    OK(setpgid(members[0], leader));
    OK(kill(leader, SIGKILL));
    CHECK_KILLED(leader, SIGKILL);
    OK(setpgid(members[1], leader));
    OK(kill(-leader, SIGTERM));
    CHECK_KILLED(members[0], SIGTERM);
    CHECK_KILLED(members[1], SIGTERM);
    CHECK_ERRNO(kill(-leader, 0), ESRCH);
}

TEST(kill_zero_reaches_the_own_group)
{
    pid_t child = spawn(sleep_forever);

    catch_signal(SIGUSR1, 0);
    OK(kill(0, SIGUSR1));
    CHECK_EQ(caught_count, 1);
    CHECK_KILLED(child, SIGUSR1);
}

TEST(each_stop_and_continue_is_reported_once)
{
    static const int signals[] = {SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU};
    pid_t child = spawn(sleep_forever);
    int status;

    block_signal(SIGCHLD);
    for (size_t i = 0; i < COUNT(signals); i++) {
        OK(kill(child, signals[i]));

        siginfo_t info = take_signal(SIGCHLD);

        CHECK(info.si_code == CLD_STOPPED && info.si_status == signals[i]);
        CHECK_EQ(waitpid(child, NULL, WNOHANG), 0);
        check_stops(child, signals[i]);
        CHECK_EQ(waitpid(child, NULL, WNOHANG | WUNTRACED), 0);
        OK(kill(child, SIGCONT));
        CHECK_EQ(take_signal(SIGCHLD).si_code, CLD_CONTINUED);
        CHECK_EQ(waitpid(child, &status, WCONTINUED), child);
        CHECK(WIFCONTINUED(status));
        CHECK_EQ(waitpid(child, NULL, WNOHANG | WCONTINUED), 0);
    }
}

TEST(nocldstop_silences_stops)
{
    catch_signal(SIGCHLD, SA_NOCLDSTOP | SA_RESTART);

    pid_t child = IN_CHILD(raise(SIGSTOP));

    check_stops(child, SIGSTOP);
    OK(kill(child, SIGCONT));
    CHECK_EXITS(child, 0);
    WAIT_UNTIL(caught_count > 0);
    CHECK(caught_count == 1 && caught.si_code == CLD_EXITED);
}

static atomic_long *progress;

static void make_progress(void)
{
    for (;;)
        ++*progress;
}

TEST(stop_halts_every_thread)
{
    struct thread thread;

    progress = map_shared(PAGE);

    pid_t child = IN_CHILD(thread_start(&thread, make_progress); sleep_forever());

    WAIT_UNTIL(*progress > 0);
    OK(kill(child, SIGSTOP));
    check_stops(child, SIGSTOP);

    long stopped_at = *progress;

    sleep_ms(20);
    CHECK_EQ(*progress, stopped_at);
    OK(kill(child, SIGCONT));
    WAIT_UNTIL(*progress > stopped_at);
}

TEST(only_sigkill_ends_a_stopped_process)
{
    pid_t child = IN_CHILD(raise(SIGSTOP); sleep_forever());

    check_stops(child, SIGSTOP);
    OK(kill(child, SIGTERM));
    sleep_ms(20);
    CHECK_EQ(waitpid(child, NULL, WNOHANG), 0);
    OK(kill(child, SIGKILL));
    CHECK_KILLED(child, SIGKILL);
}

TEST(sigcont_continues_even_when_blocked_or_ignored)
{
    block_signal(SIGCONT);
    signal(SIGCONT, SIG_IGN);

    pid_t child = IN_CHILD(raise(SIGSTOP));

    check_stops(child, SIGSTOP);
    OK(kill(child, SIGCONT));
    CHECK_EXITS(child, 0);
}

TEST(stop_and_continue_cancel_each_other)
{
    block_signal(SIGTSTP);
    block_signal(SIGCONT);
    raise(SIGTSTP);
    OK(kill(getpid(), SIGCONT));
    CHECK(!is_pending(SIGTSTP) && is_pending(SIGCONT));
    raise(SIGTSTP);
    CHECK(is_pending(SIGTSTP) && !is_pending(SIGCONT));
}

TEST(stop_does_not_disturb_a_blocked_call)
{
    int ends[2];
    char byte;

    OK(pipe(ends));

    pid_t child = IN_CHILD(CHECK_EQ(read(ends[0], &byte, 1), 1));

    wait_until_asleep(child);
    OK(kill(child, SIGSTOP));
    check_stops(child, SIGSTOP);
    OK(kill(child, SIGCONT));
    wait_until_asleep(child);
    CHECK_EQ(write(ends[1], "x", 1), 1);
    CHECK_EXITS(child, 0);
}

TEST(orphaned_group_ignores_terminal_stops)
{
    CHECK_EXITS(IN_CHILD(OK(setsid()); raise(SIGTSTP); raise(SIGTTIN)), 0);
}

TEST(newly_orphaned_stopped_group_is_hung_up)
{
    pid_t *orphan = map_shared(PAGE);

    OK(prctl(PR_SET_CHILD_SUBREAPER, 1));
    CHECK_EXITS(IN_CHILD({
                    OK(setsid());
                    *orphan = spawn(sleep_forever);
                    OK(setpgid(*orphan, 0));
                    OK(kill(*orphan, SIGSTOP));
                    check_stops(*orphan, SIGSTOP);
                }),
                0);
    CHECK_KILLED(*orphan, SIGHUP);
}
