/* An ID holds an index and, above it, a sequence number that tells the index's users apart. */
#include "kernel/ipc/sysv.h"

#include "kernel/base/page.h"
#include "kernel/base/user.h"
#include "kernel/task/task.h"

#define INDEX_COUNT 32768
#define PERMISSION_BITS 0777

static int compare_keys(const struct sysv_object *a, const struct sysv_object *b)
{
    return (a->permissions.key > b->permissions.key) - (a->permissions.key < b->permissions.key);
}

RB_GENERATE_STATIC(sysv_keys, sysv_object, key_link, compare_keys)

static bool is_owner(const struct sysv_object *object)
{
    u32 user = current->cred->user.effective;

    return user == object->permissions.uid || user == object->permissions.cuid;
}

int sysv_permit(const struct sysv_object *object, unsigned access)
{
    const struct ipc64_perm *permissions = &object->permissions;
    unsigned granted = permissions->mode;

    if (is_owner(object))
        granted >>= MODE_OWNER_SHIFT;
    else if (cred_in_group(current->cred, permissions->gid) ||
             cred_in_group(current->cred, permissions->cgid))
        granted >>= MODE_GROUP_SHIFT;
    return !(access & ~granted & S_IRWXO) || capable(CAP_IPC_OWNER) ? 0 : -EACCES;
}

/* Claims an index for now; a removed ID does not come back for a long time. */
static int reserve_id(struct sysv_table *table)
{
    int id;

    do
        id = (int)(table->last_id++ & INT32_MAX);
    while (radix_get(&table->by_index, id % INDEX_COUNT));
    return radix_set(&table->by_index, id % INDEX_COUNT, table) ? -ENOMEM : id;
}

static int sysv_create(struct sysv_table *table, int key, size_t size, int flags)
{
    const struct cred *cred = current->cred;

    if (table->count == table->limit)
        return -ENOSPC;
    int id = memory_is_short() ? -ENOMEM : reserve_id(table);

    if (id < 0)
        return id;
    struct sysv_object *object = table->create(key, size);

    if (pointer_error(object)) {
        radix_remove(&table->by_index, id % INDEX_COUNT);
        return (int)pointer_error(object);
    }
    object->references = 1;
    object->id = id;
    object->changed = sysv_now();
    object->permissions = (struct ipc64_perm){.key = key,
                                              .uid = cred->user.effective,
                                              .gid = cred->group.effective,
                                              .cuid = cred->user.effective,
                                              .cgid = cred->group.effective,
                                              .mode = flags & PERMISSION_BITS,
                                              .seq = id / INDEX_COUNT};
    radix_set(&table->by_index, id % INDEX_COUNT, object);
    if (key != IPC_PRIVATE)
        RB_INSERT(sysv_keys, &table->by_key, object);
    table->count++;
    return id;
}

int sysv_get(struct sysv_table *table, int key, size_t size, int flags)
{
    struct sysv_object wanted = {.permissions.key = key};
    const struct sysv_object *object = RB_FIND(sysv_keys, &table->by_key, &wanted);

    if (!object)
        return key == IPC_PRIVATE || (flags & IPC_CREAT) ? sysv_create(table, key, size, flags)
                                                         : -ENOENT;
    if ((flags & IPC_CREAT) && (flags & IPC_EXCL))
        return -EEXIST;
    if (table->size && size > table->size(object))
        return -EINVAL;
    int error = sysv_permit(object, flags >> MODE_OWNER_SHIFT | flags >> MODE_GROUP_SHIFT | flags);

    return error ? error : object->id;
}

static void *if_permitted(struct sysv_object *object, unsigned access)
{
    int error = object ? sysv_permit(object, access) : -EINVAL;

    return error ? error_pointer(error) : object;
}

void *sysv_find_by_index(struct sysv_table *table, int index, unsigned access)
{
    return if_permitted(index < 0 ? NULL : radix_get(&table->by_index, index % INDEX_COUNT),
                        access);
}

void *sysv_find(struct sysv_table *table, int id, unsigned access)
{
    struct sysv_object *object = id < 0 ? NULL : radix_get(&table->by_index, id % INDEX_COUNT);

    return if_permitted(object && object->id == id ? object : NULL, access);
}

void *sysv_find_owned(struct sysv_table *table, int id)
{
    struct sysv_object *object = sysv_find(table, id, 0);

    if (pointer_error(object) || is_owner(object) || capable(CAP_SYS_ADMIN))
        return object;
    return error_pointer(-EPERM);
}

int sysv_set(struct sysv_object *object, const struct ipc64_perm *permissions)
{
    if (permissions->uid == UINT32_MAX || permissions->gid == UINT32_MAX)
        return -EINVAL;
    object->permissions.uid = permissions->uid;
    object->permissions.gid = permissions->gid;
    object->permissions.mode &= ~PERMISSION_BITS;
    object->permissions.mode |= permissions->mode & PERMISSION_BITS;
    object->changed = sysv_now();
    return 0;
}

long sysv_report(struct sysv_table *table, void *user, const void *report, size_t size)
{
    long highest = 0;

    for (u64 index = 0; radix_next(&table->by_index, &index); index++)
        highest = (long)index;
    return copy_to_user(user, report, size) ? -EFAULT : highest;
}

void sysv_make_private(struct sysv_table *table, struct sysv_object *object)
{
    if (object->permissions.key != IPC_PRIVATE)
        RB_REMOVE(sysv_keys, &table->by_key, object);
    object->permissions.key = IPC_PRIVATE;
}

void sysv_remove(struct sysv_table *table, struct sysv_object *object)
{
    sysv_make_private(table, object);
    radix_remove(&table->by_index, object->id % INDEX_COUNT);
    table->count--;
    object->id = -1;
    sysv_put(object);
}

void sysv_put(struct sysv_object *object)
{
    if (!--object->references)
        kfree(object);
}
