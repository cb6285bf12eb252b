/* What it costs, for each GiB, to touch new memory and to free it, by the kind of memory. */
#include "measure.h"
#include "tests/lab/tiny_vm.h"

#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define GIB (1024 * MIB)
#define NS_PER_MS 1e6

enum figure {
    TOUCH,
    FLUSHES,
    RELEASE,
    FIGURES
};

static struct tiny_vm vm;
static size_t touch_size;

static void *map_huge(size_t size)
{
    void *ram =
        (void *)MUST(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));

    MUST(madvise(ram, size, MADV_HUGEPAGE));
    return ram;
}

static void *map_hardened(size_t size)
{
    return hardened_ram_map(vm.kvm, size);
}

static void *map_secret(size_t size)
{
    int fd = MUST(syscall(SYS_memfd_secret, 0));
    void *ram;

    MUST(ftruncate(fd, size));
    ram = (void *)MUST(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0));
    close(fd);
    return ram;
}

/* memfd_secret cannot back a guest, and is too slow to measure on as much. */
static const struct side {
    const char *name;
    void *(*map)(size_t size);
    size_t size;
    bool by_guest;
} sides[] = {
    {"Huge pages, by the guest", map_huge, 64 * MIB, true},
    {"Hardened, by the guest", map_hardened, 64 * MIB, true},
    {"Huge pages, by the VMM", map_huge, 64 * MIB, false},
    {"Hardened, by the VMM", map_hardened, 64 * MIB, false},
    {"`memfd_secret`, by the VMM", map_secret, 4 * MIB, false},
};

#define SIDES (sizeof(sides) / sizeof(*sides))

static void touch(volatile char *ram)
{
    for (size_t offset = 0; offset < touch_size; offset += PAGE_BYTES)
        ram[offset] = 1;
}

static void guest_touch(void)
{
    for (;;) {
        touch(TINY_VM_RAM);
        tiny_vm_yield();
    }
}

/* A flush of kernel addresses interrupts every other CPU, so the last one counts them all. */
static double flushes_so_far(void)
{
    FILE *interrupts = fopen("/proc/interrupts", "r");
    char line[1024], *field = NULL;
    double count = 0;

    while (interrupts && !field && fgets(line, sizeof(line), interrupts))
        field = strstr(line, "CAL:");
    if (!field)
        errx(1, "/proc/interrupts has no count of function calls");
    field += strlen("CAL:");
    for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++)
        count = strtod(field, &field);
    fclose(interrupts);
    return count;
}

static void measure(const struct side *side, double figures[FIGURES][ROUNDS], int round)
{
    double scale = (double)GIB / (double)side->size, flushes, start;
    void *ram = side->map(side->size);

    touch_size = side->size;
    tiny_vm_set_ram(&vm, ram, side->size);
    flushes = flushes_so_far();
    start = now_ns();
    side->by_guest ? tiny_vm_run(&vm) : touch(ram);
    figures[TOUCH][round] = (now_ns() - start) * scale / NS_PER_MS;
    figures[FLUSHES][round] = (flushes_so_far() - flushes) * scale;

    tiny_vm_set_ram(&vm, NULL, 0);
    start = now_ns();
    munmap(ram, side->size);
    figures[RELEASE][round] = (now_ns() - start) * scale / NS_PER_MS;
}

int main(void)
{
    static double figures[SIDES][FIGURES][ROUNDS];
    bool has_other_cpu = sysconf(_SC_NPROCESSORS_ONLN) > 1;

    pin_to_cpu(0);
    vm = tiny_vm_create(guest_touch);
    for (int round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < SIDES; i++)
            measure(&sides[i], figures[i], round);

    puts("| For each GiB | First touch, millions | Freeing, millions | Flushes at first touch |\n"
         "|---|--:|--:|--:|");
    for (size_t i = 0; i < SIDES; i++) {
        printf("| %s | %.1f | %.1f ", sides[i].name, median(figures[i][TOUCH]),
               median(figures[i][RELEASE]));
        printf(has_other_cpu ? "| %.0f |\n" : "| |\n", median(figures[i][FLUSHES]));
    }
    return 0;
}
