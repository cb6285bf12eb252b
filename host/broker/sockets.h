/* What the files of the socket operations share. */
#pragma once

#include "host/broker/call.h"

/* 0 if the broker made this socket and it has all of `rights`, or else a negative errno. */
int socket_check(const struct handle *handle, uint32_t rights);

/* For operations that give a table's size, and copy the table out if it fits. */
int64_t socket_table_out(const struct call_argument *out, const void *table, size_t size);

/* Records the host's interfaces and addresses for INTERFACES. Fails on an error. */
void interfaces_record(void);
