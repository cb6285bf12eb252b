/* Who a task is. A struct cred never changes once a task has it. */
#pragma once

#include "kernel/base/base.h"

#include <linux/capability.h>

#define ALL_CAPABILITIES (BIT(CAP_LAST_CAP + 1) - 1)

struct ids {
    u32 real, effective, saved, fs;
};

static inline bool ids_all_are(const struct ids *ids, u32 id)
{
    return ids->real == id && ids->effective == id && ids->saved == id;
}

static inline bool ids_include(const struct ids *ids, u32 id)
{
    return id == ids->real || id == ids->effective || id == ids->saved;
}

struct cred {
    unsigned references;
    struct ids user, group;
    u64 permitted, effective, inheritable, bounding, ambient;
    unsigned secure_bits;
    unsigned group_count;
    u32 groups[]; /* Sorted. */
};

static inline struct cred *cred_get(struct cred *cred)
{
    cred->references++;
    return cred;
}

void cred_put(struct cred *cred);
/* A copy to change, with room for `group_count` groups, or NULL. */
struct cred *cred_copy(const struct cred *cred, unsigned group_count);
/* Gives the current task `cred`, and takes over the reference. */
void cred_commit(struct cred *cred);
void cred_sort_groups(struct cred *cred);
/* Sets the saved IDs and capabilities for the current task's execve. Set-ID bits have no effect. */
void cred_apply_exec(struct cred *cred);

/* By the file-system group ID or a supplementary group. */
bool cred_in_group(const struct cred *cred, u32 gid);
/* Whether the current task has a CAP_ capability. */
bool capable(int capability);
