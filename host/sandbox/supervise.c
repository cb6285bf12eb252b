#include "host/sandbox/supervise.h"

#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/broker/events.h"
#include "host/util.h"

#define TIMEOUT_REPEAT_NS (100 * NS_PER_MS)

static int signal_fd;
static uint64_t deadline_ns = UINT64_MAX;

/* The timer sends SIGCONT, so that a guest cannot outlast its limit by having us stop. */
static void start_timeout(uint64_t timeout_ns)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT};
    struct itimerspec times = {to_timespec(TIMEOUT_REPEAT_NS), to_timespec(timeout_ns)};
    timer_t timer;

    deadline_ns = now_ns() + timeout_ns;
    must(timer_create(CLOCK_MONOTONIC, &event, &timer), "create a timer");
    must(timer_settime(timer, 0, &times, NULL), "set a timer");
}

int supervise_take_signals(void)
{
    /* Our own faults and writes cause these. The last two stop a job that is in the background. */
    static const int own[] = {SIGSEGV, SIGBUS,  SIGILL,  SIGFPE,  SIGSYS,
                              SIGPIPE, SIGXFSZ, SIGCHLD, SIGTTIN, SIGTTOU};
    sigset_t forwarded;

    sigfillset(&forwarded);
    sigdelset(&forwarded, VMM_KICK_SIGNAL);
    for (size_t i = 0; i < ARRAY_SIZE(own); i++)
        sigdelset(&forwarded, own[i]);
    sigprocmask(SIG_SETMASK, &forwarded, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    return (int)must(signalfd(-1, &forwarded, SFD_CLOEXEC | SFD_NONBLOCK), "receive signals");
}

enum hc_event_type supervise_event_for(const struct signalfd_siginfo *info)
{
    /* A shell continues a whole job, as the terminal stopped it. */
    bool for_group = info->ssi_code == SI_KERNEL || info->ssi_signo == SIGCONT;

    return for_group ? HC_EVENT_TERMINAL_SIGNAL : HC_EVENT_SIGNAL;
}

void supervise_prepare(uint64_t timeout_ns)
{
    signal_fd = supervise_take_signals();
    if (timeout_ns)
        start_timeout(timeout_ns);
}

/* Gives whether SIGCONT was among them. */
static bool forward_signals(void)
{
    struct signalfd_siginfo info;
    bool continued = false;

    while (read(signal_fd, &info, sizeof(info)) > 0) {
        event_post(supervise_event_for(&info), 0, info.ssi_signo);
        continued |= info.ssi_signo == SIGCONT;
    }
    return continued;
}

/* Stops as the program did, so that the caller's shell sees it, and then continues the program. */
static void stop_too(const struct vmm *vmm, int signal)
{
    sigset_t only, before;

    if (signal != SIGTSTP && signal != SIGTTIN && signal != SIGTTOU)
        signal = SIGSTOP;
    broker_suspend_terminal();
    if (vmm->pause)
        vmm->pause(true);
    sigemptyset(&only);
    sigaddset(&only, signal);
    pthread_sigmask(SIG_UNBLOCK, &only, &before);
    /* The main thread has the ID of the process. */
    tgkill(getpid(), getpid(), signal);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (now_ns() >= deadline_ns)
        return;
    if (vmm->pause)
        vmm->pause(false);
    broker_resume_terminal();
    /* In an orphaned process group, Linux discards the stop. */
    if (!forward_signals())
        event_post(HC_EVENT_TERMINAL_SIGNAL, 0, SIGCONT);
}

enum ending supervise(const struct vmm *vmm, bool is_job)
{
    enum {
        STATUS,
        HALT,
        SIGNALS
    };
    struct pollfd waits[] = {
        [STATUS] = {.fd = broker_status_fd(), .events = POLLIN},
        [HALT] = {.fd = vmm->halt_fd, .events = POLLIN},
        [SIGNALS] = {.fd = signal_fd, .events = POLLIN},
    };

    while (now_ns() < deadline_ns) {
        eventfd_t reports;

        if (poll(waits, ARRAY_SIZE(waits), -1) < 0)
            continue;
        if (waits[STATUS].revents)
            eventfd_read(waits[STATUS].fd, &reports);
        int status = broker_status();

        if (!WIFSTOPPED(status))
            return ENDING_PROGRAM;
        if (waits[HALT].revents)
            return ENDING_HALT;
        if (waits[STATUS].revents && is_job)
            stop_too(vmm, WSTOPSIG(status));
        else if (now_ns() < deadline_ns)
            forward_signals();
    }
    return ENDING_TIMEOUT;
}
