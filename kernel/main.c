/* Start-up: the one place that knows every layer. */
#include "kernel/main.h"

#include "kernel/base/page.h"
#include "kernel/brokered/brokered.h"
#include "kernel/fs/vfs.h"
#include "kernel/ipc/pipe.h"
#include "kernel/proc/launch.h"
#include "kernel/proc/lifecycle.h"
#include "kernel/pseudo/devices.h"
#include "kernel/standalone/standalone.h"

void platform_attach(struct boot_info *boot)
{
    platform = boot->has_broker ? &broker_platform : &standalone_platform;
    platform->attach(boot);
}

void kernel_main(const struct boot_info *boot)
{
    page_init(boot);
    sched_init(MIN(MAX(boot->cpu_count, 1), MAX_CPUS), memory_relieve);
    special_files = (struct special_files){.open_fifo = fifo_open, .open_device = device_open};
    arch_init(boot);
    platform->connect();
    task_create_init(init_main);
    sched_run_idle();
}
