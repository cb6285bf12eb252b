/*
 * The least VM that runs a C function, for tests and benchmarks of the host kernel. The program,
 * which must be static and not PIE, is in the guest at its own addresses, so they share globals.
 */
#pragma once

#include <linux/kvm.h>
#include <stddef.h>
#include <stdint.h>

#define MIB (1UL << 20)
#define PAGE_BYTES 4096UL
/* Where the guest finds the memory given to tiny_vm_set_ram(), which is at most 1 GiB. */
#define TINY_VM_RAM ((volatile char *)(1UL << 30))

/* Gives the call's result, or ends the program with its error. */
#define MUST(call) must_succeed((long)(call), #call)
long must_succeed(long result, const char *call);

struct tiny_vm {
    int kvm, vm, vcpu;
    struct kvm_run *run;
};

/* Makes a VM with a local APIC, whose one vCPU starts in guest_code. One may exist at a time. */
struct tiny_vm tiny_vm_create(void (*guest_code)(void));
void tiny_vm_destroy(struct tiny_vm *vm);

/* Replaces the memory at TINY_VM_RAM; a size of zero removes it. */
void tiny_vm_set_ram(struct tiny_vm *vm, void *ram, size_t size);

/* Runs the guest to its next tiny_vm_yield(). */
void tiny_vm_run(struct tiny_vm *vm);

/* For guest code: leaves KVM_RUN by a port write. */
static inline void tiny_vm_yield(void)
{
    __asm__ volatile("out %%al, $0x80" ::: "memory");
}

/* Maps new hardened RAM. Its file goes with the mapping. */
void *hardened_ram_map(int kvm, size_t size);

void pin_to_cpu(int cpu);
