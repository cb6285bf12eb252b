/* A sparse array of non-NULL pointers. All zero is empty. */
#pragma once

#include "kernel/base/base.h"

struct radix {
    void *root;
    unsigned height;
};

void *radix_get(const struct radix *radix, u64 index);
/* Replaces what was there. 0 or -ENOMEM. */
int radix_set(struct radix *radix, u64 index, void *item);
/* Returns what was there. An array that becomes empty holds no memory. */
void *radix_remove(struct radix *radix, u64 index);
/* The first item at or after *index, which is moved to it; NULL if there is none. */
void *radix_next(const struct radix *radix, u64 *index);
