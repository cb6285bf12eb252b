/*
 * `create`. It leaves behind the container's process, which waits for `start` and then becomes the
 * sandbox. To the engine that process is the program: it takes its signals and ends with its
 * status.
 */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "host/oci/cgroup.h"
#include "host/oci/commands.h"
#include "host/oci/console.h"
#include "host/oci/hooks.h"
#include "host/oci/mounts.h"
#include "host/oci/namespaces.h"
#include "host/oci/policy.h"
#include "host/oci/process.h"
#include "host/oci/resources.h"
#include "host/oci/system.h"
#include "host/sandbox/sandbox.h"
#include "host/util.h"

static struct container container;
static struct config config;
static struct config_process process;
static bool must_undo;

static void undo(void)
{
    if (!must_undo)
        return;
    container_kill(&container);
    container_remove(&container);
    if (container.pid)
        hooks_run(&container, "poststop");
}

static void apply_annotation(const char *key, struct field value, void *unused)
{
    static const char *const keys[] = {"picket.hardened", "picket.trace", "picket.stats", NULL};
    static const char *const answers[] = {"false", "true", NULL};
    bool *const settings[] = {&config.hardened, &config.trace, &config.stats};
    int index = list_find(keys, key), answer = list_find(answers, field_text(value));

    (void)unused;
    if (strstr(key, "picket.") != key)
        return;
    if (index < 0)
        field_fail(value, "is not one of picket's annotations");
    if (answer < 0)
        field_fail(value, "must be \"true\" or \"false\"");
    *settings[index] = answer;
}

static void read_bundle(const char *path)
{
    container.bundle = realpath(path, NULL);
    if (!container.bundle)
        fail("cannot find the bundle %s: %s", path, strerror(errno));
    struct field spec = field_load(format_text("%s/config.json", container.bundle));

    spec.file = "config.json";
    container.spec = spec;
    policy_check(spec);
    hooks_check(spec);
    config = config_defaults();
    config.is_container = true;
    config.process = &process;
    mounts_read(&config, spec, container.bundle);
    container.root = config.mounts[0].source;
    process = process_read(field_get(spec, "process"), field_get(spec, "process"), container.root);
    resources_size_machine(&config, &process.attributes, field_get(spec, "linux.resources"));
    field_visit(field_get(spec, "annotations"), apply_annotation, NULL);
}

/* The two processes take turns. One that fails says why itself, and the other just ends. */
static void await_turn(int peer)
{
    char token;

    if (read(peer, &token, 1) != 1)
        quit(EXIT_FAILED);
}

static void end_turn(int peer)
{
    send(peer, "", 1, MSG_NOSIGNAL);
}

static void take_turns(int peer)
{
    end_turn(peer);
    await_turn(peer);
}

static _Noreturn void become_container(int creator, int listener, int terminal)
{
    must_undo = false;
    container.pid = getpid();
    close(container.lock_fd);
    namespaces_enter(&config, container.spec);
    take_turns(creator);
    namespaces_settle(&config, container.spec);
    take_turns(creator);
    hooks_run(&container, "createContainer");
    mounts_supply_directory(&config, field_get(container.spec, "process.cwd"));
    console_detach(terminal);
    take_turns(creator);

    /* The first connection is that of `start`. The network may be set up as late as this. */
    close((int)must(accept(listener, NULL, NULL), "wait for start"));
    must(dup2(listener, CONTROL_FD), "keep the control socket");
    report_observer = NULL;
    config.cpus = MIN(config.cpus, usable_cpus());
    sandbox_run(&config);
}

static void set_up_process(const struct request *request, int child)
{
    struct field spec = container.spec;

    container.pidfd = (int)must(pidfd_open(container.pid, 0), "watch the container");
    container_save(&container);
    await_turn(child);
    namespaces_map_ids(spec, container.pid);
    process_adjust_oom_score(field_get(spec, "process"), container.pid);
    cgroup_enter(container.cgroup, field_get(spec, "linux.cgroupsPath"), container.pid,
                 request->systemd_cgroup);
    container_save(&container);
    resources_limit_cgroup(container.cgroup, field_get(spec, "linux.resources"));
    take_turns(child);
    hooks_run(&container, "prestart");
    hooks_run(&container, "createRuntime");
    take_turns(child);
    container.status = STATUS_CREATED;
    container_save(&container);
    if (request->pid_file)
        file_replace(request->pid_file, format_text("%d", container.pid));
    end_turn(child);
}

int oci_create(const struct request *request)
{
    int pair[2];

    container = container_reserve(request->root, request->operands[0]);
    must_undo = true;
    atexit(undo);
    read_bundle(request->bundle);
    int terminal = console_create(field_get(container.spec, "process"), request->console_socket);
    int listener = socket_listen(container.directory, CONTROL_NAME);

    must(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair), "create a socket");
    container.pid = (pid_t)must(fork(), "start the container's process");
    close(pair[container.pid != 0]);
    if (container.pid == 0)
        become_container(pair[1], listener, terminal);
    set_up_process(request, pair[0]);
    must_undo = false;
    return 0;
}
