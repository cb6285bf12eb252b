/* What is kept of a container between commands: a directory with its record and control socket. */
#pragma once

#include <sys/types.h>

#include "host/oci/field.h"

#define OCI_VERSION "1.1.0"
#define CONTROL_NAME "control"

enum status {
    STATUS_CREATING,
    STATUS_CREATED,
    STATUS_RUNNING,
    STATUS_PAUSED,
    STATUS_STOPPED,
};

struct container {
    const char *id, *directory;
    const char *bundle, *root, *created;
    struct field spec; /* config.json as it was at `create`. */
    struct json_object *cgroup;
    enum status status;
    pid_t pid;
    int pidfd;   /* Negative once it has stopped. */
    int lock_fd; /* Negative unless it is locked. */
};

bool container_id_is_valid(const char *id);

/* Gives a new container's directory, locked. Fails if the ID is taken or is not valid. */
struct container container_reserve(const char *root, const char *id);

/* Gives false if there is none. With `locking`, other commands that would change it wait. */
bool container_find(struct container *container, const char *root, const char *id, bool locking);
/* The same, but fails if there is none. */
struct container container_open(const char *root, const char *id, bool locking);
void container_unlock(struct container *container);

/* Fails unless it is in that status. */
void container_expect(const struct container *container, enum status status);

void container_save(const struct container *container);

/* Its state, as the specification defines it. */
struct json_object *container_state(const struct container *container);
const char *container_status_name(const struct container *container);

/* Connect to the control socket. If the container has gone, one gives -1 and the other fails. */
int container_try_connect(const struct container *container);
int container_connect(const struct container *container);

/* Ends its process on the host at once, and waits for that. */
void container_kill(struct container *container);

/* Removes all that is left of a container that has stopped. */
void container_remove(const struct container *container);
