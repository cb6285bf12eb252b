/*
 * Usage: famine signal|datagram
 * Run it only in a guest of about 48 MiB, with one CPU. A child waits to take one item into memory
 * that it has not touched, and the item comes while another process is using up the last page.
 */
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define ALL_MEMORY (64L << 20)
#define ROUNDS 10

static char *untouched(size_t size)
{
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | MAP_PRIVATE | MAP_NORESERVE, -1,
                0);
}

/* So that being woken does not take the CPU from the glutton. */
static void give_way(void)
{
    if (sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0}))
        err(EXIT_FAILURE, "give way");
}

/* The first to be killed. Until it has had the CPU to end on, no memory comes back. */
static void be_victim(int ready)
{
    if (write(open("/proc/self/oom_score_adj", O_WRONLY), "1000", 4) < 0)
        err(EXIT_FAILURE, "volunteer");
    give_way();
    memset(untouched(ALL_MEMORY / 8), 1, ALL_MEMORY / 8);
    close(ready);
    pause();
}

static void be_glutton(pid_t taker, int socket)
{
    char *memory = untouched(ALL_MEMORY);
    int holes = memfd_create("holes", 0);

    if (ftruncate(holes, ALL_MEMORY) ||
        (socket < 0 ? kill(taker, SIGUSR1) : send(socket, "x", 1, 0) < 0))
        err(EXIT_FAILURE, "send");
    _exit(read(holes, memory, ALL_MEMORY) < 0);
}

static void be_taker(int ready, int socket, const sigset_t *set)
{
    void *place = untouched(ALL_MEMORY) + ALL_MEMORY / 2;
    struct timeval patience = {.tv_sec = 20};

    give_way();
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    close(ready);
    _exit(socket < 0 ? sigtimedwait(set, place, &(struct timespec){patience.tv_sec, 0}) != SIGUSR1
                     : recv(socket, place, 1, 0) != 1);
}

static bool item_arrives(bool by_socket, const sigset_t *set)
{
    int ends[2] = {-1, -1}, ready[2], status;

    if (pipe(ready) || (by_socket && socketpair(AF_UNIX, SOCK_DGRAM, 0, ends)))
        err(EXIT_FAILURE, "set up");
    pid_t victim = fork();

    if (!victim)
        be_victim(ready[1]);
    pid_t taker = fork();

    if (!taker)
        be_taker(ready[1], ends[0], set);
    close(ready[1]);
    if (victim < 0 || taker < 0 || read(ready[0], &status, 1))
        err(EXIT_FAILURE, "start the children");
    if (!fork())
        be_glutton(taker, ends[1]);
    waitpid(taker, &status, 0);
    kill(victim, SIGKILL);
    while (wait(NULL) > 0)
        continue;
    return status == 0;
}

int main(int argc, char **argv)
{
    sigset_t set;

    if (argc != 2)
        errx(EXIT_FAILURE, "usage: famine signal|datagram");
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    sigprocmask(SIG_BLOCK, &set, NULL);
    for (int round = 0; round < ROUNDS; round++)
        if (!item_arrives(strcmp(argv[1], "datagram") == 0, &set))
            errx(EXIT_FAILURE, "the %s was lost", argv[1]);
    return EXIT_SUCCESS;
}
