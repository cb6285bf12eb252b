/* Reading, writing, seeking and sizing regular files. */
#include "file.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>

enum {
    APPEND_FLAG = 0x10
};

static long position_of(int fd)
{
    return OK(lseek(fd, 0, SEEK_CUR));
}

TEST(positions)
{
    int fd = open_with("file", "abcdef"), unread;
    char text[8] = "";

    CHECK_EQ(read(fd, text, 2), 2);
    CHECK_EQ(pread(fd, text, sizeof(text), 4), 2);
    CHECK_EQ(pwrite(fd, "D", 1, 3), 1);
    CHECK_EQ(write(dup(fd), "C", 1), 1);
    OK(ioctl(fd, FIONREAD, &unread));
    CHECK_EQ(unread, 3);
    CHECK_STR(take(fd), "Def");
    CHECK_EQ(read(fd, text, 1), 0);
    CHECK_EQ(lseek(fd, -1, SEEK_END), 5);
    CHECK_ERRNO(lseek(fd, -6, SEEK_CUR), EINVAL);
    CHECK_ERRNO(lseek(fd, 0, 5), EINVAL);
    CHECK_ERRNO(pread(fd, text, 1, -1), EINVAL);
    CHECK_ERRNO(syscall(SYS_read, fd, BAD_POINTER, 1), EFAULT);
    CHECK_ERRNO(syscall(SYS_write, fd, BAD_POINTER, 1), EFAULT);
    CHECK_ERRNO(write(OK(open("file", O_RDONLY)), "x", 1), EBADF);
    CHECK_ERRNO(read(OK(open("file", O_WRONLY)), text, 1), EBADF);
    CHECK_STR(read_file("file"), "abCDef");
}

TEST(appending)
{
    int plain = open_with("file", "ab"), fd = OK(open("file", O_RDWR | O_APPEND));

    CHECK_EQ(write(fd, "c", 1), 1);
    CHECK_EQ(pwrite(plain, "d", 1, 3), 1);
    CHECK_EQ(syscall(SYS_pwrite64, fd, "e", 1, 0), 1);
    CHECK_EQ(position_of(fd), 3);
    CHECK_EQ(write(fd, "f", 1), 1);
    CHECK_EQ(syscall(SYS_pwritev2, plain, &(struct iovec){(char[]){'g'}, 1}, 1, 0, 0, APPEND_FLAG),
             1);
    CHECK_STR(take(fd), "g");
    OK(fcntl(fd, F_SETFL, 0));
    CHECK_EQ(pwrite(fd, "A", 1, 0), 1);
    CHECK_STR(read_file("file"), "Abcdefg");
}

TEST(vectors)
{
    char first[3] = "", second[8] = "", out[] = "abcde";
    struct iovec from[] = {{out, 1}, {NULL, 0}, {out + 1, 4}}, to[] = {{first, 2}, {second, 7}};
    int fd = open_with("file", "");

    CHECK_EQ(writev(fd, from, 3), 5);
    CHECK_EQ(preadv(fd, to, 2, 0), 5);
    CHECK_STR(first, "ab");
    CHECK_STR(second, "cde");
    CHECK_EQ(pwritev(fd, from, 1, 9), 1);
    CHECK_EQ(position_of(fd), 5);
    CHECK_ERRNO(syscall(SYS_readv, fd, to, 1025), EINVAL);
    CHECK_ERRNO(syscall(SYS_preadv2, fd, to, 1, 0, 0, 1 << 30), EOPNOTSUPP);
}

TEST(many_small_buffers)
{
    static struct iovec pieces[1024];
    static char out[2048], in[1024];
    int fd = open_with("file", "");

    for (size_t i = 0; i < COUNT(pieces); i++) {
        out[2 * i] = (char)i;
        pieces[i] = (struct iovec){&out[2 * i], 1};
    }
    CHECK_EQ(writev(fd, pieces, COUNT(pieces)), sizeof(in));
    CHECK_EQ(pread(fd, in, sizeof(in), 0), sizeof(in));
    for (size_t i = 0; i < sizeof(in); i++)
        CHECK_EQ(in[i], (char)i);
}

static char *patterned(long size)
{
    char *bytes = map_private(size);

    for (long i = 0; i < size; i += 509)
        bytes[i] = (char)(i / 509);
    return bytes;
}

TEST(one_large_transfer)
{
    const long size = 3 * MIB + 5;
    char *out = patterned(size), *in = patterned(size + PAGE) + 1;
    int fd = open_with("file", "");

    CHECK_EQ(write(fd, out, size), size);
    CHECK_EQ(pread(fd, in, size + 100, 0), size);
    CHECK(memcmp(in, out, size) == 0);
}

TEST(holes)
{
    int fd = open_with("file", "abcdef");
    char text[4] = "xxx";

    CHECK_EQ(pwrite(fd, "z", 1, 5 * GIB), 1);
    CHECK_EQ(status_of_fd(fd).st_size, 5 * GIB + 1);
    CHECK_RANGE(status_of_fd(fd).st_blocks, 1, 1024);
    CHECK_EQ(pread(fd, text, 3, 5 * GIB - 2), 3);
    CHECK(memcmp(text, "\0\0z", 3) == 0);
    CHECK_EQ(lseek(fd, 0, SEEK_HOLE), PAGE);
    CHECK_EQ(lseek(fd, PAGE, SEEK_DATA), 5 * GIB);
    CHECK_ERRNO(lseek(fd, 5 * GIB + 1, SEEK_DATA), ENXIO);
    OK(ftruncate(fd, 2));
    OK(truncate("file", 4));
    CHECK_EQ(pread(fd, text, 4, 0), 4);
    CHECK(memcmp(text, "ab\0\0", 4) == 0);
    CHECK_ERRNO(ftruncate(OK(open("file", O_RDONLY)), 0), EINVAL);
    CHECK_ERRNO(truncate(".", 0), EISDIR);
    CHECK_ERRNO(truncate("file", -1), EINVAL);
}

TEST(allocating)
{
    int fd = open_with("file", "abcdef");
    char text[6];

    OK(fallocate(fd, 0, 0, 2 * PAGE));
    OK(fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, 4 * PAGE));
    CHECK_EQ(status_of_fd(fd).st_size, 2 * PAGE);
    OK(fallocate(fd, FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE, 1, 2));
    CHECK_EQ(read(fd, text, 6), 6);
    CHECK(memcmp(text, "a\0\0def", 6) == 0);
    CHECK_ERRNO(fallocate(fd, 0, 0, 0), EINVAL);
    CHECK_ERRNO(fallocate(fd, FALLOC_FL_PUNCH_HOLE, 0, 1), EOPNOTSUPP);
    CHECK_ERRNO(fallocate(OK(open("file", O_RDONLY)), 0, 0, 1), EBADF);
}

static long pages_of(int fd)
{
    return status_of_fd(fd).st_blocks * 512 / PAGE;
}

TEST(allocating_past_the_end)
{
    int fd = OK(memfd_create("file", 0));

    OK(fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, 6 * PAGE));
    CHECK_EQ(status_of_fd(fd).st_size, 0);
    CHECK_EQ(pages_of(fd), 6);
    CHECK_EQ(write(fd, "a", 1), 1);
    OK(ftruncate(fd, 2 * PAGE));
    const char *bytes = OK(mmap(NULL, 2 * PAGE, PROT_READ, MAP_SHARED, fd, 0));

    CHECK_STR(bytes, "a");
    CHECK_EQ(bytes[PAGE], 0);
    OK(fallocate(fd, 0, 0, 3 * PAGE));
    CHECK_EQ(pages_of(fd), 6);
    OK(fallocate(fd, FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE, 4 * PAGE, PAGE));
    CHECK_EQ(pages_of(fd), 5);
    OK(ftruncate(fd, 3 * PAGE));
    CHECK_EQ(pages_of(fd), 3);
}

TEST(syncing_and_advice)
{
    int fd = open_with("file", "abc"), ends[2];

    OK(pipe(ends));
    OK(fsync(fd));
    OK(fdatasync(fd));
    CHECK_ERRNO(fsync(ends[0]), EINVAL);
    OK(sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE));
    CHECK_ERRNO(sync_file_range(OK(open("/dev/null", O_RDWR)), 0, 0, SYNC_FILE_RANGE_WRITE),
                ESPIPE);
    CHECK_EQ(posix_fadvise(fd, 0, 0, POSIX_FADV_SEQUENTIAL), 0);
    CHECK_EQ(posix_fadvise(fd, 0, 0, 99), EINVAL);
    CHECK_EQ(posix_fadvise(ends[0], 0, 0, POSIX_FADV_NORMAL), ESPIPE);
    CHECK_ERRNO(lseek(ends[0], 0, SEEK_SET), ESPIPE);
    CHECK_ERRNO(pread(ends[0], &(char){0}, 1, 0), ESPIPE);
}

TEST(size_limit)
{
    int fd = open_with("file", "");
    sigset_t set = set_of(SIGXFSZ);

    block_signal(SIGXFSZ);
    /* The harness's own output is a file too, so the limit lies beyond what that can reach. */
    OK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){GIB, GIB}));
    CHECK_EQ(pwrite(fd, "abcd", 4, GIB - 3), 3);
    CHECK_ERRNO(sigtimedwait(&set, NULL, &(struct timespec){0}), EAGAIN);
    CHECK_ERRNO(write(OK(open("file", O_WRONLY | O_APPEND)), "d", 1), EFBIG);
    CHECK_EQ(sigtimedwait(&set, NULL, &(struct timespec){0}), SIGXFSZ);
    CHECK_ERRNO(ftruncate(fd, GIB + 1), EFBIG);
}

TEST(mappings_agree_with_reads_and_writes)
{
    int fd = open_with("file", "abc");
    char *map = OK(mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0));

    map[0] = 'A';
    CHECK_STR(read_file("file"), "Abc");
    map[1] = 'B';
    CHECK_EQ(write(OK(open("file", O_WRONLY | O_APPEND)), "d", 1), 1);
    CHECK_STR(map, "ABcd");
    CHECK_EQ(pwrite(fd, "e", 1, PAGE), 1);
    CHECK_EQ(map[PAGE], 'e');
    map[2] = 'C';
    OK(ftruncate(fd, 3));
    CHECK_STR(map, "ABC");
    OK(close(fd));
    map[0] = 'a';
    OK(munmap(map, 2 * PAGE));
    CHECK_STR(read_file("file"), "aBC");
}

TEST(sending_files)
{
    int from = open_with("from", "abcdef"), to = open_with("to", ""), pair[2];
    off_t offset = 4;

    OK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    CHECK_EQ(sendfile(to, from, NULL, 2), 2);
    CHECK_EQ(sendfile(to, from, &offset, 100), 2);
    CHECK_EQ(offset, 6);
    CHECK_EQ(sendfile(to, from, &offset, 100), 0);
    CHECK_STR(read_file("to"), "abef");
    CHECK_EQ(sendfile(pair[0], from, NULL, 100), 4);
    CHECK_STR(take(pair[1]), "cdef");
    CHECK_ERRNO(sendfile(OK(open("to", O_WRONLY | O_APPEND)), from, NULL, 1), EINVAL);
    CHECK_ERRNO(sendfile(to, OK(open("from", O_WRONLY)), NULL, 1), EBADF);
}

TEST(sending_more_than_fits)
{
    char *out = patterned(MIB), *in = patterned(MIB + PAGE) + 1;
    int fd = open_with("file", ""), pair[2];

    OK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair));
    CHECK_EQ(pwrite(fd, out, MIB, 0), MIB);
    for (long received = 0; received < MIB; received += OK(read(pair[1], in + received, MIB)))
        CHECK(sendfile(pair[0], fd, NULL, MIB) >= 0 || errno == EAGAIN);
    CHECK(memcmp(in, out, MIB) == 0);
}

TEST(splicing)
{
    int from = open_with("from", "abcdef"), to = open_with("to", "...."), first[2], second[2];
    off_t offset = 1;

    OK(pipe(first));
    OK(pipe(second));
    CHECK_ERRNO(splice(first[0], NULL, to, NULL, 1, SPLICE_F_NONBLOCK), EAGAIN);
    CHECK_EQ(splice(from, &offset, first[1], NULL, 100, 0), 5);
    CHECK_EQ(splice(first[0], NULL, second[1], NULL, 3, 0), 3);
    offset = 1;
    CHECK_EQ(splice(first[0], NULL, to, &offset, 100, 0), 2);
    CHECK_EQ(offset, 3);
    CHECK_STR(read_file("to"), ".ef.");
    CHECK_STR(take(second[0]), "bcd");
    CHECK_ERRNO(splice(from, NULL, to, NULL, 1, 0), EINVAL);
    CHECK_ERRNO(splice(first[0], &offset, to, NULL, 1, 0), ESPIPE);
    CHECK_ERRNO(splice(first[0], NULL, first[1], NULL, 1, 0), EINVAL);
}

TEST(copying_ranges)
{
    int from = open_with("from", "abcdef"), to = open_with("to", "");
    off_t in = 0, out = 1;

    CHECK_EQ(copy_file_range(from, NULL, to, NULL, 4, 0), 4);
    CHECK_EQ(copy_file_range(from, NULL, to, NULL, 100, 0), 2);
    CHECK_EQ(copy_file_range(from, NULL, to, NULL, 100, 0), 0);
    CHECK_EQ(position_of(to), 6);
    CHECK_ERRNO(copy_file_range(to, &in, to, &out, 2, 0), EINVAL);
    out = 6;
    CHECK_EQ(copy_file_range(to, &in, to, &out, 2, 0), 2);
    CHECK_STR(read_file("to"), "abcdefab");
    CHECK_ERRNO(copy_file_range(from, NULL, to, NULL, 1, 1), EINVAL);
    CHECK_ERRNO(copy_file_range(from, NULL, OK(open("to", O_WRONLY | O_APPEND)), NULL, 1, 0),
                EBADF);
}

TEST(seals)
{
    int fd = OK(memfd_create("name", MFD_ALLOW_SEALING));

    CHECK_STR(link_text(proc_path_of(fd)), "/memfd:name (deleted)");
    CHECK_EQ(fcntl(OK(memfd_create("plain", 0)), F_GET_SEALS), F_SEAL_SEAL);
    CHECK_EQ(write(fd, "abc", 3), 3);
    OK(fcntl(fd, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SHRINK));
    CHECK_ERRNO(write(fd, "d", 1), EPERM);
    CHECK_ERRNO(ftruncate(fd, 2), EPERM);
    void *map = OK(mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, fd, 0));

    CHECK_ERRNO(fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE), EBUSY);
    OK(munmap(map, PAGE));
    OK(fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SEAL));
    CHECK_ERRNO(pwrite(fd, "A", 1, 0), EPERM);
    CHECK_ERRNO(mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, fd, 0), EPERM);
    CHECK_ERRNO(fcntl(fd, F_ADD_SEALS, F_SEAL_GROW), EPERM);
    CHECK_STR(read_file(proc_path_of(fd)), "abc");
}

TEST(large_sendfile_between_files)
{
    static char sent[MIB + 5], got[sizeof(sent) + 1];
    int from = OK(open("from", O_CREAT | O_RDWR, 0600)),
        to = OK(open("to", O_CREAT | O_RDWR, 0600));

    for (size_t i = 0; i < sizeof(sent); i++)
        sent[i] = (char)(i % 251);
    CHECK_EQ(pwrite(from, sent, sizeof(sent), 0), sizeof(sent));
    CHECK_EQ(lseek(from, 3, SEEK_SET), 3);
    CHECK_EQ(write(to, sent, 3), 3);
    CHECK_EQ(sendfile(to, from, NULL, 2 * MIB), sizeof(sent) - 3);
    CHECK_EQ(lseek(from, 0, SEEK_CUR), sizeof(sent));
    CHECK_EQ(lseek(to, 0, SEEK_CUR), sizeof(sent));
    CHECK_EQ(pread(to, got, sizeof(got), 0), sizeof(sent));
    CHECK(!memcmp(got, sent, sizeof(sent)));
}
