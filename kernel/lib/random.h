/* Cryptographically strong random bytes. */
#pragma once

#include "kernel/base/base.h"

void random_fill(void *bytes, size_t length);
u64 random_u64(void);
void random_seed(const void *bytes, size_t length);
