/* For tests/lab/emulator.sh: provoke interrupts | provoke remapping | provoke restoring */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

/* The q35 host bridge's register for what appears at 0xd0000, where the lab has nothing. */
#define SHADOW_REGISTER 0x93
#define SHADOW_RAM 0x33
#define HOST_BRIDGE "/sys/bus/pci/devices/0000:00:00.0/config"
#define TICKS 1000

static volatile sig_atomic_t ticks;

static void tick(int signal)
{
    ticks++;
}

static void take_interrupts_in_user_mode(void)
{
    struct timeval period = {.tv_usec = 1000};

    signal(SIGALRM, tick);
    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
    while (ticks < TICKS) {
    }
}

/* At each change to its memory map, QEMU calls every CPU out of its loop, with no interrupt. */
static void remap_memory(void)
{
    int fd = open(HOST_BRIDGE, O_WRONLY);

    for (char value = 0; pwrite(fd, &value, 1, SHADOW_REGISTER) == 1;)
        value ^= SHADOW_RAM;
    err(1, HOST_BRIDGE);
}

static void restore_fpu(void)
{
    static _Alignas(16) char state[512];

    __builtin_ia32_fxsave(state);
    for (;;)
        __builtin_ia32_fxrstor(state);
}

int main(int count, char **words)
{
    if (count != 2)
        errx(2, "needs one argument");
    if (strcmp(words[1], "interrupts") == 0)
        take_interrupts_in_user_mode();
    else if (strcmp(words[1], "remapping") == 0)
        remap_memory();
    else
        restore_fpu();
    return 0;
}
