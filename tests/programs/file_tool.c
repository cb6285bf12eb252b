/* What the tests of shares need done to a file, in the guest or on the host, that no tool does. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static long must(long result, const char *what)
{
    if (result == -1)
        err(EXIT_FAILURE, "%s", what);
    return result;
}

/* Says that it has got this far, and waits for a line or the end of its input. */
static void hold(void)
{
    puts("held");
    fflush(stdout);
    while (getchar() > '\n')
        ;
}

static void lock(const char *path, const char *kind)
{
    int fd = (int)must(open(path, O_RDWR), path);
    struct flock range = {.l_type = strcmp(kind, "read") == 0 ? F_RDLCK : F_WRLCK, .l_len = 1};

    if (strcmp(kind, "flock") == 0)
        must(flock(fd, LOCK_EX | LOCK_NB), "flock");
    else
        must(fcntl(fd, strcmp(kind, "wait") == 0 ? F_SETLKW : F_SETLK, &range), "fcntl");
    hold();
}

static void map(const char *path, const char *text)
{
    size_t length = strlen(text);
    void *bytes =
        mmap(NULL, length, PROT_WRITE, MAP_SHARED, (int)must(open(path, O_RDWR), path), 0);

    must((long)bytes, "mmap");
    memcpy(bytes, text, 1);
    must(msync(bytes, length, MS_SYNC), "msync");
    memcpy(bytes, text, length);
    hold();
}

static void reread(const char *path, const char *rounds)
{
    for (long left = strtol(rounds, NULL, 10); left; left--) {
        struct stat status;
        char byte;
        int fd = (int)must(open(path, O_RDONLY), path);

        must(stat(path, &status), "stat");
        must(read(fd, &byte, 1), "read");
        must(close(fd), "close");
    }
}

static void use_socket(const char *path, const char *role)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int fd = (int)must(socket(AF_UNIX, SOCK_STREAM, 0), "socket");

    snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
    if (strcmp(role, "connect") == 0) {
        must(connect(fd, (void *)&address, sizeof(address)), "connect");
        return;
    }
    must(bind(fd, (void *)&address, sizeof(address)), "bind");
    must(listen(fd, 1), "listen");
    hold();
}

/* Makes a directory of its own, and prints the first two names that appear. */
static void watch(const char *path, const char *own)
{
    int fd = (int)must(inotify_init(), "inotify_init");
    union {
        struct inotify_event event;
        char bytes[2 * sizeof(struct inotify_event)];
    } next;

    must(inotify_add_watch(fd, path, IN_CREATE), path);
    must(mkdir(own, ACCESSPERMS), own);
    for (int i = 0; i < 2; i++) {
        must(read(fd, &next, sizeof(next)), "read");
        puts(next.event.name);
        fflush(stdout);
    }
}

static void create(const char *path, const char *mode)
{
    must(creat(path, (mode_t)strtol(mode, NULL, 8)), path);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(const char *path, const char *argument);
    } commands[] = {
        {"lock", lock},         {"map", map},       {"reread", reread},
        {"socket", use_socket}, {"create", create}, {"watch", watch},
    };

    for (size_t i = 0; count == 4 && i < sizeof(commands) / sizeof(*commands); i++) {
        if (strcmp(arguments[1], commands[i].name) == 0) {
            commands[i].run(arguments[2], arguments[3]);
            return EXIT_SUCCESS;
        }
    }
    errx(EXIT_FAILURE, "usage: file_tool COMMAND PATH ARGUMENT");
}
