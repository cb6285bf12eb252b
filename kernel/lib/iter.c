#include "kernel/lib/iter.h"

#include "kernel/base/user.h"

void iovec_copy_free(struct iovec_copy *copy)
{
    if (copy->items != copy->few)
        kfree(copy->items);
}

static int check_buffers(const struct iovec *buffers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if ((long)buffers[i].iov_len < 0)
            return -EINVAL;
    for (size_t i = 0; i < count; i++)
        if (!user_range_ok(buffers[i].iov_base, buffers[i].iov_len))
            return -EFAULT;
    return 0;
}

struct iter iter_kernel_vector(const struct iovec *buffers, size_t count)
{
    struct iter iter = {.next = buffers, .in_kernel = true};

    for (size_t i = 0; i < count; i++)
        iter.remaining += MIN(buffers[i].iov_len, ITER_MAX_BYTES - iter.remaining);
    return iter;
}

int iter_import(struct iter *iter, struct iovec_copy *copy, const struct iovec *user, size_t count)
{
    if (count > UIO_MAXIOV)
        return -EINVAL;
    copy->items = count <= ARRAY_SIZE(copy->few) ? copy->few : kmalloc(count * sizeof *user);
    if (!copy->items)
        return -ENOMEM;
    int error = copy_from_user(copy->items, user, count * sizeof *user);

    if (!error)
        error = check_buffers(copy->items, count);
    if (error) {
        iovec_copy_free(copy);
        return error;
    }
    *iter = iter_kernel_vector(copy->items, count);
    iter->in_kernel = false;
    return 0;
}

size_t iter_contiguous(struct iter *iter)
{
    for (; iter->remaining && !iter->length; iter->next++) {
        iter->base = iter->next->iov_base;
        iter->length = iter->next->iov_len;
    }
    return MIN(iter->length, iter->remaining);
}

static void step(struct iter *iter, size_t length)
{
    iter->base += length;
    iter->length -= length;
    iter->remaining -= length;
}

void iter_advance(struct iter *iter, size_t length)
{
    while (length && iter->remaining) {
        size_t piece = iter_contiguous(iter);

        piece = MIN(piece, length);
        step(iter, piece);
        length -= piece;
    }
}

static inline long transfer(struct iter *iter, char *bytes, size_t length, bool into_iter)
{
    size_t done = 0;

    length = MIN(length, iter->remaining);
    while (done < length) {
        size_t piece = iter_contiguous(iter), failed = 0;
        char *to = into_iter ? iter->base : bytes + done;
        const char *from = into_iter ? bytes + done : iter->base;

        piece = MIN(piece, length - done);
        if (iter->in_kernel)
            memcpy(to, from, piece);
        else
            failed = user_range_ok(iter->base, piece) ? arch_user_copy(to, from, piece) : piece;
        step(iter, piece - failed);
        done += piece - failed;
        if (failed)
            return done ? (long)done : -EFAULT;
    }
    return (long)done;
}

long iter_copy_out(struct iter *to, const void *from, size_t length)
{
    return transfer(to, (char *)from, length, true);
}

long iter_copy_in(void *to, struct iter *from, size_t length)
{
    return transfer(from, to, length, false);
}

long iter_zero(struct iter *to, size_t length)
{
    static char zeros[PAGE_SIZE];
    size_t done = 0;

    while (done < length && to->remaining) {
        long moved = iter_copy_out(to, zeros, MIN(length - done, sizeof zeros));

        if (moved < 0)
            return done ? (long)done : moved;
        done += moved;
    }
    return (long)done;
}
