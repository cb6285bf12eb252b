/* Descriptor tables, and fcntl. */
#include "file.h"

#include <sys/ioctl.h>
#include <sys/resource.h>

enum {
    RANGE_CLOSE_ON_EXEC = 4
};

TEST(lowest_free)
{
    OK(syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0));
    int first = open_with("file", "");

    for (int i = 1; i < 200; i++)
        CHECK_EQ(dup(first), first + i);
    OK(close(first + 130));
    OK(close(first + 3));
    CHECK_ERRNO(close(first + 3), EBADF);
    CHECK_EQ(fcntl(first, F_DUPFD, first + 4), first + 130);
    CHECK_EQ(dup(first), first + 3);
    CHECK_EQ(dup(first), first + 200);
}

TEST(duplicating_onto)
{
    int fd = open_with("file", "abc");

    CHECK_EQ(dup2(fd, fd), fd);
    CHECK_ERRNO(syscall(SYS_dup3, fd, fd, 0), EINVAL);
    CHECK_ERRNO(dup2(500, 500), EBADF);
    CHECK_ERRNO(dup2(fd, -1), EBADF);
    CHECK_EQ(dup3(fd, 500, O_CLOEXEC), 500);
    CHECK_EQ(fcntl(500, F_GETFD), FD_CLOEXEC);
    CHECK_EQ(dup2(open_with("other", "xyz"), 500), 500);
    CHECK_EQ(fcntl(500, F_GETFD), 0);
    CHECK_STR(take(500), "xyz");
}

TEST(limit)
{
    int fd = open_with("file", "");

    OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){fd + 2, fd + 2}));
    OK(dup(fd));
    CHECK_ERRNO(dup(fd), EMFILE);
    CHECK_ERRNO(creat("never", 0600), EMFILE);
    CHECK_ERRNO(access("never", F_OK), ENOENT);
    CHECK_ERRNO(dup2(fd, fd + 2), EBADF);
    CHECK_ERRNO(fcntl(fd, F_DUPFD, fd + 2), EINVAL);
}

TEST(ranges)
{
    int fd = open_with("file", "");

    for (int i = 100; i < 104; i++)
        OK(dup2(fd, i));
    OK(syscall(SYS_close_range, 100, 100, RANGE_CLOSE_ON_EXEC));
    OK(syscall(SYS_close_range, 102, ~0U, 0));
    CHECK_EQ(fcntl(100, F_GETFD), FD_CLOEXEC);
    CHECK_EQ(fcntl(101, F_GETFD), 0);
    CHECK_ERRNO(fcntl(103, F_GETFD), EBADF);
    CHECK_ERRNO(syscall(SYS_close_range, 2, 1, 0), EINVAL);
}

TEST(flags)
{
    const int compared = O_ACCMODE | O_APPEND | O_NONBLOCK | O_CREAT | O_CLOEXEC;
    int fd = OK(open("file", O_CREAT | O_WRONLY | O_CLOEXEC, 0600));

    CHECK_EQ(fcntl(fd, F_GETFL) & compared, O_WRONLY);
    OK(fcntl(fd, F_SETFL, O_RDWR | O_APPEND));
    OK(ioctl(fd, FIONBIO, &(int){1}));
    CHECK_EQ(fcntl(dup(fd), F_GETFL) & compared, O_WRONLY | O_APPEND | O_NONBLOCK);
    OK(ioctl(fd, FIONCLEX));
    CHECK_EQ(fcntl(fd, F_GETFD), 0);
    CHECK_ERRNO(ioctl(fd, TIOCGWINSZ, &(struct winsize){0}), ENOTTY);
    CHECK_ERRNO(fcntl(fd, 9999), EINVAL);
    CHECK_ERRNO(fcntl(fd, F_GETPIPE_SZ), EBADF);
}

TEST(signal_on_input)
{
    int ends[2];
    sigset_t set;
    siginfo_t info;

    sigemptyset(&set);
    sigaddset(&set, SIGIO);
    sigaddset(&set, SIGRTMIN);
    OK(sigprocmask(SIG_BLOCK, &set, NULL));
    OK(pipe(ends));
    OK(fcntl(ends[0], F_SETOWN, getpid()));
    CHECK_EQ(fcntl(ends[0], F_GETOWN), getpid());
    OK(fcntl(ends[0], F_SETFL, O_ASYNC));
    CHECK_EQ(write(ends[1], "a", 1), 1);
    CHECK_EQ(sigwaitinfo(&set, &info), SIGIO);
    CHECK_STR(take(ends[0]), "a");
    OK(fcntl(ends[0], F_SETSIG, SIGRTMIN));
    CHECK_EQ(write(ends[1], "b", 1), 1);
    CHECK_EQ(sigwaitinfo(&set, &info), SIGRTMIN);
    CHECK_EQ(info.si_fd, ends[0]);
    CHECK_EQ(info.si_code, POLL_IN);
}
