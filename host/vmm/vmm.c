/* Chooses a back end, and makes what both need. */
#include "host/vmm/vmm.h"

#include <linux/kvm_hardened_ram.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host/broker/hostcall.h"
#include "host/broker/ram.h"
#include "host/util.h"
#include "host/vmm/image.h"

static void check_demands(const struct config *config, const struct host_features *host,
                          bool built_in)
{
    const char *unpatched =
        host->kvm_fd < 0 ? host->kvm_problem : "this host's kernel lacks picket's patches";

    if (built_in && host->kvm_fd < 0)
        fail("--vmm kvm is not available: %s", host->kvm_problem);
    if (config->transport == HC_HYPERCALL && !host->hypercall)
        fail("--transport hypercall is not available: %s", unpatched);
    if (config->transport == HC_EXIT && !built_in)
        fail("--transport exit is not available: %s",
             host->kvm_fd < 0 ? host->kvm_problem : "it needs --vmm kvm");
    if (config->hardened && !host->hardened_ram)
        fail("--hardened is not available: %s", unpatched);
}

static void on_bus_error(int signal)
{
    (void)signal;
    fail("the host has no memory left for the guest");
}

static int create_hardened_ram(int kvm_fd, uint64_t size)
{
    struct kvm_create_hardened_ram request = {.size = size};

    sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_bus_error}, NULL);
    return (int)must(ioctl(kvm_fd, KVM_CREATE_HARDENED_RAM, &request), "create hardened RAM");
}

static int create_shared_ram(uint64_t size)
{
    int fd = (int)must(memfd_create("picket-ram", MFD_CLOEXEC), "create guest RAM");

    must(ftruncate(fd, (off_t)size), "size guest RAM");
    return fd;
}

void vmm_create(struct vmm *vmm, const struct config *config)
{
    struct host_features host = probe_host();
    bool built_in =
        config->vmm == CONFIG_VMM_AUTO ? host.kvm_fd >= 0 : config->vmm == CONFIG_VMM_KVM;

    check_demands(config, &host, built_in);
    image_open();
    if (host.hardened_ram)
        ram_map(create_hardened_ram(host.kvm_fd, config->memory), config->memory);
    else
        ram_map(built_in ? -1 : create_shared_ram(config->memory), config->memory);
    *vmm = (struct vmm){
        .hardened = host.hardened_ram,
        .machine.doorbell = (int)must(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make the doorbell"),
    };
    (built_in ? kvm_create : qemu_create)(vmm, config, &host);
    if (vmm->machine.emulated && config->vmm == CONFIG_VMM_AUTO && !config->is_container &&
        isatty(STDERR_FILENO))
        report("%s, so QEMU emulates the guest (see picket doctor)", host.kvm_problem);
    if (host.kvm_fd >= 0)
        close(host.kvm_fd);
}

void vmm_offer_hypercall(struct vmm *vmm, const struct config *config, int kvm_fd, int vm_fd)
{
    int error = vm_fd < 0 ? vm_fd : hostcall_attach(kvm_fd, vm_fd);

    if (!error)
        vmm->machine.transports |= HC_HYPERCALL;
    else if (config->transport == HC_HYPERCALL)
        fail("--transport hypercall is not available: cannot attach to the VM: %s",
             strerror(-error));
}
