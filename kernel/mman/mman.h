/* Changing what an address space maps. Nothing here sleeps. */
#pragma once

#include "kernel/mm/mapping.h"

/* As mmap(2) and munmap(2). `file` is NULL with MAP_ANONYMOUS; the mapping takes its own reference.
 */
long space_map(struct space *space, u64 address, u64 length, int protection, int flags,
               struct file *file, u64 offset);
int space_unmap(struct space *space, u64 address, u64 length);

/* A place for `length` bytes: at `hint` if that is free, or else the highest there is; or 0. */
u64 space_find_room(struct space *space, u64 hint, u64 length);
/* Maps the vDSO and its data, and notes where. 0 or -ENOMEM. */
int space_map_vdso(struct space *space);

/* Whether the process may have this many pages locked. */
bool space_may_lock(size_t pages);
