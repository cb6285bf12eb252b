#include "tests/fuzz/broker_fixture.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "host/broker/launch.h"
#include "host/util.h"

static void prepare_with_own_streams(const struct config *config,
                                     const struct broker_machine *machine)
{
    int pipe_ends[2], sockets[2], saved[STREAM_COUNT];

    must(pipe(pipe_ends), "make a pipe");
    must(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), "make a socket");
    const int streams[] = {pipe_ends[0], open("/tmp", O_TMPFILE | O_RDWR, 0600), sockets[0]};

    for (int fd = 0; fd < STREAM_COUNT; fd++) {
        saved[fd] = dup(fd);
        must(dup2(streams[fd], fd), "set up a stream");
    }
    broker_prepare(config, machine);
    for (int fd = 0; fd < STREAM_COUNT; fd++)
        dup2(saved[fd], fd);
}

int fixture_prepare(struct config_mount *mounts, size_t mount_count,
                    void (*interrupt)(uint32_t cpu))
{
    static char *const nothing[] = {NULL};
    static const struct config_process process = {"program", nothing, nothing, "/", {0}};
    static struct config config = {
        .cpus = HC_MAX_CPUS, .host_net = true, .hostname = "fixture", .process = &process};
    struct broker_machine machine = {.doorbell = eventfd(0, EFD_NONBLOCK), .interrupt = interrupt};

    config.mounts = mounts;
    config.mount_count = mount_count;
    ram_map(-1, FIXTURE_RAM_SIZE);
    prepare_with_own_streams(&config, &machine);
    return machine.doorbell;
}
