/* What System V semaphores, messages and shared memory share: keys, IDs and permissions. */
#pragma once

#include "kernel/fs/vfs.h"
#include "kernel/ipc/limits.h"
#include "kernel/lib/radix.h"

/* The start of each kind's own struct, which is from kmalloc. */
struct sysv_object {
    unsigned references;
    int id; /* -1 once it is removed. */
    struct ipc64_perm permissions;
    long changed; /* In seconds, as are the kinds' own times. */
    RB_ENTRY(sysv_object) key_link;
};

struct sysv_table {
    unsigned limit;
    /* A zeroed object of `size` units, or an error pointer. */
    struct sysv_object *(*create)(int key, size_t size);
    /* Optional: the most units that a later caller may ask for. */
    size_t (*size)(const struct sysv_object *object);

    unsigned count;
    u32 last_id;
    struct radix by_index;
    RB_HEAD(sysv_keys, sysv_object) by_key;
};

static inline long sysv_now(void)
{
    return (long)(clock_wall() / NS_PER_SECOND);
}

/* As semget, msgget and shmget. */
int sysv_get(struct sysv_table *table, int key, size_t size, int flags);

/* Each finds an object, with no new reference, or gives an error pointer. */

/* `access` is a mask of enum access. */
void *sysv_find(struct sysv_table *table, int id, unsigned access);
/* For IPC_SET and IPC_RMID. */
void *sysv_find_owned(struct sysv_table *table, int id);
/* For the commands that take an index in place of an ID. */
void *sysv_find_by_index(struct sysv_table *table, int index, unsigned access);

int sysv_permit(const struct sysv_object *object, unsigned access);
/* As IPC_SET. */
int sysv_set(struct sysv_object *object, const struct ipc64_perm *permissions);
/* Copies out what IPC_INFO and its kin tell, and gives the highest index in use; or -EFAULT. */
long sysv_report(struct sysv_table *table, void *user, const void *report, size_t size);

/* Frees its key. It can still be found by its ID. */
void sysv_make_private(struct sysv_table *table, struct sysv_object *object);
/* Takes it out of the table, and drops the table's reference. */
void sysv_remove(struct sysv_table *table, struct sysv_object *object);
void sysv_put(struct sysv_object *object);
