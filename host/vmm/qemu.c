/* Unmodified QEMU as the VMM. We own guest RAM, and play the server of its ivshmem device. */
#include <fcntl.h>
#include <linux/sockios.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/broker/ram.h"
#include "host/confine/confine.h"
#include "host/util.h"
#include "host/vmm/image.h"
#include "host/vmm/vmm.h"

#define IVSHMEM_VERSION 0
#define IVSHMEM_GUEST_PEER 1
#define IVSHMEM_MEMORY (-1)
#define IVSHMEM_MEMORY_SIZE 4096 /* The device must have some. Nothing uses it. */
#define MAX_WORDS 48
#define MAX_VM_FD 128 /* QEMU makes its VM long before it has this many descriptors. */
#define MAX_COMPLAINT 1024

static struct {
    struct confined_child process;
    int socket, log_fd, memory_fd, doorbell;
    uint32_t cpu_count;
    int interrupt_fds[HC_MAX_CPUS];
} qemu;

static void interrupt(uint32_t cpu)
{
    eventfd_write(qemu.interrupt_fds[cpu], 1);
}

/* A failure means that QEMU has gone, which its pidfd tells with the reason. */
static void send_message(int64_t value, int fd)
{
    send_with_fds(qemu.socket, &value, sizeof(value), &fd, fd >= 0);
}

/*
 * QEMU waits for the memory before it runs the guest. The doorbell goes ahead of it, against the
 * usual order, because what comes after is only read once the guest could already be ringing.
 */
static void start(void)
{
    send_message(IVSHMEM_GUEST_PEER, -1);
    send_message(HC_BROKER_PEER, qemu.doorbell);
    send_message(IVSHMEM_MEMORY, qemu.memory_fd);
    for (uint32_t i = 0; i < qemu.cpu_count; i++)
        send_message(IVSHMEM_GUEST_PEER, qemu.interrupt_fds[i]);
}

static void pause_qemu(bool paused)
{
    pidfd_send_signal(qemu.process.pidfd, paused ? SIGSTOP : SIGCONT, NULL, 0);
}

static const char *last_complaint(void)
{
    static char text[MAX_COMPLAINT];

    lseek(qemu.log_fd, MAX(lseek(qemu.log_fd, 0, SEEK_END) - (off_t)sizeof(text) + 1, 0), SEEK_SET);
    ssize_t length = read(qemu.log_fd, text, sizeof(text) - 1);

    if (length <= 0)
        return "it gave no reason";
    if (text[length - 1] == '\n')
        text[length - 1] = '\0';
    const char *line = strrchr(text, '\n');

    return line ? line + 1 : text;
}

static const char *stop(void)
{
    siginfo_t end = {0};

    pidfd_send_signal(qemu.process.pidfd, SIGKILL, NULL, 0);
    waitid(P_PIDFD, (id_t)qemu.process.pidfd, &end, WEXITED);
    if (end.si_code != CLD_EXITED)
        return format_text("QEMU was killed by SIG%s", sigabbrev_np(end.si_status));
    return end.si_status ? format_text("QEMU failed: %s", last_complaint()) : NULL;
}

static char *command_line(const struct config *config, bool accelerated, int socket)
{
    /* With one possible CPU, the emulator drops the fences that the ring depends on. */
    return format_text(
        "-nodefaults -no-user-config -display none -no-reboot -bios qboot.rom "
        "-M microvm,pcie=on,pic=off,pit=off,rtc=off,isa-serial=off,ioapic2=off,"
        "auto-kernel-cmdline=off,x-option-roms=off,memory-backend=ram "
        "%s -smp %u,maxcpus=%u -m %lluM "
        "-object memory-backend-file,id=ram,size=%lluM,mem-path=/proc/self/fd/%d,share=on,align=2M "
        "-chardev socket,id=broker,fd=%d -device ivshmem-doorbell,chardev=broker,vectors=%u "
        "-kernel /proc/self/fd/%d -append " HC_COMMAND_LINE " "
        "-sandbox on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny",
        accelerated ? "-accel kvm -cpu host,-vmx,-svm" : "-accel tcg -cpu max", config->cpus,
        MAX(config->cpus, 2), config->memory / MIB, config->memory / MIB, ram.fd, socket,
        config->cpus, image_fd());
}

static void spawn(const struct config *config, bool accelerated)
{
    char *words[MAX_WORDS] = {probe_qemu()};
    int sockets[2];

    if (!words[0])
        fail("cannot find " QEMU_NAME " in PATH (on Debian, install qemu-system-x86)");
    must(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets), "create a socket for QEMU");
    qemu.socket = sockets[0];
    qemu.log_fd = (int)must(memfd_create("qemu-log", MFD_CLOEXEC), "create QEMU's log");
    char *line = command_line(config, accelerated, sockets[1]);
    char *rest = line;

    for (size_t i = 1; rest && i < MAX_WORDS - 1; i++)
        words[i] = strsep(&rest, " ");
    qemu.process = confine_spawn_qemu(&(struct qemu_needs){
        .arguments = words,
        .kvm = accelerated,
        .log_fd = qemu.log_fd,
        .kernel_fd = image_fd(),
        .ram_fd = ram.fd,
        .socket = sockets[1],
        .parent_socket = sockets[0],
    });
    close(sockets[1]);
    free(line);
    free(words[0]);
}

/* Gives a descriptor for QEMU's VM, or a negative errno. */
static int borrow_vm(void)
{
    struct pollfd ended = {.fd = qemu.process.pidfd, .events = POLLIN};
    int unread;

    /* The VM exists by the time a device reads its first message. */
    while (ioctl(qemu.socket, SIOCOUTQ, &unread) == 0 && unread) {
        if (poll(&ended, 1, 1) > 0)
            fail("%s", stop() ?: "QEMU ended early");
    }
    for (int fd = 0; fd < MAX_VM_FD; fd++) {
        char path[sizeof("/proc/-2147483648/fd/-2147483648")];
        char target[sizeof("anon_inode:kvm-vm.")] = "";

        snprintf(path, sizeof(path), "/proc/%d/fd/%d", qemu.process.pid, fd);
        if (readlink(path, target, sizeof(target) - 1) > 0 &&
            strcmp(target, "anon_inode:kvm-vm") == 0)
            return (int)or_errno(pidfd_getfd(qemu.process.pidfd, fd, 0));
    }
    return -ENOENT;
}

void qemu_create(struct vmm *vmm, const struct config *config, const struct host_features *host)
{
    spawn(config, host->kvm_fd >= 0);
    send_message(IVSHMEM_VERSION, -1);
    qemu.doorbell = vmm->machine.doorbell;
    qemu.memory_fd = (int)must(memfd_create("ivshmem", MFD_CLOEXEC), "create ivshmem's memory");
    must(ftruncate(qemu.memory_fd, IVSHMEM_MEMORY_SIZE), "size ivshmem's memory");
    qemu.cpu_count = config->cpus;
    for (uint32_t i = 0; i < config->cpus; i++)
        qemu.interrupt_fds[i] = (int)must(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make a vector");

    vmm->name = "qemu";
    vmm->halt_fd = qemu.process.pidfd;
    vmm->start = start;
    vmm->pause = pause_qemu;
    vmm->stop = stop;
    vmm->machine.vmm = HC_VMM_QEMU;
    vmm->machine.transports = HC_RING;
    vmm->machine.emulated = host->kvm_fd < 0;
    vmm->machine.interrupt = interrupt;
    if (vmm_wants_hypercall(config, host)) {
        int vm_fd = borrow_vm();

        vmm_offer_hypercall(vmm, config, host->kvm_fd, vm_fd);
        close(vm_fd);
    }
}
