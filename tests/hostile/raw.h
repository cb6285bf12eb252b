/* Raw requests to the host, from a program under picket-hostile.elf. scene.sh sets the scene. */
#pragma once

#include "hypercall/abi.h"
#include "tests/abi/abi.h"
#include "tests/hostile/takeover.h"

#define RAM_SIZE (64 * MIB)
#define SHARED(member) (HC_SHARED_ADDRESS + offsetof(struct hc_shared, member))
/* The slot that a lone request goes in. */
#define REQUEST_SLOT HC_MAX_CPUS

/* These give a negative errno, as the host does. */
long takeover(enum takeover_action action, uint64_t a, uint64_t b, uint64_t c);
#define REQUEST(op, ...) \
    takeover(TAKEOVER_REQUEST, op, (uintptr_t)(struct hc_span[HC_MAX_ARGS]){__VA_ARGS__}, 0)

/* Arguments. Their memory is reused after some thousands of them. */
struct hc_span value(uint64_t number);
struct hc_span room(size_t length);
struct hc_span bytes(const void *data, size_t length);
struct hc_span text(const char *string);
struct hc_span vector(struct hc_span data);

#define ATTRIBUTES room(sizeof(struct hc_attributes))

/* What a span holds now, with a NUL after it, until the next call. */
const void *peek(struct hc_span span);

/* The handle of the share at this guest path. */
struct hc_span share(const char *guest_path);
long try_open(struct hc_span start, const char *path, int flags);
struct hc_span must_open(const char *guest_path, const char *path, int flags);

/* Ranges that are not wholly in RAM. The list ends with a zero address. */
extern const struct hc_span outside_ram[];

/* Has another CPU store two values in turn at an address, until the case ends. */
void start_flipping(uint64_t address, uint64_t first, uint64_t second);

/* Repeats `attempt` many times, and until it has given both results. Any other is a failure. */
void race(long (*attempt)(void), long one, long other);
