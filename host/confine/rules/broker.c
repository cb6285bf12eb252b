/* Every system call that the broker can make once the guest runs, and why. */
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/kvm_hostcall.h>
#include <linux/kvm_user_exit.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "host/confine/filters.h"
#include "host/confine/rules/rules.h"

#define SET_ID (S_ISUID | S_ISGID)
#define NAMESPACES                                                                                \
    (CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | \
     CLONE_NEWNET)
#define FUTEX(operation) WHEN(futex, MASKED(1, (uint32_t)FUTEX_CMD_MASK, operation))
#define MAKE_NODE(type) WHEN(mknodat, MASKED(2, S_IFMT | SET_ID, type))
#define SOCKET(family, type) \
    WHEN(socket, IS(0, family), IS(1, (type) | SOCK_NONBLOCK | SOCK_CLOEXEC), IS(2, 0))
#define OPTIONS(level) WHEN(getsockopt, IS(1, level)), WHEN(setsockopt, IS(1, level))

const struct rule broker_rules[] = {
    /* Running vCPUs, interrupting them, and forcing them out on a patched and a stock host. */
    IOCTL(KVM_RUN),
    IOCTL(KVM_SIGNAL_MSI),
    IOCTL(KVM_USER_EXIT),
    WHEN(tgkill, IS(0, FILTER_OWN_PID)),
    ANY(getpid),
    /* The hypercall's table. */
    IOCTL(KVM_HOSTCALL_SET_FILE),
    IOCTL(KVM_HOSTCALL_CLEAR_FILE),
    /* Stopping and reaping QEMU, whose pidfd is the only one that we hold. */
    ANY(pidfd_send_signal),
    ANY(waitid),

    /* The guest's data, and our own eventfds, signalfd, inotify queue, stderr and QEMU's log. */
    ANY(preadv2),
    ANY(pwritev2),
    ANY(read),
    ANY(write),
    ANY(close),
    /* Data on sockets, an inherited one included, and QEMU's ivshmem messages. */
    ANY(recvmsg),
    WHEN(sendmsg, LACKS(2, MSG_FASTOPEN)),
    /* Readiness. */
    ANY(epoll_ctl),
    ANY(epoll_wait),
    ANY(poll),
    IOCTL(FIONREAD),
    IOCTL(TIOCOUTQ),
    /* The terminal's modes and size. Nothing here can put input into it. */
    IOCTL(TCGETS),
    IOCTL(TCSETS),
    IOCTL(TCFLSH),
    IOCTL(TIOCGWINSZ),
    /* Closing a standard stream while keeping its number taken. */
    ANY(dup3),

    /* Finding and examining a share's files. */
    ANY(openat2),
    WHEN(openat, LACKS(3, SET_ID)),
    ANY(statx),
    ANY(fstatfs),
    ANY(getdents64),
    ANY(readlinkat),
    ANY(getxattr),
    ANY(listxattr),
    ANY(inotify_add_watch),
    /* Changing names. No device can be made. */
    ANY(mkdirat),
    ANY(symlinkat),
    MAKE_NODE(S_IFREG),
    MAKE_NODE(S_IFIFO),
    MAKE_NODE(S_IFSOCK),
    ANY(linkat),
    ANY(renameat),
    ANY(renameat2),
    ANY(unlinkat),
    /* Changing metadata. */
    ANY(fchmodat),
    ANY(fchownat),
    ANY(utimensat),
    ANY(setxattr),
    ANY(removexattr),
    /* Open files. fallocate also hands guest RAM back. */
    ANY(lseek),
    ANY(ftruncate),
    ANY(fallocate),
    ANY(copy_file_range),
    ANY(fsync),
    ANY(fdatasync),
    ANY(syncfs),
    /* Locks. F_SETOWN, which could aim a signal at another process, is not among these. */
    ANY(flock),
    WHEN(fcntl, IS(1, F_OFD_SETLK)),
    WHEN(fcntl, IS(1, F_OFD_GETLK)),
    WHEN(fcntl, IS(1, F_DUPFD_CLOEXEC)),

    /* Threads, but no processes; their stacks and malloc, but no new code; their locks. */
    WHEN(clone, MASKED(0, CLONE_THREAD | NAMESPACES, CLONE_THREAD)),
    ANY(rseq),
    ANY(rt_sigaction),
    WHEN(mmap, LACKS(2, PROT_EXEC), MASKED(3, MAP_ANONYMOUS, MAP_ANONYMOUS)),
    WHEN(mprotect, LACKS(2, PROT_EXEC)),
    ANY(munmap),
    WHEN(madvise, IS(2, MADV_DONTNEED)),
    FUTEX(FUTEX_WAIT),
    FUTEX(FUTEX_WAKE),
    FUTEX(FUTEX_WAIT_BITSET),
    /* Time, where the vDSO cannot tell it, and the timer that refreshes the guest's clock. */
    ANY(clock_gettime),
    ANY(timerfd_settime),
    /* Signals, stopping and continuing, and the end. */
    ANY(rt_sigprocmask),
    ANY(rt_sigreturn),
    ANY(restart_syscall),
    ANY(exit_group),
    RULES_END,
};

const struct rule connection_rules[] = {
    /* Connections to published ports, and to a container's control socket. */
    ANY(accept4),
    ANY(getsockname),
    ANY(getpeername),
    ANY(shutdown),
    IOCTL(SIOCATMARK),
    /* The thread that serves a control connection ends with it. */
    ANY(exit),
    /* The broker has its own list of the options at each level. */
    OPTIONS(SOL_SOCKET),
    OPTIONS(IPPROTO_IP),
    OPTIONS(IPPROTO_IPV6),
    OPTIONS(IPPROTO_TCP),
    OPTIONS(IPPROTO_UDP),
    RULES_END,
};

const struct rule host_net_rules[] = {
    /* TCP and UDP alone: no Unix, netlink, packet or raw sockets. */
    SOCKET(AF_INET, SOCK_STREAM),
    SOCKET(AF_INET, SOCK_DGRAM),
    SOCKET(AF_INET6, SOCK_STREAM),
    SOCKET(AF_INET6, SOCK_DGRAM),
    ANY(bind),
    ANY(listen),
    ANY(connect),
    RULES_END,
};

const struct rule broker_declined_rules[] = {
    /* Its flags are in memory, where a filter cannot see them. libc then uses clone. */
    ANY(clone3),
    /* No lock is robust. */
    ANY(set_robust_list),
    /* malloc then uses mmap. */
    ANY(brk),
    ANY(mremap),
    ANY(sched_getaffinity),
    RULES_END,
};
