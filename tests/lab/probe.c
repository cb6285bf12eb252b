/*
 * Drives the direct-map probe that probe.patch puts into the lab's kernel.
 *   probe frames PID START END   prints the frames behind that range of hexadecimal addresses
 *   probe read MARKER            reads the frames named on standard input, on each CPU
 *   probe stale ROUNDS           prints how often a spinning CPU saw a guest's first write
 */
#include "tiny_vm.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/lab_probe.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROBE_DIRECTORY "/sys/kernel/debug/lab_probe/"
#define MAX_FRAMES (1 << 18)
#define SECRET 0x5ec2e75ec2e75ec2UL

enum spin_result {
    SPIN_FAULTED = 10,
    SPIN_SAW_SECRET
};

static int probe;

static void print_frames(pid_t pid, uint64_t start, uint64_t end)
{
    for (uint64_t address = start; address < end; address += PAGE_BYTES) {
        struct lab_probe_frame frame = {.pid = pid, .address = address};

        if (ioctl(probe, LAB_PROBE_FIND, &frame) == 0)
            printf("%llu\n", frame.pfn);
        else if (errno != ENOENT)
            err(1, "finding a frame");
    }
}

static void read_frames(const char *marker)
{
    static uint64_t frames[MAX_FRAMES];
    long count = 0, faulted = 0, readable = 0, marked = 0;
    char line[32], page[PAGE_BYTES];

    while (fgets(line, sizeof(line), stdin)) {
        if (count == MAX_FRAMES)
            errx(1, "too many frames");
        frames[count++] = strtoull(line, NULL, 10);
    }
    for (int cpu = sysconf(_SC_NPROCESSORS_ONLN) - 1; cpu >= 0; cpu--) {
        pin_to_cpu(cpu);
        for (long i = 0; i < count; i++) {
            struct lab_probe_frame frame = {.pfn = frames[i], .address = (uintptr_t)page};

            if (ioctl(probe, LAB_PROBE_READ, &frame) == 0) {
                readable++;
                marked += memmem(page, sizeof(page), marker, strlen(marker)) != NULL;
            } else if (errno == EIO) {
                faulted++;
            } else {
                err(1, "reading a frame");
            }
        }
    }
    printf("faulted=%ld readable=%ld marked=%ld\n", faulted, readable, marked);
}

static void guest_write_secret(void)
{
    for (;;) {
        tiny_vm_yield();
        *(volatile uint64_t *)TINY_VM_RAM = SECRET;
    }
}

/* A process of its own, so that no flush of the VMM's address space reaches its CPU. */
static void start_spinner(void)
{
    uint64_t word;

    if (MUST(fork()))
        return;
    pin_to_cpu(1);
    if (ioctl(probe, LAB_PROBE_SPIN, &word) == -1)
        errno == EIO ? _exit(SPIN_FAULTED) : err(1, "spinning");
    _exit(word == SECRET ? SPIN_SAW_SECRET : 1);
}

static bool first_write_leaks(struct tiny_vm *vm, int spin)
{
    void *ram = hardened_ram_map(vm->kvm, 2 * MIB);
    char spinning = 0;
    int status;

    tiny_vm_set_ram(vm, ram, 2 * MIB);
    start_spinner();
    while (spinning != 'Y') {
        sched_yield();
        MUST(pread(spin, &spinning, 1, 0));
    }
    tiny_vm_run(vm);
    MUST(pwrite(spin, "N", 1, 0));
    MUST(wait(&status));
    if (WEXITSTATUS(status) != SPIN_FAULTED && WEXITSTATUS(status) != SPIN_SAW_SECRET)
        errx(1, "the spinner failed");

    tiny_vm_set_ram(vm, NULL, 0);
    munmap(ram, 2 * MIB);
    return WEXITSTATUS(status) == SPIN_SAW_SECRET;
}

static void count_leaks(long rounds)
{
    int spin = MUST(open(PROBE_DIRECTORY "spin", O_RDWR)), leaks = 0;
    struct tiny_vm vm;

    pin_to_cpu(0);
    vm = tiny_vm_create(guest_write_secret);
    tiny_vm_run(&vm);
    while (rounds-- > 0)
        leaks += first_write_leaks(&vm, spin);
    printf("%d\n", leaks);
}

int main(int argc, char **argv)
{
    probe = MUST(open(PROBE_DIRECTORY "probe", O_RDONLY));
    if (argc == 5 && !strcmp(argv[1], "frames"))
        print_frames(strtol(argv[2], NULL, 10), strtoull(argv[3], NULL, 16),
                     strtoull(argv[4], NULL, 16));
    else if (argc == 3 && !strcmp(argv[1], "read"))
        read_frames(argv[2]);
    else if (argc == 3 && !strcmp(argv[1], "stale"))
        count_leaks(strtol(argv[2], NULL, 10));
    else
        errx(2, "usage: probe frames PID START END | read MARKER | stale ROUNDS");
    return 0;
}
