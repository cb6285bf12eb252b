/* The host files that the guest can name, and what it may do to each. Safe on any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A host directory or single file that the guest may see. It lasts as long as the sandbox. */
struct share {
    int fd; /* O_PATH, and never closed. */
    bool read_only;
    bool is_directory;
    const char *guest_path;
};

enum handle_kind {
    HANDLE_PATH,   /* O_PATH, to anything in a share. Each share's own handle is one. */
    HANDLE_FILE,   /* An open regular file in a share. */
    HANDLE_LOCKS,  /* Holds the guest's locks on one file, and has no rights. */
    HANDLE_SOCKET, /* An IP socket that the broker made, with O_NONBLOCK. */
    HANDLE_STREAM, /* A standard stream of any type. It is in no share and is never reopened. */
};

enum handle_right {
    RIGHT_READ = 1,    /* READ and RECEIVE. */
    RIGHT_WRITE = 2,   /* WRITE and SEND. */
    RIGHT_ADDRESS = 4, /* SEND may name a destination. */
    RIGHT_CHANGE = 8,  /* Its metadata, and the names in it, may change. */
};

/* Constant from handle_create until the last holder lets go. */
struct handle {
    int fd;
    enum handle_kind kind;
    uint32_t rights;
    const struct share *share;              /* Or NULL. */
    void *data;                             /* For whoever made it. */
    void (*release)(struct handle *handle); /* If set, runs just before `fd` is closed. */
};

/*
 * Adds a copy of `model` to the table and gives the guest's number for it, or a negative errno.
 * The table owns the descriptor even on failure. With RIGHT_READ or RIGHT_WRITE, a file or socket
 * is also registered for the hypercall, whose data operations no handler sees.
 */
int64_t handle_create(const struct handle *model);

/* Holds the handle that the guest calls `number` until handle_put, or gives NULL. */
struct handle *handle_get(uint64_t number);
void handle_put(struct handle *handle);

/* Takes the number from the guest. The descriptor closes when the last holder lets go. */
void handle_close(struct handle *handle);

/* Sends edge-triggered HC_EVENT_READY with `cookie` from now on, or none for 0. Gives 0 or -errno.
 */
int handle_watch(struct handle *handle, uint64_t cookie);
