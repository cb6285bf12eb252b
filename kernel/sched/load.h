/* Load averages. */
#pragma once

#include "kernel/base/base.h"

/* Takes `runnable` for every sample that has fallen due, so that an idle guest needs no timer. */
void load_update(u64 now, unsigned runnable);
