/* Waiting for children, SIGCHLD, orphans and pidfds. */
#include "tools.h"

#include <linux/sched.h>
#include <poll.h>
#include <sys/prctl.h>

static siginfo_t wait_for(int type, id_t id, int options)
{
    siginfo_t info = {.si_pid = -1};

    OK(waitid(type, id, &info, options));
    return info;
}

static pid_t zombie(int code)
{
    pid_t child = IN_CHILD(_exit(code));

    wait_for(P_PID, child, WEXITED | WNOWAIT);
    return child;
}

TEST(status_keeps_the_low_byte)
{
    CHECK_EXITS(IN_CHILD(_exit(0x1234)), 0x34);
}

TEST(nothing_to_wait_for)
{
    siginfo_t info;

    CHECK_ERRNO(wait(NULL), ECHILD);
    CHECK_ERRNO(waitpid(-1, NULL, WNOHANG), ECHILD);
    CHECK_ERRNO(waitpid(getppid(), NULL, 0), ECHILD);
    CHECK_ERRNO(waitpid(-1, NULL, WEXITED), EINVAL);
    CHECK_ERRNO(waitid(P_ALL, 0, &info, 0), EINVAL);
    CHECK_ERRNO(waitid(P_PID, 0, &info, WEXITED), EINVAL);
    CHECK_ERRNO(waitid(99, 0, &info, WEXITED), EINVAL);
}

TEST(nohang_reports_nothing_for_a_live_child)
{
    pid_t child = spawn(sleep_forever);

    CHECK_EQ(waitpid(child, NULL, WNOHANG), 0);
    CHECK_EQ(wait_for(P_ALL, 0, WEXITED | WNOHANG).si_pid, 0);
}

TEST(zombie_stays_until_reaped)
{
    pid_t child = zombie(3);

    OK(kill(child, SIGKILL));
    CHECK_EQ(getpgid(child), getpgrp());

    siginfo_t info = wait_for(P_ALL, 0, WEXITED);

    CHECK(info.si_signo == SIGCHLD && info.si_code == CLD_EXITED && info.si_status == 3);
    CHECK(info.si_pid == child && info.si_uid == getuid());
    CHECK_ERRNO(kill(child, 0), ESRCH);
}

TEST(wait_selects_by_process_and_group)
{
    pid_t elsewhere = IN_CHILD(OK(setpgid(0, 0)));

    wait_for(P_PID, elsewhere, WEXITED | WNOWAIT);

    pid_t first = zombie(1), second = zombie(2);

    CHECK_EQ(waitpid(second, NULL, 0), second);
    CHECK_EQ(waitpid(0, NULL, 0), first);
    CHECK_ERRNO(waitpid(0, NULL, 0), ECHILD);
    CHECK_EQ(wait_for(P_PGID, elsewhere, WEXITED | WNOWAIT).si_pid, elsewhere);
    CHECK_EQ(waitpid(-elsewhere, NULL, 0), elsewhere);
}

TEST(sigchld_describes_the_change)
{
    block_signal(SIGCHLD);

    pid_t child = IN_CHILD(_exit(7));
    siginfo_t info = take_signal(SIGCHLD);

    CHECK(info.si_pid == child && info.si_code == CLD_EXITED && info.si_status == 7);
    child = IN_CHILD(raise(SIGTERM));
    info = take_signal(SIGCHLD);
    CHECK(info.si_pid == child && info.si_code == CLD_KILLED && info.si_status == SIGTERM);
}

TEST(ignoring_sigchld_leaves_no_zombies)
{
    signal(SIGCHLD, SIG_IGN);
    IN_CHILD(sleep_ms(10));
    CHECK_ERRNO(wait(NULL), ECHILD);
    catch_signal(SIGCHLD, SA_NOCLDWAIT | SA_RESTART);
    IN_CHILD(sleep_ms(10));
    CHECK_ERRNO(wait(NULL), ECHILD);
    WAIT_UNTIL(caught_count == 1);
}

static void reap_any_child(void)
{
    OK(wait(NULL));
}

TEST(any_thread_may_reap)
{
    struct thread thread;

    IN_CHILD(sleep_ms(10));
    thread_start(&thread, reap_any_child);
    thread_join(&thread);
    CHECK_ERRNO(wait(NULL), ECHILD);
}

TEST(orphan_goes_to_the_subreaper)
{
    pid_t *orphan = map_shared(PAGE), self = getpid();
    int is_subreaper;

    OK(prctl(PR_SET_CHILD_SUBREAPER, 1));
    CHECK_EXITS(IN_CHILD({
                    OK(prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper));
                    CHECK_EQ(is_subreaper, 0);
                    orphan[0] = spawn(sleep_forever);
                    orphan[1] = zombie(4);
                }),
                0);
    CHECK_EXITS(orphan[1], 4);
    OK(kill(orphan[0], SIGTERM));
    CHECK_KILLED(orphan[0], SIGTERM);
    CHECK_EXITS(IN_CHILD(if (OK(fork()) == 0) WAIT_UNTIL(getppid() == self)), 0);
    CHECK(wait_for(P_ALL, 0, WEXITED).si_status == 0);
}

static void die_with_parent(void)
{
    OK(prctl(PR_SET_PDEATHSIG, SIGUSR1));
    raise(SIGSTOP);
    sleep_forever();
}

TEST(parent_death_signal)
{
    pid_t *orphan = map_shared(PAGE);

    OK(prctl(PR_SET_CHILD_SUBREAPER, 1));
    CHECK_EXITS(IN_CHILD({
                    *orphan = spawn(die_with_parent);
                    OK(waitpid(*orphan, NULL, WUNTRACED));
                    OK(kill(*orphan, SIGCONT));
                }),
                0);
    CHECK_KILLED(*orphan, SIGUSR1);
    CHECK_ERRNO(prctl(PR_SET_PDEATHSIG, 1000), EINVAL);
}

static int pidfd_of(pid_t pid, int flags)
{
    return syscall(SYS_pidfd_open, pid, flags);
}

TEST(pidfd_signals_polls_and_reaps)
{
    pid_t child = spawn(sleep_forever);
    struct pollfd pidfd = {OK(pidfd_of(child, 0)), POLLIN, 0};

    CHECK_EQ(fcntl(pidfd.fd, F_GETFD), FD_CLOEXEC);
    CHECK_EQ(poll(&pidfd, 1, 0), 0);
    OK(syscall(SYS_pidfd_send_signal, pidfd.fd, SIGTERM, NULL, 0));
    CHECK_EQ(poll(&pidfd, 1, -1), 1);
    CHECK_EQ(pidfd.revents, POLLIN);

    siginfo_t info = wait_for(P_PIDFD, pidfd.fd, WEXITED);

    CHECK(info.si_pid == child && info.si_code == CLD_KILLED && info.si_status == SIGTERM);
    CHECK_ERRNO(syscall(SYS_pidfd_send_signal, pidfd.fd, SIGTERM, NULL, 0), ESRCH);
    CHECK_ERRNO(waitid(P_PIDFD, pidfd.fd, &info, WEXITED), ECHILD);
}

TEST(pidfd_errors)
{
    siginfo_t info;

    CHECK_ERRNO(pidfd_of(NO_SUCH_PID, 0), ESRCH);
    CHECK_ERRNO(pidfd_of(0, 0), EINVAL);
    CHECK_ERRNO(pidfd_of(getpid(), 1), EINVAL);
    CHECK_ERRNO(syscall(SYS_pidfd_send_signal, STDIN_FILENO, 0, NULL, 0), EBADF);
    CHECK_ERRNO(waitid(P_PIDFD, OK(pidfd_of(spawn(sleep_forever), O_NONBLOCK)), &info, WEXITED),
                EAGAIN);
}

TEST(pidfd_from_clone)
{
    int pidfd = -1;
    struct clone_args arguments = {
        .flags = CLONE_PIDFD, .pidfd = (uintptr_t)&pidfd, .exit_signal = SIGCHLD};

    if (OK(syscall(SYS_clone3, &arguments, sizeof(arguments))) == 0)
        _exit(2);
    CHECK_EQ(wait_for(P_PIDFD, pidfd, WEXITED).si_status, 2);
    if (OK(syscall(SYS_clone, CLONE_PIDFD | SIGCHLD, NULL, &pidfd, NULL, NULL)) == 0)
        _exit(3);
    CHECK_EQ(wait_for(P_PIDFD, pidfd, WEXITED).si_status, 3);
}

TEST(pidfd_getfd_shares_the_open_file)
{
    int fd = OK(open("file", O_RDWR | O_CREAT, 0600));
    int pidfd = OK(pidfd_of(spawn(sleep_forever), 0));

    CHECK_EQ(write(fd, "abc", 3), 3);
    OK(close(fd));
    CHECK_EQ(lseek(OK(syscall(SYS_pidfd_getfd, pidfd, fd, 0)), 0, SEEK_CUR), 3);
    CHECK_ERRNO(syscall(SYS_pidfd_getfd, pidfd, 999, 0), EBADF);
}
