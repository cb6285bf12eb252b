/* Guest RAM, and the one place where a guest's address becomes a pointer. */
#pragma once

#include <stdbool.h>

#include "hypercall/abi.h"

/* As on QEMU's microvm, RAM beyond the first 3 GiB continues at 4 GiB. */
#define RAM_LOW_LIMIT (3ULL << 30)
#define RAM_HIGH_START (4ULL << 30)

struct ram {
    uint8_t *base;
    uint64_t low_size, high_size;
    int fd; /* Negative for private memory. */
};

/* Constant once ram_map has returned. */
extern struct ram ram;

/* Maps `size` bytes of the file `fd`, or of private memory if it is negative. All read as zero. */
void ram_map(int fd, uint64_t size);

/* Gives NULL unless all of the range is RAM. */
void *ram_pointer(uint64_t address, uint64_t length);

/* Hands whole chunks back to the host. Gives 0 or a negative errno. */
int ram_release(uint64_t address, uint64_t length);

static inline struct hc_shared *ram_shared(void)
{
    return (struct hc_shared *)(ram.base + HC_SHARED_ADDRESS);
}
