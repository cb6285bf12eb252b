/* `picket doctor`: what this host offers, what will be used, and how to get the rest. */
#include <stdio.h>
#include <unistd.h>

#include "host/cli/commands.h"
#include "host/cli/hardening.h"
#include "host/confine/confine.h"
#include "host/util.h"
#include "host/vmm/image.h"
#include "host/vmm/probe.h"

static void print_offer(const char *name, bool present, const char *remedy)
{
    if (present)
        printf("  %s: yes\n", name);
    else
        printf("  %s: no (%s)\n", name, remedy);
}

static void print_offers(const struct host_features *host, const char *qemu)
{
    const char *patches = host->kvm_fd < 0 ? "needs hardware KVM and picket's host patches"
                                           : "needs picket's host patches: see docs/host-setup.md";

    puts("This host offers");
    print_offer("hardware KVM", host->kvm_fd >= 0,
                format_text("%s: see docs/host-setup.md", host->kvm_problem));
    print_offer("hypercall", host->hypercall, patches);
    print_offer("hardened RAM", host->hardened_ram, patches);
    print_offer("KVM_USER_EXIT", host->user_exit, patches);
    print_offer("QEMU", qemu, "on Debian, install qemu-system-x86");
    print_offer("Landlock", confine_landlock_version(), "needs Linux 5.19, with landlock in lsm=");
    print_offer("user namespaces", confine_has_namespaces(), "they would confine QEMU further");
}

static void print_choices(const struct host_features *host, const char *qemu)
{
    puts("picket run will use");
    if (host->kvm_fd >= 0)
        printf("  vmm: kvm\n  transports: %sexit, ring\n", host->hypercall ? "hypercall, " : "");
    else
        printf("  vmm: qemu (%s, emulating)\n  transports: ring\n", qemu);
    printf("  hardened: %s\n", host->hardened_ram ? "yes" : "no");
    printf("  kernel: %s\n", image_path());
}

int command_doctor(int count, char **words)
{
    if (count > 1)
        fail("doctor takes no arguments, but got '%s'", words[1]);
    struct host_features host = probe_host();
    const char *qemu = probe_qemu();

    print_offers(&host, qemu);
    fflush(stdout);
    if (host.kvm_fd < 0 && !qemu)
        fail("no guest can run here without hardware KVM or " QEMU_NAME);
    image_open();
    print_choices(&host, qemu);
    hardening_print();
    return 0;
}
