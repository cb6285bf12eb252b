#include "kernel/pseudo/system.h"

#include "kernel/base/page.h"
#include "kernel/task/syscall.h"

#include <linux/sysinfo.h>

/* Programs choose features by the release, so it is that of the Linux whose ABI this follows. */
struct new_utsname system_name = {
    .sysname = "Linux",
    .nodename = "picket",
    .release = "6.1.0-picket",
    .version = "#1 SMP picket " PICKET_VERSION,
    .machine = ARCH_NAME,
    .domainname = "(none)",
};

SYSCALL(uname, struct new_utsname *, name)
{
    return put_user(name, system_name);
}

static long set_name(char *field, const void *user, unsigned length)
{
    char name[__NEW_UTS_LEN + 1] = "";

    if (!capable(CAP_SYS_ADMIN))
        return -EPERM;
    if (length >= sizeof name)
        return -EINVAL;
    if (copy_from_user(name, user, length))
        return -EFAULT;
    memcpy(field, name, sizeof name);
    return 0;
}

SYSCALL(sethostname, const void *, name, unsigned, length)
{
    return set_name(system_name.nodename, name, length);
}

SYSCALL(setdomainname, const void *, name, unsigned, length)
{
    return set_name(system_name.domainname, name, length);
}

SYSCALL(sysinfo, struct sysinfo *, user)
{
    struct sysinfo info;

    memset(&info, 0, sizeof info);
    info.uptime = (long)(clock_monotonic() / NS_PER_SECOND);
    info.totalram = memory_usage.total * PAGE_SIZE;
    info.freeram = memory_usage.free * PAGE_SIZE;
    info.procs = MIN(task_totals.live, UINT16_MAX);
    info.mem_unit = 1;
    sched_load_averages(info.loads);
    return copy_to_user(user, &info, sizeof info);
}
