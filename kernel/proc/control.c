/* A task's settings: prctl, capabilities and personality. */
#include "kernel/task/syscall.h"

#include <linux/personality.h>
#include <linux/prctl.h>
#include <linux/securebits.h>

#define QUERY_PERSONALITY UINT32_MAX

/* Gives how many 32-bit words of each set the caller's version has, or an error. */
static int read_header(struct __user_cap_header_struct *user, int *pid)
{
    struct __user_cap_header_struct header;

    if (get_user(&header, user))
        return -EFAULT;
    *pid = header.pid;
    if (header.version == _LINUX_CAPABILITY_VERSION_1)
        return _LINUX_CAPABILITY_U32S_1;
    if (header.version == _LINUX_CAPABILITY_VERSION_2 ||
        header.version == _LINUX_CAPABILITY_VERSION_3)
        return _LINUX_CAPABILITY_U32S_3;
    return put_user(&user->version, _LINUX_CAPABILITY_VERSION_3) ? -EFAULT : -EINVAL;
}

SYSCALL(capget, struct __user_cap_header_struct *, header, struct __user_cap_data_struct *, user)
{
    int pid, words = read_header(header, &pid);

    if (words < 0 || !user)
        return user || words == -EFAULT ? words : 0;
    const struct task *task = pid ? task_find(pid) : current;

    if (!task)
        return pid < 0 ? -EINVAL : -ESRCH;
    const struct cred *cred = task->cred;
    struct __user_cap_data_struct data[] = {
        {cred->effective, cred->permitted, cred->inheritable},
        {cred->effective >> 32, cred->permitted >> 32, cred->inheritable >> 32},
    };

    return copy_to_user(user, data, words * sizeof *data);
}

/* Commits a variant of the current credentials whose groups are unchanged. */
static long commit_variant(const struct cred *variant)
{
    struct cred *cred = cred_copy(current->cred, current->cred->group_count);

    if (!cred)
        return -ENOMEM;
    *cred = *variant;
    cred->references = 1;
    cred->ambient &= cred->permitted & cred->inheritable;
    cred_commit(cred);
    return 0;
}

SYSCALL(capset, struct __user_cap_header_struct *, header, const struct __user_cap_data_struct *,
        user)
{
    struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = {0};
    const struct cred *old = current->cred;
    struct cred cred = *old;
    int pid, words = read_header(header, &pid);

    if (words < 0)
        return words;
    if (copy_from_user(data, user, words * sizeof *data))
        return -EFAULT;
    cred.effective = (data[0].effective | (u64)data[1].effective << 32) & ALL_CAPABILITIES;
    cred.permitted = (data[0].permitted | (u64)data[1].permitted << 32) & ALL_CAPABILITIES;
    cred.inheritable = (data[0].inheritable | (u64)data[1].inheritable << 32) & ALL_CAPABILITIES;

    u64 may_inherit = old->bounding & (capable(CAP_SETPCAP) ? ALL_CAPABILITIES : old->permitted);

    if ((pid && pid != current->pid->number) || cred.permitted & ~old->permitted ||
        cred.effective & ~cred.permitted || cred.inheritable & ~(old->inheritable | may_inherit))
        return -EPERM;
    return commit_variant(&cred);
}

static long control_ambient(u64 action, u64 capability)
{
    struct cred cred = *current->cred;

    if (capability > CAP_LAST_CAP)
        return -EINVAL;
    switch (action) {
    case PR_CAP_AMBIENT_IS_SET:
        return !!(cred.ambient & BIT(capability));
    case PR_CAP_AMBIENT_RAISE:
        if (!(cred.permitted & cred.inheritable & BIT(capability)) ||
            cred.secure_bits & SECBIT_NO_CAP_AMBIENT_RAISE)
            return -EPERM;
        cred.ambient |= BIT(capability);
        break;
    case PR_CAP_AMBIENT_LOWER:
        cred.ambient &= ~BIT(capability);
        break;
    case PR_CAP_AMBIENT_CLEAR_ALL:
        cred.ambient = 0;
        break;
    default:
        return -EINVAL;
    }
    return commit_variant(&cred);
}

static long control_capabilities(int option, u64 value, u64 second)
{
    struct cred cred = *current->cred;
    unsigned locks = cred.secure_bits & SECURE_ALL_LOCKS;

    switch (option) {
    case PR_CAP_AMBIENT:
        return control_ambient(value, second);
    case PR_GET_KEEPCAPS:
        return !!(cred.secure_bits & SECBIT_KEEP_CAPS);
    case PR_GET_SECUREBITS:
        return cred.secure_bits;
    case PR_CAPBSET_READ:
        return value > CAP_LAST_CAP ? -EINVAL : !!(cred.bounding & BIT(value));
    case PR_SET_KEEPCAPS:
        if (value > 1 || locks & SECBIT_KEEP_CAPS_LOCKED)
            return value > 1 ? -EINVAL : -EPERM;
        cred.secure_bits = (cred.secure_bits & ~SECBIT_KEEP_CAPS) | (value ? SECBIT_KEEP_CAPS : 0);
        break;
    case PR_SET_SECUREBITS:
        if (!capable(CAP_SETPCAP) || value & ~(SECURE_ALL_BITS | SECURE_ALL_LOCKS) ||
            (value ^ cred.secure_bits) & (locks | locks >> 1))
            return -EPERM;
        cred.secure_bits = value;
        break;
    case PR_CAPBSET_DROP:
        if (!capable(CAP_SETPCAP) || value > CAP_LAST_CAP)
            return capable(CAP_SETPCAP) ? -EINVAL : -EPERM;
        cred.bounding &= ~BIT(value);
        break;
    default:
        return -EINVAL;
    }
    return commit_variant(&cred);
}

static long set_name(const char *user)
{
    char name[TASK_NAME_SIZE] = "";

    if (string_from_user(name, user, sizeof name - 1) == -EFAULT)
        return -EFAULT;
    strncpy(current->name, name, sizeof name);
    return 0;
}

SYSCALL_LIMIT(prctl, "names, capabilities, the parent-death signal, dumpable, subreaper, "
                     "no-new-privileges, the thread ID's address and timer slack, which has no "
                     "effect; EINVAL for the rest");
SYSCALL(prctl, int, option, u64, value, u64, second)
{
    struct task *task = current;
    struct process *process = task->process;

    switch (option) {
    case PR_SET_NAME:
        return set_name((const char *)value);
    case PR_GET_NAME:
        return copy_to_user((void *)value, task->name, sizeof task->name);
    case PR_SET_PDEATHSIG:
        if (value > SIGNAL_COUNT)
            return -EINVAL;
        process->parent_death_signal = (int)value;
        return 0;
    case PR_GET_PDEATHSIG:
        return put_user((int *)value, process->parent_death_signal);
    case PR_SET_DUMPABLE:
        if (value > 1)
            return -EINVAL;
        process->undumpable = !value;
        return 0;
    case PR_GET_DUMPABLE:
        return !process->undumpable;
    case PR_SET_CHILD_SUBREAPER:
        process->subreaper = value;
        return 0;
    case PR_GET_CHILD_SUBREAPER:
        return put_user((int *)value, process->subreaper);
    case PR_SET_NO_NEW_PRIVS:
        if (value != 1 || second)
            return -EINVAL;
        task->no_new_privileges = true;
        return 0;
    case PR_GET_NO_NEW_PRIVS:
        return value || second ? -EINVAL : task->no_new_privileges;
    case PR_SET_TIMERSLACK:
        task->timer_slack = value ? MIN(value, TIME_MAX) : DEFAULT_TIMER_SLACK;
        return 0;
    case PR_GET_TIMERSLACK:
        return (long)task->timer_slack;
    case PR_GET_TID_ADDRESS:
        return put_user((int **)value, task->clear_tid);
    default:
        return control_capabilities(option, value, second);
    }
}

SYSCALL_LIMIT(personality, "ADDR_NO_RANDOMIZE only");
SYSCALL(personality, unsigned, wanted)
{
    unsigned old = current->personality;

    if (wanted == QUERY_PERSONALITY)
        return old;
    if (wanted & ~ADDR_NO_RANDOMIZE)
        return -EINVAL;
    current->personality = wanted;
    return old;
}
