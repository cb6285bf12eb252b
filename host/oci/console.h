/* The pseudo-terminal of a process that asks for one. */
#pragma once

#include "host/oci/field.h"

/* Sends a new master to the caller's socket and gives the slave; or -1, with no terminal. */
int console_create(struct field process, const char *socket_path);

/* Leaves the caller's session. A slave becomes the controlling terminal and all three streams. */
void console_detach(int slave);
