#include "tiny_vm.h"

#include <asm/processor-flags.h>
#include <err.h>
#include <fcntl.h>
#include <linux/kvm_hardened_ram.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_CPUID_ENTRIES 256
#define TABLE_ENTRIES 512
#define PTE_PRESENT_WRITABLE 0x3
#define PTE_HUGE 0x80
#define EFER_LONG_MODE 0x500
#define SEGMENT_CODE 0xb
#define SEGMENT_DATA 0x3

enum {
    PROGRAM_SLOT,
    RAM_SLOT
};

extern char __executable_start[], _end[];

/* The first 2 GiB, each address mapped to itself. */
static _Alignas(PAGE_BYTES) struct {
    uint64_t root[TABLE_ENTRIES], gigabytes[TABLE_ENTRIES], pages[2 * TABLE_ENTRIES];
} tables;
static _Alignas(16) uint64_t stack[TABLE_ENTRIES];

long must_succeed(long result, const char *call)
{
    if (result == -1)
        err(1, "%s", call);
    return result;
}

static void set_slot(struct tiny_vm *vm, int slot, uintptr_t address, void *memory, size_t size)
{
    struct kvm_userspace_memory_region region = {.slot = slot,
                                                 .guest_phys_addr = address,
                                                 .memory_size = size,
                                                 .userspace_addr = (uintptr_t)memory};

    MUST(ioctl(vm->vm, KVM_SET_USER_MEMORY_REGION, &region));
}

static void give_host_features(struct tiny_vm *vm)
{
    union {
        struct kvm_cpuid2 head;
        char room[sizeof(struct kvm_cpuid2) + MAX_CPUID_ENTRIES * sizeof(struct kvm_cpuid_entry2)];
    } cpuid = {.head.nent = MAX_CPUID_ENTRIES};

    MUST(ioctl(vm->kvm, KVM_GET_SUPPORTED_CPUID, &cpuid));
    MUST(ioctl(vm->vcpu, KVM_SET_CPUID2, &cpuid));
}

static void enter_long_mode(int vcpu)
{
    struct kvm_sregs sregs;

    tables.root[0] = (uintptr_t)tables.gigabytes | PTE_PRESENT_WRITABLE;
    for (size_t i = 0; i < 2; i++)
        tables.gigabytes[i] = (uintptr_t)&tables.pages[i * TABLE_ENTRIES] | PTE_PRESENT_WRITABLE;
    for (size_t i = 0; i < 2 * TABLE_ENTRIES; i++)
        tables.pages[i] = i * 2 * MIB | PTE_HUGE | PTE_PRESENT_WRITABLE;

    MUST(ioctl(vcpu, KVM_GET_SREGS, &sregs));
    sregs.cr0 = X86_CR0_PE | X86_CR0_NE | X86_CR0_PG;
    sregs.cr3 = (uintptr_t)tables.root;
    sregs.cr4 = X86_CR4_PAE | X86_CR4_OSFXSR;
    sregs.efer = EFER_LONG_MODE;
    sregs.cs = (struct kvm_segment){.type = SEGMENT_CODE, .present = 1, .s = 1, .l = 1};
    sregs.ss = (struct kvm_segment){.type = SEGMENT_DATA, .present = 1, .s = 1};
    MUST(ioctl(vcpu, KVM_SET_SREGS, &sregs));
}

struct tiny_vm tiny_vm_create(void (*guest_code)(void))
{
    size_t program_size = (_end - __executable_start + PAGE_BYTES - 1) & -PAGE_BYTES;
    struct kvm_regs regs = {.rip = (uintptr_t)guest_code,
                            .rsp = (uintptr_t)&stack[TABLE_ENTRIES - 1],
                            .rflags = X86_EFLAGS_FIXED};
    struct tiny_vm vm;

    vm.kvm = MUST(open("/dev/kvm", O_RDWR));
    vm.vm = MUST(ioctl(vm.kvm, KVM_CREATE_VM, 0));
    MUST(ioctl(vm.vm, KVM_CREATE_IRQCHIP, 0));
    set_slot(&vm, PROGRAM_SLOT, (uintptr_t)__executable_start, __executable_start, program_size);
    vm.vcpu = MUST(ioctl(vm.vm, KVM_CREATE_VCPU, 0));
    vm.run = (void *)MUST(mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, vm.vcpu, 0));
    give_host_features(&vm);
    enter_long_mode(vm.vcpu);
    MUST(ioctl(vm.vcpu, KVM_SET_REGS, &regs));
    return vm;
}

void tiny_vm_destroy(struct tiny_vm *vm)
{
    munmap(vm->run, PAGE_BYTES);
    close(vm->vcpu);
    close(vm->vm);
    close(vm->kvm);
}

void tiny_vm_set_ram(struct tiny_vm *vm, void *ram, size_t size)
{
    set_slot(vm, RAM_SLOT, (uintptr_t)TINY_VM_RAM, ram, size);
}

void tiny_vm_run(struct tiny_vm *vm)
{
    MUST(ioctl(vm->vcpu, KVM_RUN, 0));
    if (vm->run->exit_reason != KVM_EXIT_IO)
        errx(1, "the guest stopped with exit reason %u", vm->run->exit_reason);
}

void *hardened_ram_map(int kvm, size_t size)
{
    struct kvm_create_hardened_ram request = {.size = size};
    int fd = MUST(ioctl(kvm, KVM_CREATE_HARDENED_RAM, &request));
    void *ram = (void *)MUST(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0));

    close(fd);
    return ram;
}

void pin_to_cpu(int cpu)
{
    cpu_set_t set;

    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    MUST(sched_setaffinity(0, sizeof(set), &set));
}
