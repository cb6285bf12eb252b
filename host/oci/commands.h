/* The commands of an OCI runtime, in runc's form. Each gives an exit status. */
#pragma once

#include <stdbool.h>

#include "host/oci/field.h"

struct request {
    const char *root;
    const char *bundle, *pid_file, *console_socket;
    bool systemd_cgroup, all, force, quiet, json;

    /* For `exec`. */
    const char *process_file, *directory, *user;
    struct json_object *environment;
    bool detach, terminal;

    char **operands; /* Ends at NULL. The first is the container's ID. */
};

int oci_create(const struct request *request);
int oci_start(const struct request *request);
int oci_kill(const struct request *request);
int oci_pause(const struct request *request);
int oci_resume(const struct request *request);
int oci_delete(const struct request *request);
int oci_exec(const struct request *request);
int oci_ps(const struct request *request);
int oci_state(const struct request *request);
int oci_list(const struct request *request);
int oci_features(const struct request *request);
