#include "host/vmm/probe.h"

#include <cpuid.h>
#include <fcntl.h>
#include <linux/kvm_hardened_ram.h>
#include <linux/kvm_hostcall.h>
#include <linux/kvm_user_exit.h>
#include <paths.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "host/util.h"
#include "host/vmm/x86.h"

static bool cpuid_has(unsigned leaf, unsigned ecx_bit)
{
    unsigned eax, ebx, ecx, edx;

    return __get_cpuid(leaf, &eax, &ebx, &ecx, &edx) && (ecx & ecx_bit);
}

struct host_features probe_host(void)
{
    /* Some clouds offer a /dev/kvm that is software, and cannot run an ordinary guest. */
    if (!cpuid_has(CPUID_FEATURES, CPUID_ECX_VMX) && !cpuid_has(CPUID_AMD_FEATURES, CPUID_ECX_SVM))
        return (struct host_features){-1, .kvm_problem = "this CPU has no hardware virtualization"};
    int fd = open("/dev/kvm", O_RDWR | O_CLOEXEC);

    if (fd < 0)
        return (struct host_features){
            -1, .kvm_problem = format_text("cannot open /dev/kvm: %s", strerror(errno))};
    return (struct host_features){
        .kvm_fd = fd,
        .hypercall = ioctl(fd, KVM_CHECK_EXTENSION, KVM_CAP_HOSTCALL) > 0,
        .hardened_ram = ioctl(fd, KVM_CHECK_EXTENSION, KVM_CAP_HARDENED_RAM) > 0 &&
                        !getenv("PICKET_UNHARDENED"),
        .user_exit = ioctl(fd, KVM_CHECK_EXTENSION, KVM_CAP_USER_EXIT) > 0,
    };
}

char *probe_qemu(void)
{
    const char *search_path = getenv("PATH");
    char *directories = format_text("%s", search_path ? search_path : _PATH_DEFPATH);
    char *found = NULL;

    for (char *rest = directories, *directory; !found && (directory = strsep(&rest, ":"));) {
        char *path = format_text("%s/" QEMU_NAME, directory);

        /* A relative entry could name a share in which an earlier guest left a program. */
        if (directory[0] == '/' && access(path, X_OK) == 0)
            found = realpath(path, NULL);
        free(path);
    }
    free(directories);
    return found;
}
