/* The small things that shell tests need and a shell cannot do: probe ACTION [ARG]... */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <sched.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

static long must(long result)
{
    if (result < 0)
        err(1, NULL);
    return result;
}

static void copy(int from, int to)
{
    char buffer[4096];

    for (ssize_t count; (count = must(read(from, buffer, sizeof(buffer))));)
        must(write(to, buffer, count));
}

/* Binds or connects to a port on the loopback, or to a path. */
static int open_socket(const char *name, typeof(connect) *attach)
{
    struct sockaddr_in port = {
        AF_INET, htons(strtol(name, NULL, 10)), {htonl(INADDR_LOOPBACK)}, {0}};
    struct sockaddr_un path = {.sun_family = AF_UNIX};
    int fd = must(socket(isdigit(*name) ? AF_INET : AF_UNIX, SOCK_STREAM, 0));

    snprintf(path.sun_path, sizeof(path.sun_path), "%s", name);
    must(isdigit(*name) ? attach(fd, &port, sizeof(port)) : attach(fd, &path, sizeof(path)));
    return fd;
}

/* ADDRESS TEXT: gives each client the text. */
static void serve(char **words)
{
    int listener = open_socket(words[0], bind);

    must(listen(listener, 1));
    dprintf(STDOUT_FILENO, "listening\n");
    for (;;) {
        int client = must(accept(listener, NULL, NULL));

        dprintf(client, "%s\n", words[1]);
        close(client);
    }
}

static void fetch(char **words)
{
    copy(open_socket(words[0], connect), STDOUT_FILENO);
}

/* COMMAND...: runs it with one socket for stdin and stdout, and relays both. */
static void over_socket(char **words)
{
    int ends[2];

    must(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
    if (must(fork()) == 0) {
        dup2(ends[1], STDIN_FILENO);
        dup2(ends[1], STDOUT_FILENO);
        must(execvp(words[0], words));
    }
    close(ends[1]);
    if (must(fork()) == 0) {
        copy(STDIN_FILENO, ends[0]);
        shutdown(ends[0], SHUT_WR);
    } else {
        copy(ends[0], STDOUT_FILENO);
    }
}

/* COMMAND...: runs it as if the host had neither Landlock nor user namespaces. */
static void older_host(char **words)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_landlock_create_ruleset, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_clone, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
        BPF_JUMP(BPF_JMP | BPF_JSET, CLONE_NEWUSER, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };

    must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    must(
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ARRAY_SIZE(steps), steps}));
    must(execvp(words[0], words));
}

/* Exchanges two names until it is killed or they are gone. */
static void swap(char **words)
{
    for (;;)
        must(renameat2(AT_FDCWD, words[0], AT_FDCWD, words[1], RENAME_EXCHANGE));
}

static void link_follow(char **words)
{
    must(linkat(AT_FDCWD, words[0], AT_FDCWD, words[1], AT_SYMLINK_FOLLOW));
}

static void create_set_id(char **words)
{
    must(open(words[0], O_CREAT | O_WRONLY, S_ISUID | S_ISGID | ACCESSPERMS));
}

/* Tries to put an empty line into the input of the terminal on stdin. */
static void inject(char **words)
{
    (void)words;
    printf("tried: %s\n", ioctl(STDIN_FILENO, TIOCSTI, "\n") < 0 ? "refused" : "accepted");
}

static void pending(char **words)
{
    int bytes;

    (void)words;
    must(ioctl(STDIN_FILENO, FIONREAD, &bytes));
    printf("%d\n", bytes);
}

/* GROUP: prints what the kernel gives for F_GETOWN, once a child has that ID and owns a pipe. */
static void owner_group(char **words)
{
    int wanted = (int)strtol(words[0], NULL, 10), ends[2];

    must(pipe(ends));
    while (getpid() < wanted) {
        pid_t child = must(fork());

        if (child)
            wait(NULL);
        if (child ? child >= wanted : getpid() < wanted)
            return;
    }
    must(setpgid(0, 0));
    must(fcntl(ends[0], F_SETOWN, -wanted));
    printf("%d\n", syscall(SYS_fcntl, ends[0], F_GETOWN) < 0 ? -errno : 0);
}

static void system_call(char **words)
{
    must(syscall(strtol(words[0], NULL, 10)));
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(char **words);
        int word_count;
    } actions[] = {
        {"serve", serve, 2},
        {"fetch", fetch, 1},
        {"over-socket", over_socket, 1},
        {"older-host", older_host, 1},
        {"swap", swap, 2},
        {"link-follow", link_follow, 2},
        {"create-set-id", create_set_id, 1},
        {"inject", inject, 0},
        {"pending", pending, 0},
        {"owner-group", owner_group, 1},
        {"system-call", system_call, 1},
    };

    for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
        if (count >= 2 + actions[i].word_count && strcmp(words[1], actions[i].name) == 0) {
            actions[i].run(words + 2);
            return 0;
        }
    }
    errx(2, "unknown action, or too few arguments");
}
