/* The real broker with no machine behind it, for tests that play the guest. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "host/broker/broker.h"
#include "host/broker/ram.h"

#define FIXTURE_RAM_SIZE (2ULL * HC_CHUNK)

#define REQUIRE(condition) \
    ((condition) ? (void)0 \
                 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))

/*
 * Prepares a broker with these mounts and the host's network, and gives its doorbell. Its standard
 * streams are a pipe, a file and a socket of its own.
 */
int fixture_prepare(struct config_mount *mounts, size_t mount_count,
                    void (*interrupt)(uint32_t cpu));
