/* Small dealings with the host that several of the OCI commands have. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Gives the position of a text in a list that ends at NULL, or -1. */
int list_find(const char *const *list, const char *text);

/* A short path to whatever a descriptor names. */
char *path_of_fd(int fd);

/* Writes to a file of /proc or a cgroup. Gives -1, and sets errno, on failure. */
int file_store(const char *path, const char *text);

/* Gives the first line of such a file, or "" if it has none or cannot be read. */
char *file_first_line(const char *path);

/* Puts a file in place, so that no reader sees only a part of it. */
void file_replace(const char *path, const char *text);

/* As mkdir -p. Gives -1, and sets errno, on failure. */
int make_directories(const char *path, mode_t mode);

/* These take paths of any length. Connecting gives -1, and sets errno, on failure. */
int socket_connect(const char *path);
int socket_listen(const char *directory, const char *name);

/* As RFC 3339 writes it. */
const char *time_now(void);

/* Whether we are root of the whole machine, and not just of a user namespace. */
bool is_machine_root(void);

/* Waits for the process behind a pidfd to end, for ever if the time is negative. */
bool process_wait_for_end(int pidfd, int milliseconds);

struct command {
    const char *program; /* Looked up in PATH if it has no slash. */
    char *const *arguments, *const *environment;
    const char *input;
    int timeout_ms; /* Negative: none. */
};

/* Runs a command to its end. Gives NULL if it succeeds, or else what went wrong. */
const char *command_run_to_end(const struct command *command);
