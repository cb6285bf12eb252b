/* signalfd: reads the pending signals of whoever reads it. */
#include "kernel/event/event.h"
#include "kernel/signal/signal.h"
#include "kernel/task/syscall.h"

#include <linux/signalfd.h>

#define RECORD_SIZE sizeof(struct signalfd_siginfo)

static void describe_fault(struct signalfd_siginfo *record, const siginfo_t *info)
{
    record->ssi_addr = (u64)info->si_addr;
}

static void describe_readiness(struct signalfd_siginfo *record, const siginfo_t *info)
{
    record->ssi_band = info->si_band;
    record->ssi_fd = info->si_fd;
}

static void describe_sender(struct signalfd_siginfo *record, const siginfo_t *info)
{
    record->ssi_pid = info->si_pid;
    record->ssi_uid = info->si_uid;
}

/* For codes that mean something only beside the signal's number. */
static void describe_cause(struct signalfd_siginfo *record, const siginfo_t *info)
{
    switch (info->si_signo) {
    case SIGILL:
    case SIGFPE:
    case SIGSEGV:
    case SIGBUS:
    case SIGTRAP:
        describe_fault(record, info);
        break;
    case SIGCHLD:
        describe_sender(record, info);
        record->ssi_status = info->si_status;
        record->ssi_utime = info->si_utime;
        record->ssi_stime = info->si_stime;
        break;
    default:
        describe_readiness(record, info);
    }
}

static struct signalfd_siginfo describe(const siginfo_t *info)
{
    struct signalfd_siginfo record = {
        .ssi_signo = info->si_signo, .ssi_errno = info->si_errno, .ssi_code = info->si_code};

    if (info->si_code > SI_USER && info->si_code < SI_KERNEL) {
        describe_cause(&record, info);
    } else if (info->si_code == SI_SIGIO) {
        describe_readiness(&record, info);
    } else if (info->si_code == SI_TIMER) {
        record.ssi_tid = info->si_tid;
        record.ssi_overrun = info->si_overrun;
    } else {
        describe_sender(&record, info);
    }
    if (info->si_code < SI_USER && info->si_code != SI_SIGIO) {
        record.ssi_int = info->si_int;
        record.ssi_ptr = (u64)info->si_ptr;
    }
    return record;
}

/* A signal cannot be put back, and a copy can fail just for want of memory. */
static bool record_fits(struct iter to)
{
    return iter_zero(&to, RECORD_SIZE) == RECORD_SIZE;
}

static long signalfd_read(struct file *file, struct iter *to, u64 *position)
{
    const u64 *set = file->data;
    long done = 0;
    siginfo_t info;

    if (to->remaining < RECORD_SIZE)
        return -EINVAL;
    while (!(signals_pending(current) & *set)) {
        int error = file_wait(file, &current->process->signals.arrivals, 0);

        if (error)
            return error;
    }
    while ((signals_pending(current) & *set) && record_fits(*to)) {
        signal_take(*set, &info);
        struct signalfd_siginfo record = describe(&info);

        done += iter_copy_out(to, &record, RECORD_SIZE);
    }
    return done ? done : -EFAULT;
}

/* A process that ends takes its waiters off this queue, so it need not outlive the file. */
static u32 signalfd_poll(struct file *file, struct poller *poller)
{
    const u64 *set = file->data;

    poller_add(poller, &current->process->signals.arrivals);
    return signals_pending(current) & *set ? POLLIN : 0;
}

static void signalfd_release(struct file *file)
{
    kfree(file->data);
}

static const struct file_ops signalfd_ops = {
    .read = signalfd_read,
    .seek = file_seek_nowhere,
    .poll = signalfd_poll,
    .release = signalfd_release,
};

static int signalfd_change(int fd, u64 set)
{
    struct file *file = event_file_get(fd, &signalfd_ops);

    if (pointer_error(file))
        return (int)pointer_error(file);
    *(u64 *)file->data = set;
    waitqueue_wake(&current->process->signals.arrivals, 0);
    file_put(file);
    return fd;
}

SYSCALL(signalfd4, int, fd, const u64 *, user_set, size_t, size, int, flags)
{
    u64 set;

    if (size != sizeof(set))
        return -EINVAL;
    if (get_user(&set, user_set))
        return -EFAULT;
    if (flags & ~(SFD_CLOEXEC | SFD_NONBLOCK))
        return -EINVAL;
    set &= ~UNBLOCKABLE_SIGNALS;
    if (fd != -1)
        return signalfd_change(fd, set);
    u64 *kept = kmalloc(sizeof(*kept));

    if (!kept)
        return -ENOMEM;
    *kept = set;
    return event_file_install("[signalfd]", &signalfd_ops, kept, flags);
}

SYSCALL(signalfd, int, fd, const u64 *, user_set, size_t, size)
{
    return sys_signalfd4(fd, user_set, size, 0);
}
