#include "ready.h"

#include <sys/stat.h>
#include <sys/uio.h>

#define CAPACITY (16 * PAGE)

static int ends[2];
static char buffer[MIB];

TEST(bytes_come_in_order_and_then_the_end)
{
    struct stat status[2];

    OK(pipe(ends));
    put(ends[1], "one ");
    put(ends[1], "two");
    CHECK_EQ(unread(ends[0]), 7);
    CHECK_EQ(read(ends[0], buffer, 0), 0);
    OK(fstat(ends[0], &status[0]));
    OK(fstat(ends[1], &status[1]));
    CHECK(S_ISFIFO(status[0].st_mode) && status[0].st_ino == status[1].st_ino);
    CHECK_ERRNO(lseek(ends[0], 0, SEEK_CUR), ESPIPE);
    CHECK_ERRNO(write(ends[0], "x", 1), EBADF);
    OK(close(ends[1]));
    CHECK_EQ(ready(ends[0]), POLLIN | POLLHUP);
    CHECK_STR(take(ends[0]), "one two");
    CHECK_EQ(ready(ends[0]), POLLHUP);
    CHECK_STR(take(ends[0]), "");
}

TEST(creation_checks_its_arguments_and_leaks_nothing)
{
    int lowest = OK(dup(1));

    OK(close(lowest));
    CHECK_ERRNO(pipe2(ends, O_APPEND), EINVAL);
    CHECK_ERRNO(syscall(SYS_pipe2, BAD_POINTER, 0), EFAULT);
    set_limit(RLIMIT_NOFILE, lowest + 1);
    CHECK_ERRNO(pipe(ends), EMFILE);
    CHECK_EQ(dup(1), lowest);
}

TEST(flags_reach_both_ends)
{
    OK(pipe2(ends, O_CLOEXEC | O_NONBLOCK));
    CHECK_EQ(fcntl(ends[1], F_GETFD), FD_CLOEXEC);
    CHECK_EQ(syscall(SYS_fcntl, ends[0], F_GETFL), O_RDONLY | O_NONBLOCK);
    CHECK_EQ(syscall(SYS_fcntl, ends[1], F_GETFL), O_WRONLY | O_NONBLOCK);
    CHECK_ERRNO(read(ends[0], buffer, 1), EAGAIN);
}

TEST(room_comes_back_by_whole_pages)
{
    OK(pipe2(ends, O_NONBLOCK));
    CHECK_EQ(write(ends[1], buffer, MIB), CAPACITY);
    CHECK_EQ(read(ends[0], buffer, PAGE - 1), PAGE - 1);
    CHECK_EQ(ready(ends[1]), 0);
    CHECK_ERRNO(write(ends[1], "x", 1), EAGAIN);
    CHECK_EQ(read(ends[0], buffer, 1), 1);
    CHECK_EQ(ready(ends[1]), POLLOUT);
    put(ends[1], "x");
    CHECK_ERRNO(write(ends[1], buffer, PAGE), EAGAIN);
    CHECK_EQ(write(ends[1], buffer, PAGE - 1), PAGE - 1);
}

TEST(small_writes_are_never_interleaved)
{
    enum {
        WRITERS = 3,
        RECORDS = 60,
        SIZE = 3000
    };

    OK(pipe(ends));
    for (int i = 0; i < WRITERS; i++) {
        memset(buffer, 'a' + i, SIZE);
        IN_CHILD(for (int n = 0; n < RECORDS; n++) CHECK_EQ(write(ends[1], buffer, SIZE), SIZE));
    }
    OK(close(ends[1]));
    long total = 0;

    for (long count; (count = OK(read(ends[0], buffer + total, 1777)));)
        total += count;
    CHECK_EQ(total, WRITERS * RECORDS * SIZE);
    for (long at = 0; at < total; at += SIZE)
        CHECK(all_bytes_are(buffer + at, SIZE, buffer[at]));
}

TEST(long_write_blocks_until_all_is_taken)
{
    OK(pipe(ends));
    for (long i = 0; i < MIB; i++)
        buffer[i] = (char)(i % 251);
    pid_t writer = IN_CHILD(CHECK_EQ(write(ends[1], buffer, MIB), MIB));
    char piece[5000];

    for (long at = 0, count; at < MIB; at += count) {
        count = OK(read(ends[0], piece, sizeof(piece)));
        CHECK(!memcmp(piece, buffer + at, count));
    }
    CHECK_EXITS(writer, 0);
}

TEST(writing_without_a_reader_raises_sigpipe)
{
    OK(pipe(ends));
    OK(close(ends[0]));
    CHECK_EQ(ready(ends[1]), POLLOUT | POLLERR);
    CHECK_KILLED(IN_CHILD(put(ends[1], "x")), SIGPIPE);
    catch_signal(SIGPIPE, 0);
    CHECK_EQ(write(ends[1], "x", 0), 0);
    CHECK_ERRNO(write(ends[1], "x", 1), EPIPE);
    CHECK_EQ(caught_count, 1);
    CHECK_EQ(caught.si_pid, getpid());
}

TEST(blocked_writer_learns_that_the_reader_left)
{
    OK(pipe(ends));
    catch_signal(SIGPIPE, 0);
    pid_t writer = IN_CHILD(close(ends[0]); CHECK_EQ(write(ends[1], buffer, MIB), CAPACITY);
                            CHECK_EQ(caught_count, 1));

    WAIT_UNTIL(unread(ends[0]) == CAPACITY);
    OK(close(ends[0]));
    CHECK_EXITS(writer, 0);
}

TEST(bad_buffers_lose_nothing)
{
    void *volatile bad = BAD_POINTER;

    OK(pipe(ends));
    put(ends[1], "kept");
    CHECK_ERRNO(read(ends[0], bad, 4), EFAULT);
    CHECK_ERRNO(write(ends[1], bad, 4), EFAULT);
    CHECK_STR(take(ends[0]), "kept");
}

TEST(size_is_a_power_of_two_that_holds_the_contents)
{
    drop_root();
    OK(pipe2(ends, O_NONBLOCK));
    CHECK_EQ(fcntl(ends[0], F_GETPIPE_SZ), CAPACITY);
    CHECK_EQ(fcntl(ends[0], F_SETPIPE_SZ, 0), PAGE);
    CHECK_EQ(fcntl(ends[1], F_SETPIPE_SZ, 2 * PAGE + 1), 4 * PAGE);
    CHECK_EQ(write(ends[1], buffer, MIB), 4 * PAGE);
    CHECK_ERRNO(fcntl(ends[1], F_SETPIPE_SZ, PAGE), EBUSY);
    CHECK_ERRNO(fcntl(ends[1], F_SETPIPE_SZ, atoi(read_file("/proc/sys/fs/pipe-max-size")) + 1),
                EPERM);
}

TEST(packets_are_read_one_at_a_time)
{
    OK(pipe2(ends, O_DIRECT | O_NONBLOCK));
    put(ends[1], "first");
    put(ends[1], "second");
    CHECK_EQ(write(ends[1], buffer, PAGE + 1), PAGE + 1);
    CHECK_EQ(read(ends[0], buffer, 2), 2);
    CHECK_STR(take(ends[0]), "second");
    CHECK_EQ(read(ends[0], buffer, MIB), PAGE);
    CHECK_EQ(read(ends[0], buffer, MIB), 1);
    for (int i = 0; i < CAPACITY / PAGE; i++)
        put(ends[1], "x");
    CHECK_ERRNO(write(ends[1], "x", 1), EAGAIN);
}

TEST(tee_copies_and_vmsplice_gathers)
{
    struct iovec pieces[] = {{(char[]){"ab"}, 2}, {(char[]){"cde"}, 3}};
    int copy[2];

    OK(pipe(ends));
    OK(pipe(copy));
    CHECK_ERRNO(tee(ends[0], copy[1], 9, SPLICE_F_NONBLOCK), EAGAIN);
    CHECK_ERRNO(tee(ends[0], ends[1], 9, 0), EINVAL);
    CHECK_EQ(vmsplice(ends[1], pieces, 2, 0), 5);
    CHECK_EQ(tee(ends[0], copy[1], 4, 0), 4);
    CHECK_STR(take(copy[0]), "abcd");
    CHECK_EQ(splice(ends[0], NULL, copy[1], NULL, 2, 0), 2);
    CHECK_STR(take(copy[0]), "ab");
    CHECK_EQ(vmsplice(ends[0], &(struct iovec){buffer, 9}, 1, 0), 3);
    CHECK_STR(buffer, "cde");
    OK(close(ends[1]));
    CHECK_EQ(tee(ends[0], copy[1], 9, 0), 0);
}

TEST(reopening_by_proc_reaches_the_same_pipe)
{
    OK(pipe(ends));
    OK(close(ends[1]));
    snprintf(buffer, sizeof(buffer), "/dev/fd/%d", ends[0]);
    int reader = OK(open(buffer, O_RDONLY));

    put(OK(open(buffer, O_WRONLY)), "again");
    CHECK_STR(take(reader), "again");
}

TEST(fifo_open_waits_for_the_other_side)
{
    OK(mkfifo("fifo", 0600));
    pid_t writer = IN_CHILD(put(OK(open("fifo", O_WRONLY)), "brief visit"));

    wait_until_asleep(writer);
    int reader = OK(open("fifo", O_RDONLY));

    CHECK_EXITS(writer, 0);
    CHECK_STR(take(reader), "brief visit");
    OK(close(reader));
    pid_t waiter = IN_CHILD(CHECK_STR(take(OK(open("fifo", O_RDONLY))), ""));

    WAIT_UNTIL(close(open("fifo", O_WRONLY | O_NONBLOCK)) == 0);
    CHECK_EXITS(waiter, 0);
}

TEST(fifo_hangs_up_only_after_a_writer_has_come)
{
    OK(mkfifo("fifo", 0600));
    CHECK_ERRNO(open("fifo", O_WRONLY | O_NONBLOCK), ENXIO);
    int reader = OK(open("fifo", O_RDONLY | O_NONBLOCK));

    CHECK_EQ(ready(reader), 0);
    CHECK_STR(take(reader), "");
    int writer = OK(open("fifo", O_WRONLY));

    put(writer, "dropped with the last close");
    OK(close(writer));
    CHECK_EQ(ready(reader), POLLIN | POLLHUP);
    OK(close(reader));
    CHECK_EQ(ready(OK(open("fifo", O_RDWR))), POLLOUT);
}
