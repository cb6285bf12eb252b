#include "host/oci/system.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "host/util.h"

int list_find(const char *const *list, const char *text)
{
    for (int i = 0; list[i]; i++) {
        if (strcmp(list[i], text) == 0)
            return i;
    }
    return -1;
}

char *path_of_fd(int fd)
{
    return format_text("/proc/self/fd/%d", fd);
}

static int write_and_close(int fd, const char *text)
{
    int result = fd < 0 || write(fd, text, strlen(text)) != (ssize_t)strlen(text) ? -1 : 0;

    if (fd >= 0 && close(fd) < 0)
        return -1;
    return result;
}

int file_store(const char *path, const char *text)
{
    return write_and_close(open(path, O_WRONLY | O_CLOEXEC), text);
}

char *file_first_line(const char *path)
{
    FILE *file = fopen(path, "re");
    char *line = NULL;
    size_t size = 0;
    ssize_t length = file ? getline(&line, &size, file) : 0;
    char *text = format_text("%.*s", length > 0 ? (int)strcspn(line, "\n") : 0, line ?: "");

    free(line);
    if (file)
        fclose(file);
    return text;
}

void file_replace(const char *path, const char *text)
{
    char *draft = format_text("%s.%d", path, getpid());
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);

    if (write_and_close(fd, text) < 0 || rename(draft, path) < 0) {
        const char *problem = strerror(errno);

        if (fd >= 0)
            unlink(draft);
        fail("cannot write %s: %s", path, problem);
    }
    free(draft);
}

int make_directories(const char *path, mode_t mode)
{
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        if (mkdir(format_text("%.*s", (int)(end - path), path), mode) < 0 && errno != EEXIST)
            return -1;
    }
    return 0;
}

static int socket_create(void)
{
    return (int)must(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "create a socket");
}

int socket_connect(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int place = open(path, O_PATH | O_CLOEXEC);

    if (place < 0)
        return -1;
    int fd = socket_create();

    snprintf(address.sun_path, sizeof(address.sun_path), "%s", path_of_fd(place));
    if (connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0) {
        close(fd);
        fd = -1;
    }
    close(place);
    return fd;
}

int socket_listen(const char *directory, const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int place = open(directory, O_PATH | O_CLOEXEC), fd = socket_create();

    snprintf(address.sun_path, sizeof(address.sun_path), "%s/%s", path_of_fd(place), name);
    if (bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 || listen(fd, SOMAXCONN) < 0)
        fail("cannot listen on %s/%s: %s", directory, name, strerror(errno));
    close(place);
    return fd;
}

const char *time_now(void)
{
    char text[sizeof("-2147483648-01-01T00:00:00Z")];
    struct tm parts;

    strftime(text, sizeof(text), "%FT%TZ", gmtime_r(&(time_t){time(NULL)}, &parts));
    return format_text("%s", text);
}

bool is_machine_root(void)
{
    return geteuid() == 0 && strstr(file_first_line("/proc/self/uid_map"), " 4294967295");
}

bool process_wait_for_end(int pidfd, int milliseconds)
{
    return poll(&(struct pollfd){.fd = pidfd, .events = POLLIN}, 1, milliseconds) > 0;
}

static int spawn(pid_t *pid, const struct command *command, int input_fd, int output_fd)
{
    posix_spawn_file_actions_t actions;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input_fd, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output_fd, STDERR_FILENO);
    int error = posix_spawnp(pid, command->program, &actions, NULL, command->arguments,
                             command->environment);

    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static const char *await(pid_t pid, int timeout_ms, int output_fd)
{
    int pidfd = (int)must(pidfd_open(pid, 0), "watch a command"), status;
    bool in_time = process_wait_for_end(pidfd, timeout_ms);

    if (!in_time)
        pidfd_send_signal(pidfd, SIGKILL, NULL, 0);
    close(pidfd);
    must(waitpid(pid, &status, 0), "wait for a command");
    if (!in_time)
        return "it timed out";
    return status ? format_text("status %d: %s", exit_status_from(status),
                                file_first_line(path_of_fd(output_fd)))
                  : NULL;
}

const char *command_run_to_end(const struct command *command)
{
    int input_fd = (int)must(memfd_create("input", MFD_CLOEXEC), "hold a command's input");
    int output_fd = (int)must(memfd_create("output", MFD_CLOEXEC), "hold a command's output");
    pid_t pid;

    must(pwrite(input_fd, command->input, strlen(command->input), 0), "hold a command's input");
    int error = spawn(&pid, command, input_fd, output_fd);
    const char *problem = error ? strerror(error) : await(pid, command->timeout_ms, output_fd);

    close(input_fd);
    close(output_fd);
    return problem;
}
