/* Making, inspecting, setting and removing System V semaphores. */
#include "kernel/ipc/semaphore_set.h"
#include "kernel/task/syscall.h"

static size_t all_semaphores;

static struct sysv_object *set_create(int key, size_t count)
{
    if (!count)
        return error_pointer(-EINVAL);
    struct semaphore_set *set = kzalloc(sizeof(*set) + count * sizeof(struct semaphore));

    if (!set)
        return error_pointer(-ENOMEM);
    TAILQ_INIT(&set->waiting);
    set->count = count;
    all_semaphores += count;
    return &set->object;
}

static size_t set_size(const struct sysv_object *object)
{
    return CONTAINER_OF(object, struct semaphore_set, object)->count;
}

struct sysv_table semaphore_sets = {.limit = SEMMNI, .create = set_create, .size = set_size};

SYSCALL(semget, int, key, int, count, int, flags)
{
    return count < 0 || count > SEMMSL ? -EINVAL : sysv_get(&semaphore_sets, key, count, flags);
}

static long count_waiting(const struct semaphore_set *set, int number, bool for_zero)
{
    const struct semaphore_request *request;
    long count = 0;

    TAILQ_FOREACH(request, &set->waiting, link)
        count += request->blocked_step->sem_num == number &&
                 (request->blocked_step->sem_op == 0) == for_zero;
    return count;
}

static long get_one(const struct semaphore_set *set, int number, int command)
{
    if (number < 0 || number >= set->count)
        return -EINVAL;
    if (command == GETVAL || command == GETPID)
        return command == GETVAL ? set->semaphores[number].value
                                 : set->semaphores[number].last_user;
    return count_waiting(set, number, command == GETZCNT);
}

static long get_all(const struct semaphore_set *set, u16 *user)
{
    for (size_t i = 0; i < set->count; i++)
        if (put_user(&user[i], set->semaphores[i].value))
            return -EFAULT;
    return 0;
}

static long set_values(struct semaphore_set *set, size_t first, const u16 *values, size_t count)
{
    struct adjustments *adjustments;

    for (size_t i = 0; i < count; i++)
        if (values[i] > SEMVMX)
            return -ERANGE;
    for (size_t i = 0; i < count; i++)
        set->semaphores[first + i] = (struct semaphore){values[i], current->process->id};
    LIST_FOREACH(adjustments, &set->adjustments, set_link)
        memset(&adjustments->of[first], 0, count * sizeof(short));
    set->object.changed = sysv_now();
    semaphore_set_serve(set);
    return 0;
}

static long set_one(struct semaphore_set *set, int number, int value)
{
    if (value < 0 || value > SEMVMX)
        return -ERANGE;
    return number < 0 || number >= set->count ? -EINVAL : set_values(set, number, &(u16){value}, 1);
}

static long set_all(struct semaphore_set *set, const u16 *user)
{
    u16 *values = kmalloc(set->count * sizeof(*values));

    if (!values)
        return -ENOMEM;
    long error = copy_from_user(values, user, set->count * sizeof(*values));

    if (!error)
        error = set_values(set, 0, values, set->count);
    kfree(values);
    return error;
}

static long set_status(const struct semaphore_set *set, struct semid64_ds *user, bool give_id)
{
    struct semid64_ds status = {.sem_perm = set->object.permissions,
                                .sem_otime = set->operated,
                                .sem_ctime = set->object.changed,
                                .sem_nsems = set->count};

    return put_user(user, status) ? -EFAULT : give_id ? set->object.id : 0;
}

static long set_permissions(struct semaphore_set *set, const struct semid64_ds *user)
{
    struct semid64_ds status;

    return get_user(&status, user) ? -EFAULT : sysv_set(&set->object, &status.sem_perm);
}

static long set_remove(struct semaphore_set *set)
{
    all_semaphores -= set->count;
    semaphore_set_empty(set);
    sysv_remove(&semaphore_sets, &set->object);
    return 0;
}

static long sets_report(void *user, bool usage)
{
    struct seminfo report = {.semmap = SEMMAP,
                             .semmni = SEMMNI,
                             .semmns = SEMMNS,
                             .semmnu = SEMMNU,
                             .semmsl = SEMMSL,
                             .semopm = SEMOPM,
                             .semume = SEMUME,
                             .semusz = usage ? (int)semaphore_sets.count : SEMUSZ,
                             .semvmx = SEMVMX,
                             .semaem = usage ? (int)all_semaphores : SEMAEM};

    return sysv_report(&semaphore_sets, user, &report, sizeof(report));
}

static struct semaphore_set *find_for(int id, int command)
{
    if (command == SEM_STAT || command == SEM_STAT_ANY)
        return sysv_find_by_index(&semaphore_sets, id, command == SEM_STAT ? MAY_READ : 0);
    if (command == IPC_SET || command == IPC_RMID)
        return sysv_find_owned(&semaphore_sets, id);
    return sysv_find(&semaphore_sets, id,
                     command == SETVAL || command == SETALL ? MAY_WRITE : MAY_READ);
}

SYSCALL(semctl, int, id, int, number, int, command, void *, argument)
{
    if (id >= 0 && (command == IPC_INFO || command == SEM_INFO))
        return sets_report(argument, command == SEM_INFO);
    struct semaphore_set *set = find_for(id, command);

    if (pointer_error(set))
        return pointer_error(set);
    switch (command) {
    case GETVAL:
    case GETPID:
    case GETNCNT:
    case GETZCNT:
        return get_one(set, number, command);
    case GETALL:
        return get_all(set, argument);
    case SETVAL:
        return set_one(set, number, (int)(uintptr_t)argument);
    case SETALL:
        return set_all(set, argument);
    case IPC_STAT:
    case SEM_STAT:
    case SEM_STAT_ANY:
        return set_status(set, argument, command != IPC_STAT);
    case IPC_SET:
        return set_permissions(set, argument);
    case IPC_RMID:
        return set_remove(set);
    default:
        return -EINVAL;
    }
}
