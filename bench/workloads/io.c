/* Work on files and sockets. The argument is a path, or a port on the loopback. */
#include "workloads.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SMALL_CALLS = 100,
    FILE_MIB = 32
};

static int fd;
static char block[MIB];

static void open_file(void)
{
    fd = MUST(open(arguments[0], O_RDWR | O_CREAT, 0600));
    /* Untouched, it would all be the one page of zeros, which no real data is. */
    memset(block, 'x', sizeof(block));
}

static void expect_length(long length, long expected)
{
    if (length != expected)
        err(EXIT_FAILURE, "moved %ld bytes of %ld", length, expected);
}

static long read_one_byte(void)
{
    for (int i = 0; i < SMALL_CALLS; i++)
        expect_length(pread(fd, block, 1, 0), 1);
    return SMALL_CALLS;
}

static long write_one_byte(void)
{
    for (int i = 0; i < SMALL_CALLS; i++)
        expect_length(pwrite(fd, block, 1, 0), 1);
    return SMALL_CALLS;
}

static long open_stat_read(void)
{
    struct stat status;

    for (int i = 0; i < SMALL_CALLS; i++) {
        fd = MUST(open(arguments[0], O_RDONLY));
        MUST(fstat(fd, &status));
        expect_length(read(fd, block, sizeof(block)), status.st_size);
        MUST(close(fd));
    }
    return SMALL_CALLS;
}

static long read_in_order(void)
{
    MUST(lseek(fd, 0, SEEK_SET));
    for (int i = 0; i < FILE_MIB; i++)
        expect_length(read(fd, block, MIB), MIB);
    return FILE_MIB;
}

static long write_in_order(void)
{
    MUST(lseek(fd, 0, SEEK_SET));
    for (int i = 0; i < FILE_MIB; i++)
        expect_length(write(fd, block, MIB), MIB);
    return FILE_MIB;
}

static void connect_udp(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons(strtol(arguments[0], NULL, 10)),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};

    fd = MUST(socket(AF_INET, SOCK_DGRAM, 0));
    MUST(connect(fd, (struct sockaddr *)&address, sizeof(address)));
}

static long udp_round_trip(void)
{
    for (int i = 0; i < SMALL_CALLS; i++) {
        expect_length(send(fd, block, 1, 0), 1);
        expect_length(recv(fd, block, 1, 0), 1);
    }
    return SMALL_CALLS;
}

const struct workload io_workloads[] = {
    {"pread", open_file, read_one_byte},
    {"pwrite", open_file, write_one_byte},
    {"open", NULL, open_stat_read},
    {"read", open_file, read_in_order},
    {"write", open_file, write_in_order},
    {"udp", connect_udp, udp_round_trip},
    {0},
};
