/* The floor under a forwarded call: a bare guest's 1-byte pread, by hypercall and by an exit. */
#include "measure.h"
#include "tests/lab/tiny_vm.h"

#include <err.h>
#include <linux/kvm_hostcall.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define CALLS 2000

enum way {
    NATIVE,
    BY_EXIT,
    BY_HOSTCALL,
    WAYS
};

static const char *const way_names[] = {"Native", "Port exit to the VMM", "Host call"};

static volatile enum way way;
static volatile long bytes_read;
static bool is_amd;
static char byte;

static long guest_pread(void)
{
    long result = KVM_HC_HOSTCALL;

    __asm__ volatile("test %[amd], %[amd]; jnz 1f; vmcall; jmp 2f; 1: vmmcall; 2:"
                     : "+a"(result)
                     : "b"((long)KVM_HOSTCALL_PREAD), "c"(0L), "d"(&byte), "S"(1L),
                       "D"(0L), [amd] "r"(is_amd)
                     : "memory", "cc");
    return result;
}

static void guest_code(void)
{
    for (;;) {
        for (int i = 0; way == BY_HOSTCALL && i < CALLS; i++)
            bytes_read += guest_pread();
        tiny_vm_yield();
    }
}

static double measure(struct tiny_vm *vm, int fd)
{
    double start = now_ns();

    bytes_read = 0;
    if (way == BY_HOSTCALL)
        tiny_vm_run(vm);
    for (int i = 0; way != BY_HOSTCALL && i < CALLS; i++) {
        if (way == BY_EXIT)
            tiny_vm_run(vm);
        bytes_read += pread(fd, &byte, 1, 0);
    }
    if (bytes_read != CALLS)
        errx(1, "%s: a read failed", way_names[way]);
    return (now_ns() - start) / CALLS;
}

int main(void)
{
    struct tiny_vm vm = tiny_vm_create(guest_code);
    int table = MUST(ioctl(vm.kvm, KVM_CREATE_HOSTCALL_TABLE, 0));
    struct kvm_hostcall_file file = {.fd = MUST(memfd_create("data", 0)),
                                     .rights = KVM_HOSTCALL_RIGHT_READ};
    double costs[WAYS][ROUNDS];

    is_amd = !__builtin_cpu_is("intel");
    MUST(write(file.fd, "x", 1));
    MUST(ioctl(table, KVM_HOSTCALL_SET_FILE, &file));
    MUST(ioctl(table, KVM_HOSTCALL_ATTACH, vm.vm));
    for (int round = 0; round < ROUNDS; round++)
        for (way = 0; way < WAYS; way++)
            costs[way][round] = measure(&vm, file.fd);

    puts("| 1-byte pread with no guest kernel | Cost |\n|---|--:|");
    for (way = 0; way < WAYS; way++)
        printf("| %s | %.0f |\n", way_names[way], median(costs[way]));
    return 0;
}
