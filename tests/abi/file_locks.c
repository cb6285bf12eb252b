/* Record locks, open-file-description locks and flock. */
#include "file.h"

#include <sys/file.h>
#include <sys/mman.h>

static int fd;

static int lock(int locked_fd, int command, short type, off_t start, off_t length)
{
    return fcntl(locked_fd, command, &(struct flock){type, SEEK_SET, start, length, 0});
}

/* What stands in the way of writing from `start` on, as "TYPE START+LENGTH". */
static const char *first_lock_from(off_t start)
{
    static int observer;
    static char text[64];
    struct flock found = {F_WRLCK, SEEK_SET, start, 0, 0};

    /* It stays open, since closing it would drop this process's locks. */
    if (!observer)
        observer = OK(open("file", O_RDWR));
    OK(fcntl(observer, F_OFD_GETLK, &found));
    snprintf(text, sizeof(text), "%s %ld+%ld", found.l_type == F_RDLCK ? "read" : "write",
             found.l_start, found.l_len);
    return found.l_type == F_UNLCK ? "none" : text;
}

TEST(ranges_merge_and_split)
{
    fd = open_with("file", "0123456789");
    OK(lock(fd, F_SETLK, F_WRLCK, 0, 10));
    OK(lock(fd, F_SETLK, F_WRLCK, 10, 10));
    CHECK_STR(first_lock_from(0), "write 0+20");
    OK(lock(fd, F_SETLK, F_RDLCK, 5, 5));
    CHECK_STR(first_lock_from(0), "write 0+5");
    CHECK_STR(first_lock_from(5), "read 5+5");
    OK(lock(fd, F_SETLK, F_UNLCK, 15, -15));
    CHECK_STR(first_lock_from(0), "write 15+5");
    OK(fcntl(fd, F_SETLK, &(struct flock){F_RDLCK, SEEK_END, 2, 0, 0}));
    CHECK_STR(first_lock_from(0), "read 12+0");
}

TEST(bad_requests)
{
    fd = open_with("file", "");
    CHECK_ERRNO(lock(fd, F_SETLK, F_WRLCK, -1, 1), EINVAL);
    CHECK_ERRNO(lock(fd, F_SETLK, F_WRLCK, INT64_MAX, 2), EOVERFLOW);
    CHECK_ERRNO(lock(fd, F_SETLK, 7, 0, 1), EINVAL);
    CHECK_ERRNO(lock(OK(open("file", O_RDONLY)), F_SETLK, F_WRLCK, 0, 1), EBADF);
    CHECK_ERRNO(fcntl(fd, F_OFD_SETLK, &(struct flock){.l_pid = 1}), EINVAL);
    CHECK_ERRNO(flock(fd, LOCK_SH | LOCK_EX), EINVAL);
}

static void meet_parents_lock(void)
{
    struct flock found = {F_RDLCK, SEEK_SET, 0, 0, 0};

    OK(fcntl(fd, F_GETLK, &found));
    CHECK_EQ(found.l_pid, getppid());
    CHECK_ERRNO(lock(fd, F_SETLK, F_RDLCK, 0, 1), EAGAIN);
    OK(lock(fd, F_SETLK, F_WRLCK, 1, 1));
}

TEST(belong_to_the_process)
{
    fd = open_with("file", "");
    OK(lock(fd, F_SETLK, F_WRLCK, 0, 1));
    CHECK_EXITS(spawn(meet_parents_lock), 0);
    CHECK_STR(first_lock_from(1), "none");
    CHECK_STR(first_lock_from(0), "write 0+1");
    OK(close(OK(open("file", O_RDONLY))));
    CHECK_STR(first_lock_from(0), "none");
}

TEST(belong_to_the_open_file)
{
    fd = open_with("file", "");
    int copy = OK(dup(fd)), other = OK(open("file", O_RDWR));

    OK(lock(fd, F_OFD_SETLK, F_RDLCK, 0, 1));
    OK(lock(other, F_OFD_SETLK, F_RDLCK, 0, 1));
    OK(close(fd));
    CHECK_ERRNO(lock(other, F_OFD_SETLK, F_WRLCK, 0, 1), EAGAIN);
    OK(close(copy));
    OK(lock(other, F_OFD_SETLK, F_WRLCK, 0, 1));
}

TEST(write_lock_after_a_reader_came_first)
{
    fd = open_with("file", "");
    int reader = OK(open("file", O_RDONLY));

    OK(lock(reader, F_OFD_SETLK, F_RDLCK, 0, 1));
    OK(lock(fd, F_OFD_SETLK, F_WRLCK, 1, 1));
    OK(munmap(OK(mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, fd, 0)), PAGE));
    CHECK_STR(first_lock_from(1), "write 1+1");
}

static void take_second_then_first(void)
{
    OK(lock(fd, F_SETLK, F_WRLCK, 1, 1));
    OK(lock(fd, F_SETLKW, F_WRLCK, 0, 1));
}

TEST(waiting_and_deadlock)
{
    fd = open_with("file", "");
    OK(lock(fd, F_SETLK, F_WRLCK, 0, 1));
    pid_t child = spawn(take_second_then_first);

    WAIT_UNTIL(strcmp(first_lock_from(1), "none") != 0);
    wait_until_asleep(child);
    CHECK_ERRNO(lock(fd, F_SETLKW, F_WRLCK, 1, 1), EDEADLK);
    OK(lock(fd, F_SETLK, F_UNLCK, 0, 0));
    CHECK_EXITS(child, 0);
}

static void wait_for_whole_file(void)
{
    OK(close(fd));
    OK(flock(OK(open("file", O_RDONLY)), LOCK_EX));
}

TEST(whole_file)
{
    fd = open_with("file", "");
    int other = OK(open("file", O_RDONLY));

    OK(flock(fd, LOCK_SH));
    OK(flock(other, LOCK_SH));
    CHECK_ERRNO(flock(other, LOCK_EX | LOCK_NB), EAGAIN);
    OK(flock(fd, LOCK_EX | LOCK_NB));
    CHECK_STR(first_lock_from(0), "none");
    pid_t child = spawn(wait_for_whole_file);

    wait_until_asleep(child);
    OK(close(fd));
    CHECK_EXITS(child, 0);
}

TEST(directory)
{
    OK(flock(OK(open(".", O_RDONLY)), LOCK_EX));
    CHECK_ERRNO(flock(OK(open(".", O_RDONLY)), LOCK_SH | LOCK_NB), EAGAIN);
}
