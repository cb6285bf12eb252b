/* Start-up, and the operations that concern the guest as a whole. */
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#include "host/broker/internal.h"
#include "host/broker/prepare.h"
#include "host/broker/ram.h"
#include "host/util.h"

struct broker broker;

static void write_boot_record(const struct config *config)
{
    struct hc_boot *boot = &broker.shared->boot;

    *boot = (struct hc_boot){
        .magic = HC_MAGIC,
        .version = HC_VERSION,
        .vmm = broker.machine.vmm,
        .transports = broker.machine.transports,
        .preferred = config->transport,
        .flags = (config->trace ? HC_BOOT_TRACE : 0) | (config->host_net ? HC_BOOT_HOST_NET : 0) |
                 (broker.machine.emulated ? HC_BOOT_EMULATED : 0) |
                 (broker.may_poll ? 0 : HC_BOOT_NO_POLL),
        .cpus = config->cpus,
    };
    must(getrandom(boot->seed, sizeof(boot->seed), 0), "seed the guest");
    snprintf(boot->hostname, sizeof(boot->hostname), "%s", config->hostname);
}

/* Our tables are large and sparse, and some hosts would fill them 2 MiB at a time. */
static void keep_tables_in_small_pages(void)
{
    extern char edata[], end[];
    char *start = edata - (uintptr_t)edata % (uintptr_t)getpagesize();

    madvise(start, (size_t)(end - start), MADV_NOHUGEPAGE);
}

void broker_prepare(const struct config *config, const struct broker_machine *machine)
{
    broker = (struct broker){
        .machine = *machine,
        .shared = ram_shared(),
        .cpus = config->cpus,
        .may_poll = usable_cpus() > 1,
    };
    keep_tables_in_small_pages();
    write_boot_record(config);
    handles_prepare();
    loop_prepare();
    clock_prepare();
    mounts_prepare(config);
    launch_prepare(config->process);
    files_prepare(config);
    sockets_prepare(config);
}

void broker_wake(_Atomic uint32_t *wake)
{
    if (!atomic_load(wake))
        return;
    uint32_t cpu = atomic_exchange(wake, 0) - 1;

    if (cpu < broker.cpus)
        broker.machine.interrupt(cpu);
}

int64_t serve_log(struct call *call)
{
    const char *text = call->args[0].in;
    size_t length = call->args[0].length;

    if (length && text[length - 1] == '\n')
        length--;
    print_line(call->args[1].value ? "" : "picket: ", text, length);
    return 0;
}

int64_t serve_release(struct call *call)
{
    return ram_release(call->args[0].value, call->args[1].value);
}
