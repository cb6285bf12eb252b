/*
 * Record locks and flock. The guest settles conflicts among its own programs. For a file in a share
 * it also holds the union of their locks on the host, all through one handle.
 */
#include "kernel/fs/share/share.h"

#include "kernel/task/syscall.h"

/* The host is never asked to wait, so one of its locks is tried again at growing intervals. */
#define FIRST_RETRY_NS NS_PER_MS
#define LAST_RETRY_NS (100 * NS_PER_MS)
#define DEADLOCK_SEARCH_DEPTH 16
#define WHOLE_FILE .start = 0, .end = OFFSET_MAX

struct lock {
    const void *owner; /* A descriptor table, or for OFD locks and flock a file. */
    int pid;           /* -1 if the owner is a file. */
    int type;
    bool is_flock;  /* The two kinds never conflict. */
    u64 start, end; /* `end` is the last byte. */
    LIST_ENTRY(lock) link;
};

struct inode_locks {
    LIST_HEAD(, lock) held;
    struct waitqueue waiters;
    unsigned users; /* Calls that are under way. */
    int host_handle;
    bool host_excluded; /* The host's record lock covers the whole file, whatever is held here. */
};

/* Who waits for whom, among the owners of process-wide record locks. */
struct blocked {
    const void *owner, *blocker;
    LIST_ENTRY(blocked) link;
};

static LIST_HEAD(, blocked) all_blocked;

static long open_on_host(struct file *file)
{
    if (!is_share(file->inode) || share_of(file->inode)->is_stream)
        return -1;
    if (file->inode->mount->read_only && S_ISREG(file->inode->mode))
        share_reader(share_inode(file->inode));
    else if (!S_ISREG(file->inode->mode) && !S_ISDIR(file->inode->mode))
        return -1;
    int writer = share_any_handle(file->inode, MAY_READ | MAY_WRITE);
    long handle = writer >= 0 ? host_call(HC_LOCK_OPEN, hc_value(writer), hc_string(""))
                              : share_call(HC_LOCK_OPEN, file->dentry, NULL, hc_value(0));

    return handle < 0 ? -ENOLCK : handle;
}

static struct inode_locks *locks_of(struct file *file)
{
    if (file->inode->locks)
        return file->inode->locks;
    struct inode_locks *locks = kzalloc(sizeof(*locks));

    if (locks)
        locks->host_handle = (int)open_on_host(file);
    if (!locks || locks->host_handle == -ENOLCK) {
        kfree(locks);
        return NULL;
    }
    file->inode->locks = locks;
    return locks;
}

static void free_if_unused(struct inode *inode)
{
    struct inode_locks *locks = inode->locks;

    if (!LIST_EMPTY(&locks->held) || locks->users || locks->host_excluded)
        return;
    if (locks->host_handle >= 0)
        host_call(HC_CLOSE, hc_value(locks->host_handle));
    kfree(locks);
    inode->locks = NULL;
}

/* With `in_the_way`, it only tests. */
static int ask_host(const struct inode_locks *locks, const struct lock *lock,
                    struct hc_lock *in_the_way)
{
    struct hc_lock request = {
        .action = lock->is_flock ? HC_LOCK_WHOLE
                  : in_the_way   ? HC_LOCK_TEST
                                 : HC_LOCK_SET,
        .type = lock->type,
        .start = lock->start,
        .length = lock->end == OFFSET_MAX ? 0 : lock->end - lock->start + 1,
    };

    if (locks->host_handle < 0 || (locks->host_excluded && !lock->is_flock))
        return 0;
    return (int)host_call(HC_LOCK, hc_value(locks->host_handle), HC_OBJECT(request),
                          hc_bytes(in_the_way, in_the_way ? sizeof(*in_the_way) : 0));
}

static bool overlap(const struct lock *a, const struct lock *b)
{
    return a->is_flock == b->is_flock && a->start <= b->end && b->start <= a->end;
}

/* The held lock that starts first in a range; with `conflicting`, of those that refuse it. */
static struct lock *first_in(const struct inode_locks *locks, const struct lock *range,
                             bool conflicting)
{
    struct lock *lock, *first = NULL;

    LIST_FOREACH(lock, &locks->held, link) {
        if (!overlap(lock, range) || (first && first->start <= lock->start))
            continue;
        if (!conflicting ||
            (lock->owner != range->owner && (lock->type == F_WRLCK || range->type == F_WRLCK)))
            first = lock;
    }
    return first;
}

/* Unlocks on the host what nobody in the guest holds of a range. */
static void release_gaps(const struct inode_locks *locks, struct lock rest)
{
    rest.type = F_UNLCK;
    while (locks->host_handle >= 0) {
        const struct lock *next = first_in(locks, &rest, false);
        struct lock gap = rest;

        gap.end = next ? next->start - 1 : rest.end;
        if (!next || next->start > rest.start)
            ask_host(locks, &gap, NULL);
        if (!next || next->end >= rest.end)
            return;
        rest.start = next->end + 1;
    }
}

static void discard(struct lock *lock)
{
    LIST_REMOVE(lock, link);
    kfree(lock);
}

/* Takes a range out of its owner's locks, and gives whether it held any. Splitting uses `*spare`.
 */
static bool carve_out(struct inode_locks *locks, const struct lock *range, struct lock **spare)
{
    struct lock *lock, *next;
    bool held = false;

    LIST_FOREACH_SAFE(lock, &locks->held, link, next) {
        if (lock->owner != range->owner || !overlap(lock, range))
            continue;
        held = true;
        if (lock->start < range->start && lock->end > range->end) {
            **spare = *lock;
            (*spare)->start = range->end + 1;
            LIST_INSERT_HEAD(&locks->held, *spare, link);
            *spare = NULL;
        }
        if (lock->start < range->start)
            lock->end = range->start - 1;
        else if (lock->end > range->end)
            lock->start = range->end + 1;
        else
            discard(lock);
    }
    if (held)
        waitqueue_wake(&locks->waiters, 0);
    return held;
}

static void insert_merging(struct inode_locks *locks, struct lock *added)
{
    struct lock *lock, *next;

    LIST_FOREACH_SAFE(lock, &locks->held, link, next) {
        if (lock->owner == added->owner && lock->type == added->type &&
            lock->is_flock == added->is_flock &&
            (lock->end + 1 == added->start || added->end + 1 == lock->start)) {
            added->start = MIN(added->start, lock->start);
            added->end = MAX(added->end, lock->end);
            discard(lock);
        }
    }
    LIST_INSERT_HEAD(&locks->held, added, link);
}

/* Nothing in the guest is in its way, so in its range the union is this lock. */
static int apply(struct inode_locks *locks, const struct lock *wanted)
{
    bool unlocking = wanted->type == F_UNLCK;
    struct lock *added = kmalloc(sizeof(*added)), *spare = kmalloc(sizeof(*spare));
    int error = !added || !spare || (!unlocking && memory_is_short()) ? -ENOLCK : 0;

    if (!error && !unlocking)
        error = ask_host(locks, wanted, NULL);
    if (!error && carve_out(locks, wanted, &spare) && unlocking)
        release_gaps(locks, *wanted);
    if (!error && !unlocking) {
        *added = *wanted;
        insert_merging(locks, added);
    } else {
        kfree(added);
    }
    kfree(spare);
    return error;
}

static void release_all(struct inode_locks *locks, const void *owner, bool is_flock)
{
    struct lock everything = {.owner = owner, .is_flock = is_flock, WHOLE_FILE};
    struct lock *no_spare = NULL;

    if (carve_out(locks, &everything, &no_spare))
        release_gaps(locks, everything);
}

static bool would_deadlock(const void *owner, const void *blocker)
{
    for (int depth = 0; depth < DEADLOCK_SEARCH_DEPTH && blocker != owner; depth++) {
        const struct blocked *blocked;

        LIST_FOREACH(blocked, &all_blocked, link) {
            if (blocked->owner == blocker)
                break;
        }
        if (!blocked)
            return false;
        blocker = blocked->blocker;
    }
    return blocker == owner;
}

/* Sleeps. */
static int wait_behind(struct inode_locks *locks, const struct lock *wanted,
                       const struct lock *holder)
{
    struct blocked blocked = {.owner = wanted->owner, .blocker = holder->owner};

    if (wanted->pid < 0)
        return wait_on(&locks->waiters, NO_DEADLINE);
    if (would_deadlock(wanted->owner, holder->owner))
        return -EDEADLK;
    LIST_INSERT_HEAD(&all_blocked, &blocked, link);
    int error = wait_on(&locks->waiters, NO_DEADLINE);

    LIST_REMOVE(&blocked, link);
    return error;
}

/* May sleep. */
static int acquire(struct file *file, const struct lock *wanted, bool waiting)
{
    struct inode_locks *locks = wanted->type == F_UNLCK ? file->inode->locks : locks_of(file);
    int error;

    if (!locks)
        return wanted->type == F_UNLCK ? 0 : -ENOLCK;
    locks->users++;
    for (u64 delay = FIRST_RETRY_NS;; delay = MIN(2 * delay, LAST_RETRY_NS)) {
        const struct lock *holder = wanted->type == F_UNLCK ? NULL : first_in(locks, wanted, true);

        error = holder ? -EAGAIN : apply(locks, wanted);
        if (error != -EAGAIN || !waiting)
            break;
        error = holder ? wait_behind(locks, wanted, holder)
                       : wait_on(&locks->waiters, deadline_after(delay));
        if (error && error != -ETIMEDOUT)
            break;
    }
    locks->users--;
    return error;
}

void locks_release(struct file *file, const void *owner)
{
    release_all(file->inode->locks, owner, false);
    if (owner == file) {
        release_all(file->inode->locks, owner, true);
        free_if_unused(file->inode);
    }
}

int locks_exclude_host(struct file *file)
{
    struct inode_locks *locks = locks_of(file);
    int error =
        locks ? ask_host(locks, &(struct lock){.type = F_WRLCK, WHOLE_FILE}, NULL) : -ENOMEM;

    if (!error)
        locks->host_excluded = true;
    return error;
}

void locks_admit_host(struct inode *inode)
{
    struct inode_locks *locks = inode->locks;
    const struct lock *lock;

    locks->host_excluded = false;
    LIST_FOREACH(lock, &locks->held, link) {
        if (!lock->is_flock && lock->type == F_RDLCK)
            ask_host(locks, lock, NULL);
    }
    release_gaps(locks, (struct lock){WHOLE_FILE});
}

static int find_range(struct lock *lock, struct file *file, const struct flock *request)
{
    long base = 0;

    if (request->l_whence == SEEK_CUR && file->ops->seek)
        base = file->ops->seek(file, 0, SEEK_CUR);
    else if (request->l_whence == SEEK_END)
        base = dentry_refresh(file->dentry) ? -EIO : (long)file->inode->size;
    else if (request->l_whence != SEEK_SET && request->l_whence != SEEK_CUR)
        return -EINVAL;
    if (base < 0)
        return (int)base;
    if (request->l_start > INT64_MAX - base)
        return -EOVERFLOW;
    i64 start = base + request->l_start, length = request->l_len;

    if (start < 0 || start + MIN(length, 0) < 0 || (unsigned)request->l_type > F_UNLCK)
        return -EINVAL;
    if (length > 0 && length - 1 > INT64_MAX - start)
        return -EOVERFLOW;
    lock->type = request->l_type;
    lock->start = start + MIN(length, 0);
    lock->end = length ? (u64)(start + MAX(length, 0) - 1) : OFFSET_MAX;
    return 0;
}

static int test(struct file *file, const struct lock *wanted, struct flock *answer)
{
    struct hc_lock found = {.type = F_UNLCK};
    int pid = 0, error = 0;

    if (wanted->type == F_UNLCK)
        return -EINVAL;
    const struct inode_locks *locks = locks_of(file);

    if (!locks)
        return -ENOLCK;
    const struct lock *holder = first_in(locks, wanted, true);

    if (holder) {
        found = (struct hc_lock){.type = holder->type, .start = holder->start};
        found.length = holder->end == OFFSET_MAX ? 0 : holder->end - holder->start + 1;
        pid = holder->pid;
    } else {
        error = ask_host(locks, wanted, &found);
    }
    /* Field by field, so that the padding stays the program's own. */
    answer->l_type = (short)found.type;
    if (found.type != F_UNLCK) {
        answer->l_whence = SEEK_SET;
        answer->l_start = (i64)found.start;
        answer->l_len = (i64)found.length;
        answer->l_pid = pid;
    }
    return error;
}

long locks_control(int fd, struct file *file, int command, struct flock *user)
{
    bool by_file = command >= F_OFD_GETLK;
    struct lock wanted = {
        .owner = by_file ? (void *)file : current->files,
        .pid = by_file ? -1 : current->process->id,
    };
    struct flock request;
    int error = get_user(&request, user);

    if (!error)
        error = by_file && request.l_pid ? -EINVAL : find_range(&wanted, file, &request);
    if (error)
        return error;
    if (command == F_GETLK || command == F_OFD_GETLK) {
        error = test(file, &wanted, &request);
        return error ? error : copy_to_user(user, &request, sizeof(request));
    }
    if (wanted.type != F_UNLCK && !(wanted.type == F_RDLCK ? file->readable : file->writable))
        return -EBADF;
    error = acquire(file, &wanted, command == F_SETLKW || command == F_OFD_SETLKW);
    /* Another thread closed the descriptor meanwhile, and so no close will drop this lock. */
    if (!error && !by_file && fd_table_find(current->files, fd) != file) {
        locks_release(file, wanted.owner);
        return -EBADF;
    }
    return error;
}

static bool holds(const struct inode_locks *locks, const struct lock *wanted)
{
    const struct lock *lock;

    LIST_FOREACH(lock, &locks->held, link) {
        if (lock->is_flock && lock->owner == wanted->owner)
            return lock->type == wanted->type;
    }
    return false;
}

SYSCALL(flock, int, fd, int, operation)
{
    int kind = operation & ~LOCK_NB;

    if (kind != LOCK_SH && kind != LOCK_EX && kind != LOCK_UN)
        return -EINVAL;
    struct file *file = fd_get(fd);

    if (!file)
        return -EBADF;
    struct inode_locks *locks = file->inode->locks;
    struct lock wanted = {file, -1, kind == LOCK_SH ? F_RDLCK : F_WRLCK, true, WHOLE_FILE};

    /* As on Linux, a conversion lets go of the old lock first. */
    if (locks && (kind == LOCK_UN || !holds(locks, &wanted)))
        release_all(locks, file, true);
    int error = kind == LOCK_UN ? 0 : acquire(file, &wanted, !(operation & LOCK_NB));

    file_put(file);
    return error;
}
