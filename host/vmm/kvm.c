/* The built-in VMM: KVM's own local APICs, two ports, and no device model. */
#include <linux/kvm_user_exit.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "host/broker/ram.h"
#include "host/util.h"
#include "host/vmm/kvm_boot.h"
#include "host/vmm/vmm.h"
#include "host/vmm/x86.h"

#define HZ_PER_KHZ 1000

struct vcpu {
    int fd;
    struct kvm_run *run;
    _Atomic pthread_t thread;
};

static struct {
    int fd, halt_fd;
    bool has_user_exit;
    uint32_t cpu_count;
    struct vcpu cpus[HC_MAX_CPUS];
    atomic_bool stopping;
} vm;

static void interrupt(uint32_t cpu)
{
    struct kvm_msi message = {
        .address_lo = MSI_ADDRESS | cpu << MSI_DESTINATION_SHIFT,
        .data = HC_VECTOR,
    };

    ioctl(vm.fd, KVM_SIGNAL_MSI, &message);
}

static void serve_port(const struct kvm_run *run)
{
    uint32_t slot;

    if (run->io.port != HC_PORT_EXIT || run->io.direction != KVM_EXIT_IO_OUT ||
        run->io.size != sizeof(slot))
        fail("the guest kernel used port %#x, which has no device", run->io.port);
    memcpy(&slot, (const char *)run + run->io.data_offset, sizeof(slot));
    broker_serve(slot, HC_EXIT);
}

static void check_run_error(void)
{
    if (errno == EFAULT || errno == ENOMEM)
        fail("the host has no memory left for the guest");
    /* EAGAIN: a CPU that waits to be started got INIT. */
    if (errno != EINTR && errno != EAGAIN)
        fail("cannot run the guest: %s", strerror(errno));
}

static void *run_vcpu(void *argument)
{
    struct vcpu *cpu = argument;

    cpu->thread = pthread_self();
    while (!vm.stopping) {
        if (ioctl(cpu->fd, KVM_RUN, 0) < 0) {
            check_run_error();
            continue;
        }
        switch (cpu->run->exit_reason) {
        case KVM_EXIT_IO:
            serve_port(cpu->run);
            break;
        case KVM_EXIT_SHUTDOWN:
            eventfd_write(vm.halt_fd, 1);
            park();
        case KVM_EXIT_MMIO:
            fail("the guest kernel used address %#llx, which is not RAM", cpu->run->mmio.phys_addr);
        default:
            fail("KVM stopped the guest with exit reason %u", cpu->run->exit_reason);
        }
    }
    park();
}

static void start(void)
{
    for (uint32_t i = 0; i < vm.cpu_count; i++)
        must(thread_start(run_vcpu, &vm.cpus[i]), "start a vCPU thread");
}

static void ignore_kick(int signal)
{
    (void)signal;
}

/* Forces a vCPU out of KVM_RUN, whether it is in there or about to enter. */
static void kick(struct vcpu *cpu)
{
    if (vm.has_user_exit) {
        ioctl(cpu->fd, KVM_USER_EXIT, 0);
        return;
    }
    cpu->run->immediate_exit = 1;
    if (cpu->thread)
        pthread_kill(cpu->thread, VMM_KICK_SIGNAL);
}

static const char *stop(void)
{
    vm.stopping = true;
    for (uint32_t i = 0; i < vm.cpu_count; i++)
        kick(&vm.cpus[i]);
    return NULL;
}

static void add_memory(uint32_t slot, uint64_t address, uint64_t size)
{
    struct kvm_userspace_memory_region region = {
        .slot = slot,
        .guest_phys_addr = address,
        .memory_size = size,
        .userspace_addr = (uintptr_t)ram_pointer(address, size),
    };

    if (size)
        must(ioctl(vm.fd, KVM_SET_USER_MEMORY_REGION, &region), "give the guest its memory");
}

static void add_devices(int doorbell_fd)
{
    struct kvm_enable_cap local_apics = {.cap = KVM_CAP_SPLIT_IRQCHIP};
    struct kvm_ioeventfd doorbell = {
        .addr = HC_PORT_DOORBELL,
        .len = sizeof(uint32_t),
        .fd = doorbell_fd,
        .flags = KVM_IOEVENTFD_FLAG_PIO,
    };

    must(ioctl(vm.fd, KVM_ENABLE_CAP, &local_apics), "create the guest's APICs");
    must(ioctl(vm.fd, KVM_IOEVENTFD, &doorbell), "connect the doorbell");
}

static void add_cpus(int kvm_fd)
{
    size_t run_size = (size_t)must(ioctl(kvm_fd, KVM_GET_VCPU_MMAP_SIZE, 0), "size a vCPU");
    struct kvm_cpuid2 *cpuid = kvm_guest_cpuid(kvm_fd);

    for (uint32_t i = 0; i < vm.cpu_count; i++) {
        struct vcpu *cpu = &vm.cpus[i];

        cpu->fd = (int)must(ioctl(vm.fd, KVM_CREATE_VCPU, (unsigned long)i), "create a vCPU");
        cpu->run = mmap(NULL, run_size, PROT_READ | PROT_WRITE, MAP_SHARED, cpu->fd, 0);
        must((intptr_t)cpu->run, "map a vCPU");
        kvm_set_features(cpu->fd, cpuid, i);
    }
    free(cpuid);
}

void kvm_create(struct vmm *vmm, const struct config *config, const struct host_features *host)
{
    vm.fd = (int)must(ioctl(host->kvm_fd, KVM_CREATE_VM, 0), "create a VM");
    vm.halt_fd = (int)must(eventfd(0, EFD_CLOEXEC), "create an eventfd");
    vm.has_user_exit = host->user_exit;
    vm.cpu_count = config->cpus;
    sigaction(VMM_KICK_SIGNAL, &(struct sigaction){.sa_handler = ignore_kick}, NULL);
    add_memory(0, 0, ram.low_size);
    add_memory(1, RAM_HIGH_START, ram.high_size);
    add_devices(vmm->machine.doorbell);
    add_cpus(host->kvm_fd);
    kvm_load_guest(vm.cpus[0].fd);

    vmm->name = "kvm";
    vmm->halt_fd = vm.halt_fd;
    vmm->start = start;
    vmm->stop = stop;
    vmm->machine.vmm = HC_VMM_KVM;
    vmm->machine.transports = HC_EXIT | HC_RING;
    vmm->machine.interrupt = interrupt;
    vmm->machine.tsc_hz =
        HZ_PER_KHZ * (uint64_t)must(ioctl(vm.cpus[0].fd, KVM_GET_TSC_KHZ, 0), "read the TSC rate");
    if (vmm_wants_hypercall(config, host))
        vmm_offer_hypercall(vmm, config, host->kvm_fd, vm.fd);
}
