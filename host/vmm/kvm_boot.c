#include "host/vmm/kvm_boot.h"

#include <asm/processor-flags.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <xen/arch-x86/hvm/start_info.h>

#include "host/broker/ram.h"
#include "host/util.h"
#include "host/vmm/image.h"
#include "host/vmm/x86.h"

#define MAX_CPUID_ENTRIES 256
#define START_ADDRESS 0x1000
#define CONVENTIONAL_END 0x9f000

struct start_page {
    struct hvm_start_info info;
    struct hvm_memmap_table_entry map[3];
    char command_line[sizeof(HC_COMMAND_LINE)];
};

struct kvm_cpuid2 *kvm_guest_cpuid(int kvm_fd)
{
    struct kvm_cpuid2 *cpuid =
        resize(NULL, 1, sizeof(*cpuid) + MAX_CPUID_ENTRIES * sizeof(cpuid->entries[0]));
    bool deadline = ioctl(kvm_fd, KVM_CHECK_EXTENSION, KVM_CAP_TSC_DEADLINE_TIMER) > 0;

    *cpuid = (struct kvm_cpuid2){.nent = MAX_CPUID_ENTRIES};
    must(ioctl(kvm_fd, KVM_GET_SUPPORTED_CPUID, cpuid), "ask KVM for CPU features");
    /* A guest has no use for nested virtualization, which is much code to attack. */
    for (struct kvm_cpuid_entry2 *entry = cpuid->entries; entry < cpuid->entries + cpuid->nent;
         entry++) {
        if (entry->function == CPUID_FEATURES)
            entry->ecx = (entry->ecx & ~CPUID_ECX_VMX) | CPUID_ECX_HYPERVISOR |
                         (deadline ? CPUID_ECX_TSC_DEADLINE : 0);
        if (entry->function == CPUID_AMD_FEATURES)
            entry->ecx &= ~CPUID_ECX_SVM;
    }
    return cpuid;
}

void kvm_set_features(int vcpu_fd, struct kvm_cpuid2 *cpuid, uint32_t apic_id)
{
    struct kvm_xcrs xcrs = {.nr_xcrs = 1};

    for (struct kvm_cpuid_entry2 *entry = cpuid->entries; entry < cpuid->entries + cpuid->nent;
         entry++) {
        switch (entry->function) {
        case CPUID_FEATURES:
            entry->ebx &= (1U << CPUID_EBX_APIC_ID_SHIFT) - 1;
            entry->ebx |= apic_id << CPUID_EBX_APIC_ID_SHIFT;
            break;
        case CPUID_TOPOLOGY:
        case CPUID_TOPOLOGY_V2:
            entry->edx = apic_id;
            break;
        case CPUID_AMD_TOPOLOGY:
            entry->eax = apic_id;
            break;
        case CPUID_XSAVE:
            if (entry->index == 0)
                xcrs.xcrs[0].value = entry->eax & XCR0_USED;
            break;
        }
    }
    must(ioctl(vcpu_fd, KVM_SET_CPUID2, cpuid), "set the guest's CPU features");
    if (xcrs.xcrs[0].value)
        must(ioctl(vcpu_fd, KVM_SET_XCRS, &xcrs), "set the guest's XCR0");
}

static void write_start_page(void)
{
    *(struct start_page *)ram_pointer(START_ADDRESS,
                                      sizeof(struct start_page)) = (struct start_page){
        .info.magic = XEN_HVM_START_MAGIC_VALUE,
        .info.version = 1,
        .info.cmdline_paddr = START_ADDRESS + offsetof(struct start_page, command_line),
        .info.memmap_paddr = START_ADDRESS + offsetof(struct start_page, map),
        .info.memmap_entries = ram.high_size ? 3 : 2,
        .map[0] = {.addr = 0, .size = CONVENTIONAL_END, .type = XEN_HVM_MEMMAP_TYPE_RAM},
        .map[1] = {.addr = MIB, .size = ram.low_size - MIB, .type = XEN_HVM_MEMMAP_TYPE_RAM},
        .map[2] = {.addr = RAM_HIGH_START, .size = ram.high_size, .type = XEN_HVM_MEMMAP_TYPE_RAM},
        .command_line = HC_COMMAND_LINE,
    };
}

static struct kvm_segment flat_segment(uint16_t index, uint8_t type)
{
    return (struct kvm_segment){
        .limit = UINT32_MAX,
        .selector = index * sizeof(uint64_t),
        .type = type,
        .present = 1,
        .db = 1,
        .s = 1,
        .g = 1,
    };
}

void kvm_load_guest(int vcpu_fd)
{
    struct kvm_regs registers = {
        .rip = image_load(),
        .rbx = START_ADDRESS,
        .rflags = X86_EFLAGS_FIXED,
    };
    struct kvm_sregs system;

    write_start_page();
    must(ioctl(vcpu_fd, KVM_GET_SREGS, &system), "read the guest's registers");
    system.cs = flat_segment(1, SEGMENT_CODE);
    system.ds = system.es = system.fs = system.gs = system.ss = flat_segment(2, SEGMENT_DATA);
    system.tr = (struct kvm_segment){.limit = TSS_LIMIT, .type = SEGMENT_BUSY_TSS, .present = 1};
    system.cr0 = X86_CR0_PE | X86_CR0_ET;
    must(ioctl(vcpu_fd, KVM_SET_SREGS, &system), "set the guest's registers");
    must(ioctl(vcpu_fd, KVM_SET_REGS, &registers), "set the guest's registers");
}
