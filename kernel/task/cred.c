/* User and group IDs, and capabilities. They mean something only inside the guest. */
#include "kernel/task/syscall.h"

#include <linux/securebits.h>

#define UNCHANGED UINT32_MAX
/* Those that follow the file-system user ID. */
#define FILE_CAPABILITIES                                                                  \
    (BIT(CAP_CHOWN) | BIT(CAP_DAC_OVERRIDE) | BIT(CAP_DAC_READ_SEARCH) | BIT(CAP_FOWNER) | \
     BIT(CAP_FSETID) | BIT(CAP_LINUX_IMMUTABLE) | BIT(CAP_MKNOD) | BIT(CAP_MAC_OVERRIDE))

enum id_kind {
    USER,
    GROUP,
};

void cred_put(struct cred *cred)
{
    if (!--cred->references)
        kfree(cred);
}

struct cred *cred_copy(const struct cred *cred, unsigned group_count)
{
    struct cred *copy = kmalloc(sizeof *copy + group_count * sizeof *copy->groups);

    if (!copy)
        return NULL;
    memcpy(copy, cred, sizeof *copy + MIN(group_count, cred->group_count) * sizeof *copy->groups);
    copy->references = 1;
    copy->group_count = group_count;
    return copy;
}

void cred_commit(struct cred *cred)
{
    cred_put(current->cred);
    current->cred = cred;
}

static int compare_ids(const void *a, const void *b)
{
    return (*(const u32 *)a > *(const u32 *)b) - (*(const u32 *)a < *(const u32 *)b);
}

void cred_sort_groups(struct cred *cred)
{
    qsort(cred->groups, cred->group_count, sizeof *cred->groups, compare_ids);
}

bool cred_in_group(const struct cred *cred, u32 gid)
{
    return gid == cred->group.fs ||
           bsearch(&gid, cred->groups, cred->group_count, sizeof gid, compare_ids);
}

bool capable(int capability)
{
    return current->cred->effective & BIT(capability);
}

bool task_may_inspect(const struct task *task)
{
    const struct cred *own = current->cred, *other = task->cred;

    return task->process == current->process || capable(CAP_SYS_PTRACE) ||
           (ids_all_are(&other->user, own->user.fs) && ids_all_are(&other->group, own->group.fs) &&
            !task->process->undumpable && !(other->permitted & ~own->permitted));
}

void cred_apply_exec(struct cred *cred)
{
    bool as_root =
        !(cred->secure_bits & SECBIT_NOROOT) && !(cred->user.real && cred->user.effective);
    u64 most = current->no_new_privileges ? cred->permitted : ALL_CAPABILITIES;

    cred->user.saved = cred->user.fs = cred->user.effective;
    cred->group.saved = cred->group.fs = cred->group.effective;
    cred->permitted = cred->ambient | (as_root ? (cred->bounding | cred->inheritable) & most : 0);
    cred->effective = as_root && !cred->user.effective ? cred->permitted : cred->ambient;
    cred->secure_bits &= ~SECBIT_KEEP_CAPS;
}

static void follow_user_change(struct cred *cred, const struct ids *old)
{
    if (cred->secure_bits & SECBIT_NO_SETUID_FIXUP)
        return;
    if (ids_include(old, 0) && !ids_include(&cred->user, 0)) {
        cred->ambient = 0;
        if (!(cred->secure_bits & SECBIT_KEEP_CAPS))
            cred->permitted = cred->effective = 0;
    }
    if (!old->effective != !cred->user.effective)
        cred->effective = cred->user.effective ? 0 : cred->permitted;
    else if (!old->fs != !cred->user.fs)
        cred->effective = (cred->effective & ~FILE_CAPABILITIES) |
                          (cred->user.fs ? 0 : cred->permitted & FILE_CAPABILITIES);
}

static struct ids own_ids(enum id_kind kind)
{
    return kind == USER ? current->cred->user : current->cred->group;
}

static bool may_choose(enum id_kind kind)
{
    return capable(kind == USER ? CAP_SETUID : CAP_SETGID);
}

static long commit_ids(enum id_kind kind, struct ids ids)
{
    struct cred *cred = cred_copy(current->cred, current->cred->group_count);
    struct ids old = own_ids(kind);

    if (!cred)
        return -ENOMEM;
    *(kind == USER ? &cred->user : &cred->group) = ids;
    if (kind == USER)
        follow_user_change(cred, &old);
    if (ids.effective != old.effective || ids.fs != old.fs) {
        current->process->undumpable = true;
        current->process->parent_death_signal = 0;
    }
    cred_commit(cred);
    return 0;
}

static long set_three(enum id_kind kind, u32 real, u32 effective, u32 saved)
{
    struct ids old = own_ids(kind);
    struct ids ids = {real == UNCHANGED ? old.real : real,
                      effective == UNCHANGED ? old.effective : effective,
                      saved == UNCHANGED ? old.saved : saved, 0};

    ids.fs = ids.effective;
    if (!may_choose(kind) && !(ids_include(&old, ids.real) && ids_include(&old, ids.effective) &&
                               ids_include(&old, ids.saved)))
        return -EPERM;
    return commit_ids(kind, ids);
}

static long set_two(enum id_kind kind, u32 real, u32 effective)
{
    struct ids old = own_ids(kind);
    bool saves = real != UNCHANGED || (effective != UNCHANGED && effective != old.real);

    if (real != UNCHANGED && real != old.real && real != old.effective && !may_choose(kind))
        return -EPERM;
    if (effective == UNCHANGED)
        effective = old.effective;
    return set_three(kind, real, effective, saves ? effective : UNCHANGED);
}

static long set_one(enum id_kind kind, u32 id)
{
    struct ids old = own_ids(kind);

    if (id == UNCHANGED)
        return -EINVAL;
    if (may_choose(kind))
        return set_three(kind, id, id, id);
    return id == old.real || id == old.saved ? set_three(kind, UNCHANGED, id, UNCHANGED) : -EPERM;
}

static long set_for_files(enum id_kind kind, u32 id)
{
    struct ids ids = own_ids(kind);
    u32 old = ids.fs;

    ids.fs = id;
    if (id != UNCHANGED && (ids_include(&ids, id) || may_choose(kind)))
        commit_ids(kind, ids);
    return old;
}

static long get_three(enum id_kind kind, u32 *real, u32 *effective, u32 *saved)
{
    struct ids ids = own_ids(kind);

    return put_user(real, ids.real) || put_user(effective, ids.effective) ||
                   put_user(saved, ids.saved)
               ? -EFAULT
               : 0;
}

// clang-format off
SYSCALL(setuid, u32, id) { return set_one(USER, id); }
SYSCALL(setgid, u32, id) { return set_one(GROUP, id); }
SYSCALL(setreuid, u32, real, u32, effective) { return set_two(USER, real, effective); }
SYSCALL(setregid, u32, real, u32, effective) { return set_two(GROUP, real, effective); }
SYSCALL(setresuid, u32, real, u32, id, u32, saved) { return set_three(USER, real, id, saved); }
SYSCALL(setresgid, u32, real, u32, id, u32, saved) { return set_three(GROUP, real, id, saved); }
SYSCALL(setfsuid, u32, id) { return set_for_files(USER, id); }
SYSCALL(setfsgid, u32, id) { return set_for_files(GROUP, id); }
SYSCALL(getresuid, u32 *, real, u32 *, id, u32 *, saved) { return get_three(USER, real, id, saved); }
SYSCALL(getresgid, u32 *, real, u32 *, id, u32 *, saved) { return get_three(GROUP, real, id, saved); }
SYSCALL_UNLOCKED(getuid, void) { return own_ids(USER).real; }
SYSCALL_UNLOCKED(getgid, void) { return own_ids(GROUP).real; }
SYSCALL_UNLOCKED(geteuid, void) { return own_ids(USER).effective; }
SYSCALL_UNLOCKED(getegid, void) { return own_ids(GROUP).effective; }
// clang-format on

SYSCALL(getgroups, int, room, u32 *, groups)
{
    const struct cred *cred = current->cred;

    if (room < 0 || (room && room < cred->group_count))
        return -EINVAL;
    if (room && copy_to_user(groups, cred->groups, cred->group_count * sizeof *groups))
        return -EFAULT;
    return cred->group_count;
}

SYSCALL(setgroups, unsigned, count, const u32 *, groups)
{
    if (!capable(CAP_SETGID) || count > NGROUPS_MAX)
        return capable(CAP_SETGID) ? -EINVAL : -EPERM;
    struct cred *cred = cred_copy(current->cred, count);

    if (!cred || copy_from_user(cred->groups, groups, count * sizeof *groups)) {
        kfree(cred);
        return cred ? -EFAULT : -ENOMEM;
    }
    cred_sort_groups(cred);
    if (count && cred->groups[count - 1] == UNCHANGED) {
        kfree(cred);
        return -EINVAL;
    }
    cred_commit(cred);
    return 0;
}
