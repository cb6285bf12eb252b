/*
 * `exec`, and `ps`, which the guest answers as it would run a program. A process stays on the host
 * to stand for the program: it passes on signals, and ends with the program's status.
 */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/broker/control.h"
#include "host/oci/commands.h"
#include "host/oci/console.h"
#include "host/oci/container.h"
#include "host/oci/process.h"
#include "host/oci/system.h"
#include "host/sandbox/supervise.h"
#include "host/util.h"

static void send_launch(int socket, const struct config_process *process)
{
    struct launch launch = launch_compose(process);
    struct control_message message = {CONTROL_LAUNCH, (uint32_t)launch.size, launch.streams};

    must(send_with_fds(socket, &message, sizeof(message), launch.streams.fds, launch.streams.count),
         "reach the container");
    must(send_with_fds(socket, launch.record, launch.size, NULL, 0), "reach the container");
    free(launch.record);
    /* The program alone decides when its peers see the end of a stream. */
    for (uint32_t i = 0; i < launch.streams.count; i++)
        close(launch.streams.fds[i]);
    if (!isatty(STDIN_FILENO))
        close(STDIN_FILENO);
    close(STDOUT_FILENO);
}

static void forward_signals(int signal_fd, int socket)
{
    struct signalfd_siginfo info;

    while (read(signal_fd, &info, sizeof(info)) > 0) {
        bool for_group = supervise_event_for(&info) == HC_EVENT_TERMINAL_SIGNAL;
        struct control_message message = {
            .kind = for_group ? CONTROL_TERMINAL_SIGNAL : CONTROL_SIGNAL, .value = info.ssi_signo};

        send_with_fds(socket, &message, sizeof(message), NULL, 0);
    }
}

static int stand_in(int socket, int signal_fd, const struct config_process *process)
{
    struct pollfd waits[] = {{socket, POLLIN, 0}, {signal_fd, POLLIN, 0}};
    int status;

    send_launch(socket, process);
    while (poll(waits, ARRAY_SIZE(waits), -1) < 0 || !waits[0].revents)
        forward_signals(signal_fd, socket);
    /* With no status, the program has gone with its container. */
    if (recv(socket, &status, sizeof(status), MSG_WAITALL) != sizeof(status))
        status = SIGKILL;
    return exit_status_from(status);
}

/* Takes UID[:GID]. */
static struct json_object *parse_user(const char *text, struct field before)
{
    static const char *const keys[] = {"uid", "gid"};
    struct json_object *user =
        before.value ? json_object_get(before.value) : json_object_new_object();
    char *rest = format_text("%s", text);

    for (size_t i = 0; rest; i++) {
        const char *number = strsep(&rest, ":");

        if (i == ARRAY_SIZE(keys) || !*number || number[strspn(number, "0123456789")])
            fail("--user takes UID[:GID], not '%s'", text);
        json_object_object_add(user, keys[i], json_object_new_uint64(strtoull(number, NULL, 10)));
    }
    return user;
}

/* The container's own process, changed as the command line says. */
static struct field process_from_words(const struct request *request, struct field model)
{
    struct json_object *environment = json_object_new_array();
    char **words = request->operands + 1;
    struct field process = {NULL, "exec", "process"};

    words += *words && strcmp(*words, "--") == 0;
    if (!*words)
        fail("exec needs a program, or --process");
    json_object_deep_copy(model.value, &process.value, NULL);
    FOR_EACH_ELEMENT(setting, field_get(model, "env"))
        json_object_array_add(environment, json_object_get(setting.value));
    FOR_EACH_ELEMENT(setting, ((struct field){request->environment, "exec", "--env"}))
        json_object_array_add(environment, json_object_get(setting.value));
    json_object_object_add(process.value, "args", list_append(NULL, (const char *const *)words));
    json_object_object_add(process.value, "env", environment);
    json_object_object_add(process.value, "terminal", json_object_new_boolean(request->terminal));
    if (request->directory)
        object_add_text(process.value, "cwd", request->directory);
    if (request->user)
        json_object_object_add(process.value, "user",
                               parse_user(request->user, field_get(process, "user")));
    return process;
}

static struct field process_from_file(const struct request *request)
{
    if (request->operands[1] || request->directory || request->user ||
        json_object_array_length(request->environment))
        fail("--process gives the whole process, so it takes no program, --cwd, --env or --user");
    return field_load(request->process_file);
}

static void write_pid_file(const struct request *request, pid_t pid)
{
    if (request->pid_file)
        file_replace(request->pid_file, format_text("%d", pid));
}

/* Returns in a child, and only once the command can no longer fail. */
static void detach(const struct request *request)
{
    int gate[2];
    char token;

    must(pipe2(gate, O_CLOEXEC), "create a pipe");
    pid_t child = (pid_t)must(fork(), "start a process");

    if (child) {
        write_pid_file(request, child);
        must(write(gate[1], "", 1), "start a process");
        quit(0);
    }
    close(gate[1]);
    if (read(gate[0], &token, 1) != 1)
        quit(EXIT_FAILED);
    close(gate[0]);
}

int oci_exec(const struct request *request)
{
    struct container container = container_open(request->root, request->operands[0], false);
    struct field model = field_get(container.spec, "process");
    struct field field =
        request->process_file ? process_from_file(request) : process_from_words(request, model);
    struct config_process process = process_read(field, model, container.root);

    container_expect(&container, STATUS_RUNNING);
    if (request->console_socket && !request->detach)
        fail("--console-socket needs --detach");
    /* In the foreground the program has the caller's terminal, as under `picket run`. */
    int terminal = request->detach ? console_create(field, request->console_socket) : -1;
    int socket = container_connect(&container), signal_fd = supervise_take_signals();

    if (request->detach) {
        detach(request);
        console_detach(terminal);
    } else {
        write_pid_file(request, getpid());
    }
    return stand_in(socket, signal_fd, &process);
}

int oci_ps(const struct request *request)
{
    struct container container = container_open(request->root, request->operands[0], false);
    char *const nothing[] = {NULL};
    const struct config_process listing = {"", nothing, nothing, "/",
                                           .attributes.flags = HC_LAUNCH_SESSION | HC_LAUNCH_LIST};

    /* Engines take these for IDs on the host, where the container is one process. */
    if (request->json) {
        printf(container.status == STATUS_STOPPED ? "[]\n" : "[%d]\n", container.pid);
        return 0;
    }
    container_expect(&container, STATUS_RUNNING);
    return stand_in(container_connect(&container), -1, &listing);
}
