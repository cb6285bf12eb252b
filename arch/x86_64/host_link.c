/* The instructions and the one device by which the guest reaches its host. */
#include "arch/x86_64/cpu.h"
#include "hypercall/hostcall.h"

#include <linux/pci_regs.h>

/* QEMU's microvm: configuration space, and a free place in its window for the device. */
#define PCI_CONFIG_ADDRESS 0xe0000000
#define PCI_DEVICE_STRIDE 0x8000UL
#define PCI_DEVICES 32
#define REGISTERS_ADDRESS 0xc0000000
#define VECTORS_ADDRESS 0xc0010000
/* The shared memory is unused, and only has to be out of the way. */
#define SHARED_ADDRESS 0xd0000000

#define IVSHMEM_ID 0x11101af4
#define IVSHMEM_DOORBELL 12
#define MSI_ADDRESS(apic_id) (0xfee00000 | (apic_id) << 12)

static volatile u32 *doorbell;

static volatile u32 *device_word(u64 base, unsigned offset)
{
    return physical_to_virtual(base + offset);
}

static u64 ivshmem_find(void)
{
    for (unsigned device = 0; device < PCI_DEVICES; device++) {
        u64 config = PCI_CONFIG_ADDRESS + device * PCI_DEVICE_STRIDE;

        if (*device_word(config, PCI_VENDOR_ID) == IVSHMEM_ID)
            return config;
    }
    panic("QEMU has no ivshmem device");
}

/* The firmware assigns no addresses. The device's one capability is MSI-X. */
void arch_host_connect(void)
{
    if (host_shared->boot.vmm != HC_VMM_QEMU)
        return;
    u64 config = ivshmem_find();
    unsigned msix = *device_word(config, PCI_CAPABILITY_LIST) & UINT8_MAX;

    *device_word(config, PCI_BASE_ADDRESS_0) = REGISTERS_ADDRESS;
    *device_word(config, PCI_BASE_ADDRESS_1) = VECTORS_ADDRESS;
    *device_word(config, PCI_BASE_ADDRESS_2) = SHARED_ADDRESS;
    *device_word(config, PCI_COMMAND) = PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER;
    FOR_EACH_CPU(cpu) {
        u64 entry = VECTORS_ADDRESS + cpu->id * PCI_MSIX_ENTRY_SIZE;

        *device_word(entry, PCI_MSIX_ENTRY_LOWER_ADDR) = MSI_ADDRESS(cpu->arch.apic_id);
        *device_word(entry, PCI_MSIX_ENTRY_DATA) = HC_VECTOR;
        *device_word(entry, PCI_MSIX_ENTRY_VECTOR_CTRL) = 0;
    }
    *device_word(config, msix) |= (u32)PCI_MSIX_FLAGS_ENABLE << 16;
    doorbell = device_word(REGISTERS_ADDRESS, IVSHMEM_DOORBELL);
}

static void port_write(u16 port, u32 value)
{
    __asm__ volatile("outl %0, %1" ::"a"(value), "d"(port) : "memory");
}

void arch_host_doorbell(void)
{
    if (doorbell)
        *doorbell = HC_BROKER_PEER << 16;
    else
        port_write(HC_PORT_DOORBELL, 0);
}

void arch_host_exit(u32 slot)
{
    port_write(HC_PORT_EXIT, slot);
}

long arch_host_hypercall(u64 number, const u64 arguments[6])
{
    register u64 last __asm__("r8") = arguments[5];

#define HYPERCALL(instruction)                                                                     \
    __asm__ volatile(instruction                                                                   \
                     : "+a"(number)                                                                \
                     : "b"(arguments[0]), "c"(arguments[1]), "d"(arguments[2]), "S"(arguments[3]), \
                       "D"(arguments[4]), "r"(last)                                                \
                     : "memory")
    if (cpu_features.is_amd)
        HYPERCALL("vmmcall");
    else
        HYPERCALL("vmcall");
    return (long)number;
}
