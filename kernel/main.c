/* Start-up. */
#include "kernel/mm/page.h"
#include "kernel/platform.h"
#include "kernel/proc/launch.h"
#include "kernel/proc/lifecycle.h"

const struct platform *platform;
const char *kernel_command_line = "";

void platform_attach(struct boot_info *boot)
{
    platform = boot->has_broker ? &broker_platform : &standalone_platform;
    platform->attach(boot);
}

void kernel_main(const struct boot_info *boot)
{
    page_init(boot);
    sched_init(MIN(MAX(boot->cpu_count, 1), MAX_CPUS));
    arch_init(boot);
    platform->connect();
    task_create_init(init_main);
    sched_run_idle();
}
