/* The buffer of a pipe, terminal or local stream socket. Its owner sets the limit. Nothing sleeps.
 */
#pragma once

#include "kernel/lib/iter.h"

struct page;

/* All zero is empty, and an empty queue holds no memory. */
struct byte_queue {
    size_t length;
    size_t start; /* Of the oldest byte, in the first page. */
    struct page *first, *last;
};

/*
 * Each moves up to `length` bytes, as far as the iterator and the queue go, and returns the count.
 * After a bad address, or when memory is short, the count is short; if nothing was moved the result
 * is -EFAULT or -ENOMEM. An empty queue can grow by a page even while memory_is_short.
 */
long byte_queue_write(struct byte_queue *queue, struct iter *from, size_t length);
long byte_queue_read(struct byte_queue *queue, struct iter *to, size_t length);
/* As byte_queue_read, starting `offset` bytes in, and leaving the queue as it is. */
long byte_queue_peek(const struct byte_queue *queue, size_t offset, struct iter *to, size_t length);

/* Drops the oldest `length` bytes, or all if there are fewer. */
void byte_queue_discard(struct byte_queue *queue, size_t length);
/* Drops the newest bytes, so that at most `length` remain. */
void byte_queue_truncate(struct byte_queue *queue, size_t length);

static inline void byte_queue_clear(struct byte_queue *queue)
{
    byte_queue_discard(queue, queue->length);
}

/*
 * Covers the oldest bytes where they lie, up to `length` of them and `count` pages. It is good
 * until some are dropped.
 */
struct iter byte_queue_view(const struct byte_queue *queue, size_t length, struct iovec *buffers,
                            size_t count);
