#include "host/confine/confine.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/confine/filters.h"
#include "host/confine/landlock.h"
#include "host/util.h"

/* Root needs these to use its shares as root. It loses CAP_FSETID, so writes clear setuid bits. */
#define FILE_CAPABILITIES (1U << CAP_CHOWN | 1U << CAP_DAC_OVERRIDE | 1U << CAP_FOWNER)
#define QEMU_NAMESPACES (CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWIPC)

static void drop_privileges(uint32_t keep)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

    must(syscall(SYS_capget, &header, sets), "read capabilities");
    keep &= sets[0].effective;
    memset(sets, 0, sizeof(sets));
    sets[0].effective = sets[0].permitted = keep;
    must(syscall(SYS_capset, &header, sets), "drop capabilities");
    must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "give up new privileges");
    /* A core file would be the guest's data, outside its shares. */
    must(setrlimit(RLIMIT_CORE, &(struct rlimit){0}), "turn off core files");
}

static void load_filter(enum filter_name name)
{
    const struct sock_fprog *filter = &filters[name];

    for (struct sock_filter *step = filter->filter; step < filter->filter + filter->len; step++) {
        if (step->k == FILTER_OWN_PID)
            step->k = (uint32_t)getpid();
    }
    must(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, filter), "load the seccomp filter");
}

static void on_refused_call(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    (void)context;
    fail("seccomp refused the broker system call %d", info->si_syscall);
}

void confine_broker(const struct config *config, const struct share *shares, size_t share_count)
{
    int ruleset = landlock_begin(config->host_net);

    drop_privileges(FILE_CAPABILITIES | (config->host_net ? 1U << CAP_NET_BIND_SERVICE : 0));
    for (const struct share *share = shares; share < shares + share_count; share++)
        landlock_allow(ruleset, share->fd, share->is_directory,
                       share->read_only ? LANDLOCK_READ : LANDLOCK_WRITE);
    landlock_enforce(ruleset);
    sigaction(SIGSYS, &(struct sigaction){.sa_sigaction = on_refused_call, .sa_flags = SA_SIGINFO},
              NULL);
    load_filter(config->host_net                                ? FILTER_BROKER_HOST_NET
                : config->publish_count || config->is_container ? FILTER_BROKER_PUBLISH
                                                                : FILTER_BROKER);
}

static void allow_qemu_files(const struct qemu_needs *needs)
{
    static const char *const system_paths[] = {"/usr", "/lib", "/lib64", "/etc/ld.so.cache"};
    static const char *const own_paths[] = {".", "../lib", "../share"};
    const char *program = needs->arguments[0];
    int directory_length = (int)(strrchr(program, '/') - program);
    int ruleset = landlock_begin(false);

    for (size_t i = 0; i < ARRAY_SIZE(system_paths); i++)
        landlock_allow_path(ruleset, system_paths[i], LANDLOCK_RUN);
    for (size_t i = 0; i < ARRAY_SIZE(own_paths); i++) {
        char *path = format_text("%.*s/%s", directory_length, program, own_paths[i]);

        landlock_allow_path(ruleset, path, LANDLOCK_RUN);
        free(path);
    }
    landlock_allow(ruleset, needs->kernel_fd, false, LANDLOCK_READ);
    if (needs->kvm)
        landlock_allow_path(ruleset, "/dev/kvm", LANDLOCK_DEVICE);
    landlock_enforce(ruleset);
}

static _Noreturn void become_qemu(const struct qemu_needs *needs)
{
    const int inherited[] = {needs->kernel_fd, needs->ram_fd, needs->socket};
    struct pollfd parent = {.fd = needs->socket};

    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        dup2(needs->log_fd, fd);
    for (size_t i = 0; i < ARRAY_SIZE(inherited); i++)
        fcntl(inherited[i], F_SETFD, 0);
    /* In a session of its own it has no terminal, and gets none of the terminal's signals. */
    setsid();
    drop_privileges(0);
    /* A parent that died before this took effect has closed its end of the socket. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(needs->parent_socket);
    if (poll(&parent, 1, 0) > 0)
        _exit(EXIT_FAILED);
    allow_qemu_files(needs);
    load_filter(FILTER_QEMU);
    execve(needs->arguments[0], needs->arguments, (char *[]){NULL});
    fail("cannot run %s: %s", needs->arguments[0], strerror(errno));
}

/* As fork, in a process with one thread. */
static struct confined_child fork_into(unsigned long namespaces)
{
    struct confined_child child;

    child.pid =
        (pid_t)syscall(SYS_clone, namespaces | CLONE_PIDFD | SIGCHLD, 0, &child.pidfd, 0, 0);
    return child;
}

struct confined_child confine_spawn_qemu(const struct qemu_needs *needs)
{
    struct confined_child child = fork_into(QEMU_NAMESPACES);

    if (child.pid < 0)
        child = fork_into(0);
    if (must(child.pid, "start QEMU") == 0)
        become_qemu(needs);
    return child;
}

bool confine_has_namespaces(void)
{
    struct confined_child child = fork_into(QEMU_NAMESPACES);

    if (child.pid < 0)
        return false;
    if (child.pid == 0)
        _exit(0);
    waitpid(child.pid, NULL, 0);
    close(child.pidfd);
    return true;
}
