/*
 * What QEMU loses before it starts. Its needs change with each release, so this is a list of
 * what it never needs here, and it holds without Landlock and namespaces.
 */
#include <fcntl.h>
#include <sys/prctl.h>

#include "host/confine/filters.h"
#include "host/confine/rules/rules.h"

/* These are newer than Debian 12's headers. */
#define CALL_FCHMODAT2 452
#define CALL_SETXATTRAT 463
#define CALL_REMOVEXATTRAT 466

#define OTHER_PROCESS                     \
    {                                     \
        0, SCMP_CMP_NE, FILTER_OWN_PID, 0 \
    }

const struct rule qemu_denied_rules[] = {
    /* The network, and the host's Unix sockets. */
    ANY(socket),
    ANY(socketpair),
    ANY(connect),
    /* Other processes. */
    WHEN(kill, OTHER_PROCESS),
    WHEN(tgkill, OTHER_PROCESS),
    ANY(tkill),
    ANY(rt_sigqueueinfo),
    ANY(rt_tgsigqueueinfo),
    ANY(pidfd_open),
    ANY(ptrace),
    ANY(process_vm_readv),
    ANY(process_vm_writev),
    WHEN(fcntl, IS(1, F_SETOWN)),
    WHEN(fcntl, IS(1, F_SETOWN_EX)),
    /* Outliving picket. */
    WHEN(prctl, IS(0, PR_SET_PDEATHSIG)),
    /* Metadata, which Landlock does not cover. */
    ANY(chmod),
    ANY(fchmod),
    ANY(fchmodat),
    {.call = CALL_FCHMODAT2},
    ANY(chown),
    ANY(lchown),
    ANY(fchown),
    ANY(fchownat),
    ANY(setxattr),
    ANY(lsetxattr),
    ANY(fsetxattr),
    {.call = CALL_SETXATTRAT},
    ANY(removexattr),
    ANY(lremovexattr),
    ANY(fremovexattr),
    {.call = CALL_REMOVEXATTRAT},
    ANY(utime),
    ANY(utimes),
    ANY(futimesat),
    ANY(utimensat),
    /* Landlock covers this only from Linux 6.2. */
    ANY(truncate),
    /* Large parts of the host's kernel, some of which bypass this filter. */
    ANY(io_uring_setup),
    ANY(bpf),
    ANY(perf_event_open),
    ANY(userfaultfd),
    ANY(keyctl),
    ANY(add_key),
    ANY(request_key),
    RULES_END,
};
