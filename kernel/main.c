/* Start-up. */
#include "kernel/host/io.h"
#include "kernel/mm/page.h"
#include "kernel/proc/launch.h"
#include "kernel/proc/lifecycle.h"
#include "kernel/syscall/dispatch.h"

void kernel_main(const struct boot_info *boot)
{
    if (!boot->has_broker)
        panic("there is no broker");
    host_attach();

    struct hc_boot *settings = &host_shared->boot;

    page_init(boot);
    sched_init(MIN(MAX(settings->cpus, 1), MAX_CPUS));
    arch_init(boot);
    host_connect();
    host_synchronize_clock();
    random_seed(settings->seed, sizeof settings->seed);
    memset(settings->seed, 0, sizeof settings->seed);
    strlcpy(system_name.nodename, settings->hostname, sizeof system_name.nodename);
    tracing = host_flag(HC_BOOT_TRACE);
    task_create_init(init_main);
    sched_run_idle();
}
