/* The two halves of tests/lab/interrupts.sh: interrupts take COUNT | interrupts disturb FILE */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

/* The q35 host bridge's register for what appears at 0xd0000, where the lab has nothing. */
#define SHADOW_REGISTER 0x93
#define SHADOW_RAM 0x33

static volatile sig_atomic_t ticks;

static void tick(int signal)
{
    ticks++;
}

static void take_in_user_mode(int count)
{
    struct timeval period = {.tv_usec = 1000};

    signal(SIGALRM, tick);
    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
    while (ticks < count) {
    }
}

/* At each change to its memory map, QEMU calls every CPU out of its loop, with no interrupt. */
static void disturb_emulator(const char *host_bridge)
{
    int fd = open(host_bridge, O_WRONLY);

    for (char value = 0; pwrite(fd, &value, 1, SHADOW_REGISTER) == 1;)
        value ^= SHADOW_RAM;
    err(1, "%s", host_bridge);
}

int main(int count, char **words)
{
    if (count != 3)
        errx(2, "needs two arguments");
    if (strcmp(words[1], "take") == 0)
        take_in_user_mode(atoi(words[2]));
    else
        disturb_emulator(words[2]);
    return 0;
}
