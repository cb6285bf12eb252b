/* The memory side of a read or write: the program's buffers or the kernel's, consumed in order. */
#pragma once

#include "kernel/base/base.h"

#include <linux/uio.h>

/* As on Linux, one call moves at most this much. */
#define ITER_MAX_BYTES 0x7ffff000UL

struct iter {
    size_t remaining; /* May be lowered, to move less. */
    char *base;       /* The rest of the current buffer. */
    size_t length;
    const struct iovec *next; /* Later buffers. */
    bool in_kernel;
};

/* Storage for an imported iovec array. */
struct iovec_copy {
    struct iovec *items;
    struct iovec few[8];
};

/* Copying a struct iter saves its position. */
static inline struct iter iter_user(const void *buffer, size_t length)
{
    length = MIN(length, ITER_MAX_BYTES);
    return (struct iter){.remaining = length, .base = (char *)buffer, .length = length};
}

static inline struct iter iter_kernel(const void *buffer, size_t length)
{
    struct iter iter = iter_user(buffer, length);

    iter.in_kernel = true;
    return iter;
}

/* Covers the program's iovec array. On success the caller owes iovec_copy_free. */
int iter_import(struct iter *iter, struct iovec_copy *copy, const struct iovec *user, size_t count);
void iovec_copy_free(struct iovec_copy *copy);
/* Covers an array of kernel buffers, which must outlive the iterator. */
struct iter iter_kernel_vector(const struct iovec *buffers, size_t count);

/*
 * Each moves MIN(length, remaining) bytes, advances, and returns the count. After a bad address the
 * count is short, or -EFAULT if nothing was moved.
 */
long iter_copy_out(struct iter *to, const void *from, size_t length);
long iter_copy_in(void *to, struct iter *from, size_t length);
long iter_zero(struct iter *to, size_t length);

void iter_advance(struct iter *iter, size_t length);
/* How many bytes lie together at `iter->base`; 0 only at the end. */
size_t iter_contiguous(struct iter *iter);
