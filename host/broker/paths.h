/* The one way from a guest's path to a host file. Each gives a negative errno on failure. */
#pragma once

#include <stdbool.h>

#include "host/broker/call.h"
#include "host/config.h"

enum path_use {
    PATH_READ,
    PATH_CHANGE, /* Needs RIGHT_CHANGE. */
};

/* A file that a call names, or the directory that holds it. It is owed a target_close. */
struct target {
    int fd; /* O_PATH, unless it is the handle's own. */
    bool borrowed;
    const char *name; /* From target_open_parent. */
};

/* In these, `path` is a HANDLE argument that has a STRING after it. */

int path_check(const struct call_argument *path, enum path_use use);
/* Whether another of the guest's mounts lies below a path that is not empty. It has to stay put. */
bool path_holds_mount(const struct call_argument *path);

/* A symbolic link is itself the target. */
int target_open(struct target *target, const struct call_argument *path, enum path_use use);
/* To change the name itself. */
int target_open_parent(struct target *target, const struct call_argument *path);
/* Passes `result` through. */
int64_t target_close(const struct target *target, int64_t result);

/* Opens it for use. The caller has made sure that it is a regular file or a directory. */
int target_reopen(const struct target *target, int flags);

/* A path to the target, for calls that refuse an O_PATH descriptor. */
struct proc_path {
    char text[32];
};
struct proc_path target_path(const struct target *target);

/* Of `name` in a directory, or with "" of `fd` itself. */
int attributes_read(int fd, const char *name, struct hc_attributes *attributes);
/* The same, into an OUT argument. */
int attributes_report(int fd, const char *name, const struct call_argument *out);

void paths_prepare(const struct config *config);
void watch_prepare(void);
