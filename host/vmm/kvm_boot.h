/* The state in which the built-in VMM starts a guest: PVH's, as under QEMU. */
#pragma once

#include <linux/kvm.h>
#include <stdint.h>

/* Gives the features that guests get. The caller frees them. */
struct kvm_cpuid2 *kvm_guest_cpuid(int kvm_fd);

/* Gives a vCPU those features, with its own APIC ID, and sets its XCR0. */
void kvm_set_features(int vcpu_fd, struct kvm_cpuid2 *cpuid, uint32_t apic_id);

/* Loads the kernel and its start information, and points the first vCPU at them. */
void kvm_load_guest(int vcpu_fd);
