/* The commands that move a container from one status to the next. */
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "host/broker/control.h"
#include "host/oci/cgroup.h"
#include "host/oci/commands.h"
#include "host/oci/hooks.h"
#include "host/oci/system.h"
#include "host/util.h"

/* How long a guest gets to write back what its programs had mapped, once it is to be killed. */
#define KILL_PATIENCE_MS 2000

int oci_start(const struct request *request)
{
    struct container container = container_open(request->root, request->operands[0], true);

    container_expect(&container, STATUS_CREATED);
    close(container_connect(&container));
    container.status = STATUS_RUNNING;
    container_save(&container);
    container_unlock(&container);
    hooks_run(&container, "poststart");
    return 0;
}

static int parse_signal(const char *text)
{
    const char *name = text + (strncasecmp(text, "SIG", strlen("SIG")) == 0 ? strlen("SIG") : 0);
    char *end;
    long number = strtol(text, &end, 10);

    if (end > text && !*end && number >= 0 && number < NSIG)
        return (int)number;
    for (int signal = 1; signal < NSIG; signal++) {
        const char *known =
            signal < SIGRTMIN ? sigabbrev_np(signal) : format_text("RTMIN+%d", signal - SIGRTMIN);

        if (known && strcasecmp(name, known) == 0)
            return signal;
    }
    fail("'%s' is no signal", text);
}

static bool signal_guest(const struct container *container, enum control_kind kind, int signal)
{
    struct control_message message = {.kind = kind, .value = (uint32_t)signal};
    int socket = container_try_connect(container);

    return socket >= 0 && send_with_fds(socket, &message, sizeof(message), NULL, 0) > 0;
}

/* The guest is asked first, but it has no say. */
static void end(struct container *container)
{
    if (container->status == STATUS_RUNNING && signal_guest(container, CONTROL_SIGNAL_ALL, SIGKILL))
        process_wait_for_end(container->pidfd, KILL_PATIENCE_MS);
    container_kill(container);
}

int oci_kill(const struct request *request)
{
    struct container container = container_open(request->root, request->operands[0], false);
    int signal = parse_signal(request->operands[1] ?: "TERM");

    /* containerd sends this after every exit, in case any process is left. */
    if (container.status == STATUS_STOPPED && request->all)
        return 0;
    if (container.status == STATUS_STOPPED)
        container_expect(&container, STATUS_RUNNING);
    if (signal == SIGKILL)
        end(&container);
    else if (container.status < STATUS_RUNNING)
        must(pidfd_send_signal(container.pidfd, signal, NULL, 0), "signal the container");
    else if (!signal_guest(&container, request->all ? CONTROL_SIGNAL_ALL : CONTROL_SIGNAL, signal))
        fail("container not running: %s has just stopped", container.id);
    return 0;
}

static int set_paused(const struct request *request, bool paused)
{
    struct container container = container_open(request->root, request->operands[0], true);

    container_expect(&container, paused ? STATUS_RUNNING : STATUS_PAUSED);
    if (!cgroup_freeze(container.cgroup, paused))
        fail("container %s has no cgroup that can be frozen", container.id);
    container.status = paused ? STATUS_PAUSED : STATUS_RUNNING;
    container_save(&container);
    return 0;
}

int oci_pause(const struct request *request)
{
    return set_paused(request, true);
}

int oci_resume(const struct request *request)
{
    return set_paused(request, false);
}

int oci_delete(const struct request *request)
{
    struct container container;
    bool found = container_find(&container, request->root, request->operands[0], true);

    if (!found && !request->force)
        fail("container %s does not exist", container.id);
    if ((container.status == STATUS_RUNNING || container.status == STATUS_PAUSED) &&
        !request->force)
        fail("container %s is %s; stop it first, or use --force", container.id,
             container_status_name(&container));
    end(&container);
    /* A `create` that was killed may have left a directory with no record. */
    container_remove(&container);
    if (found)
        hooks_run(&container, "poststop");
    return 0;
}
