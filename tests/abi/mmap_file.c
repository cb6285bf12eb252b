/* Mappings of files and memfds. */
#include "tools.h"

/* Page N of the file is full of the byte N + 1. */
static int numbered_file(size_t size)
{
    int fd = OK(open("file", O_RDWR | O_CREAT, 0600));
    char page[PAGE];

    for (size_t i = 0; i * PAGE < size; i++)
        CHECK_EQ(write(fd, memset(page, i + 1, PAGE), PAGE), PAGE);
    OK(ftruncate(fd, size));
    return fd;
}

static char *map_file(int fd, size_t size, int flags)
{
    return OK(mmap(NULL, size, READ_WRITE, flags, fd, 0));
}

static char byte_at(int fd, off_t offset)
{
    char byte;

    CHECK_EQ(pread(fd, &byte, 1, offset), 1);
    return byte;
}

TEST(offset_survives_splits_and_close)
{
    int fd = numbered_file(5 * PAGE);
    char *memory = OK(mmap(NULL, 4 * PAGE, PROT_READ, MAP_PRIVATE, fd, PAGE));

    OK(close(fd));
    OK(unlink("file"));
    OK(munmap(memory, PAGE));
    OK(mprotect(memory + 2 * PAGE, PAGE, READ_WRITE));
    CHECK(memory[PAGE] == 3 && memory[2 * PAGE] == 4 && memory[3 * PAGE] == 5);
}

TEST(private_writes_stay_out_of_the_file)
{
    int fd = numbered_file(2 * PAGE);
    char *memory = map_file(fd, 2 * PAGE, MAP_PRIVATE);

    memory[1] = 9;
    CHECK(memory[0] == 1 && byte_at(fd, 1) == 1);
    CHECK_EQ(pwrite(fd, "x", 1, 0), 1);
    CHECK_EQ(memory[0], 1);
    OK(madvise(memory, PAGE, MADV_DONTNEED));
    CHECK(memory[0] == 'x' && memory[1] == 1);
}

TEST(shared_mappings_agree_with_each_other_and_with_read_and_write)
{
    int fd = numbered_file(2 * PAGE);
    char *first = map_file(fd, 2 * PAGE, MAP_SHARED);
    char *second = map_file(OK(open("file", O_RDWR)), 2 * PAGE, MAP_SHARED);

    first[0] = 'a';
    CHECK(second[0] == 'a' && byte_at(fd, 0) == 'a');
    CHECK_EQ(pwrite(fd, "b", 1, 1), 1);
    CHECK_EQ(first[1], 'b');
    CHECK_EXITS(IN_CHILD(second[PAGE] = 'c'), 0);
    OK(msync(first, 2 * PAGE, MS_SYNC));
    first[2] = 'd';
    OK(munmap(first, 2 * PAGE));
    OK(munmap(second, 2 * PAGE));
    CHECK(byte_at(fd, PAGE) == 'c' && byte_at(fd, 2) == 'd');
}

TEST(past_the_end_is_zero_and_then_sigbus)
{
    int fd = numbered_file(100);
    char *memory = map_file(fd, 2 * PAGE, MAP_SHARED);

    CHECK(all_bytes_are(memory + 100, PAGE - 100, 0));
    CHECK_EQ(signal_from_reading(memory + PAGE), SIGBUS);
    CHECK_ERRNO(syscall(SYS_uname, memory + PAGE), EFAULT);
    OK(ftruncate(fd, 2 * PAGE));
    CHECK_EQ(memory[PAGE], 0);
}

TEST(truncation_takes_pages_from_every_mapping)
{
    int fd = numbered_file(2 * PAGE);
    char *shared = map_file(fd, 2 * PAGE, MAP_SHARED),
         *private = map_file(fd, 2 * PAGE, MAP_PRIVATE);

    private[PAGE] = shared[PAGE]++;
    OK(ftruncate(fd, 10));
    CHECK_ERRNO(syscall(SYS_uname, shared + PAGE), EFAULT);
    CHECK_EQ(signal_from_reading(private + PAGE), SIGBUS);
    CHECK(shared[9] == 1 && shared[10] == 0);
}

TEST(open_mode_limits_the_protection)
{
    OK(close(numbered_file(PAGE)));

    int reader = OK(open("file", O_RDONLY)), writer = OK(open("file", O_WRONLY));

    CHECK_ERRNO(mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, reader, 0), EACCES);
    CHECK_ERRNO(mmap(NULL, PAGE, PROT_WRITE, MAP_PRIVATE, writer, 0), EACCES);
    CHECK_ERRNO(mprotect(OK(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, reader, 0)), PAGE, READ_WRITE),
                EACCES);
    map_file(reader, PAGE, MAP_PRIVATE)[0] = 5;
}

TEST(what_cannot_be_mapped)
{
    int ends[2];

    OK(pipe(ends));
    CHECK_ERRNO(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, ends[0], 0), ENODEV);
    CHECK_ERRNO(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, open(".", O_RDONLY), 0), ENODEV);
    CHECK_ERRNO(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, open(".", O_PATH), 0), EBADF);
    CHECK_ERRNO(mmap(NULL, PAGE, PROT_READ, MAP_SHARED_VALIDATE | 0x200000, numbered_file(1), 0),
                EOPNOTSUPP);
}

TEST(file_written_from_its_own_mapping)
{
    int fd = numbered_file(2 * PAGE);
    char *memory = map_file(fd, 2 * PAGE, MAP_SHARED);

    CHECK_EQ(pwrite(fd, memory, PAGE, 2 * PAGE), PAGE);
    CHECK_EQ(pread(fd, memory + PAGE, PAGE, 2 * PAGE), PAGE);
    CHECK_EQ(byte_at(fd, PAGE), 1);
}

TEST(dev_zero_is_anonymous_memory)
{
    int fd = OK(open("/dev/zero", O_RDWR));
    char *shared = map_file(fd, PAGE, MAP_SHARED), *private = map_file(fd, PAGE, MAP_PRIVATE);

    CHECK_EXITS(IN_CHILD(*shared = *private = 1), 0);
    CHECK(*shared == 1 && *private == 0 && *map_file(fd, PAGE, MAP_SHARED) == 0);
}

TEST(msync_errors)
{
    char *memory = map_file(numbered_file(PAGE), PAGE, MAP_SHARED);

    CHECK_ERRNO(msync(memory + 1, PAGE, MS_SYNC), EINVAL);
    CHECK_ERRNO(msync(memory, PAGE, MS_SYNC | MS_ASYNC), EINVAL);
    CHECK_ERRNO(msync(find_hole(PAGE), PAGE, MS_SYNC), ENOMEM);
}

TEST(memfd_is_a_named_file_without_seals_by_default)
{
    char text[300] = {0}, path[32];
    int fd = OK(memfd_create("label", MFD_CLOEXEC));

    CHECK_EQ(fcntl(fd, F_GETFD), FD_CLOEXEC);
    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    OK(readlink(path, text, sizeof(text)));
    CHECK_STR(text, "/memfd:label (deleted)");
    CHECK_EQ(fcntl(fd, F_GET_SEALS), F_SEAL_SEAL);
    CHECK_ERRNO(fcntl(fd, F_ADD_SEALS, F_SEAL_GROW), EPERM);
    CHECK_ERRNO(memfd_create("x", 0x100), EINVAL);
    CHECK_ERRNO(memfd_create(memset(text, 'x', sizeof(text) - 1), 0), EINVAL);
}

TEST(memfd_seals_hold)
{
    int fd = OK(memfd_create("sealed", MFD_ALLOW_SEALING));

    OK(ftruncate(fd, PAGE));
    OK(fcntl(fd, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SHRINK));
    CHECK_ERRNO(ftruncate(fd, 0), EPERM);
    CHECK_ERRNO(pwrite(fd, "x", 1, PAGE), EPERM);

    char *memory = map_file(fd, PAGE, MAP_SHARED);

    CHECK_ERRNO(fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE), EBUSY);
    OK(munmap(memory, PAGE));
    OK(fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE));
    CHECK_ERRNO(pwrite(fd, "x", 1, 0), EPERM);
    CHECK_ERRNO(mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, fd, 0), EPERM);
    map_file(fd, PAGE, MAP_PRIVATE)[0] = 1;
}

TEST(punched_hole_shows_in_a_mapping)
{
    int fd = OK(memfd_create("holes", 0));

    OK(ftruncate(fd, 3 * PAGE));

    char *memory = memset(map_file(fd, 3 * PAGE, MAP_SHARED), 1, 3 * PAGE);

    OK(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, PAGE, PAGE));
    OK(madvise(memory + 2 * PAGE, PAGE, MADV_REMOVE));
    CHECK(memory[0] == 1 && all_bytes_are(memory + PAGE, 2 * PAGE, 0));
}
