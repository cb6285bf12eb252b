#include "host/sandbox/sandbox.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/broker/control.h"
#include "host/broker/ram.h"
#include "host/confine/confine.h"
#include "host/sandbox/supervise.h"
#include "host/util.h"
#include "host/vmm/image.h"

static void report_panic(void)
{
    struct hc_panic panic = ram_shared()->panic;

    if (!panic.text[0]) {
        report("the guest stopped with a triple fault");
        return;
    }
    report("guest kernel panic: %.*s", (int)sizeof(panic.text), panic.text);
    for (size_t i = 0; i < ARRAY_SIZE(panic.backtrace) && panic.backtrace[i]; i++) {
        uint64_t address = panic.backtrace[i], offset;
        /* A call that never returns may be the last thing in its function. */
        const char *function = image_symbol(address - 1, &offset);

        if (function)
            report("  %#" PRIx64 " %s+%#" PRIx64, address, function, offset + 1);
        else
            report("  %#" PRIx64, address);
    }
}

static void print_stats(const struct vmm *vmm, uint64_t elapsed_ns)
{
    struct hc_counters guest = ram_shared()->counters;
    const struct {
        const char *name;
        uint64_t value;
    } counts[] = {
        {"calls.hypercall: ", guest.hypercalls},
        {"calls.exit: ", broker_call_count(HC_EXIT)},
        {"calls.ring: ", broker_call_count(HC_RING)},
        {"guest.system_calls: ", guest.system_calls},
        {"guest.page_faults: ", guest.page_faults},
        {"guest.context_switches: ", guest.context_switches},
        {"elapsed_us: ", elapsed_ns / NS_PER_US},
    };

    print_text("vmm: ", vmm->name);
    print_text("emulated: ", vmm->machine.emulated ? "yes" : "no");
    print_text("hardened: ", vmm->hardened ? "yes" : "no");
    for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
        print_text(counts[i].name, format_text("%" PRIu64, counts[i].value));
}

static int explain(enum ending ending, const char *vmm_failure)
{
    int status = broker_status();

    if (ending == ENDING_PROGRAM)
        return exit_status_from(status);
    if (ending == ENDING_TIMEOUT) {
        /* The guest may have filled stderr, and the limit has to hold all the same. */
        if (poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, 0) > 0)
            report("the program timed out");
        return EXIT_TIMED_OUT;
    }
    if (vmm_failure)
        report("%s", vmm_failure);
    else
        report_panic();
    return EXIT_FAILED;
}

void sandbox_run(const struct config *config)
{
    uint64_t start_ns = now_ns();
    size_t share_count;
    struct vmm vmm;

    broker_adopt_descriptors(config->is_container ? CONTROL_FD : STDERR_FILENO);
    supervise_prepare(config->timeout_ns);
    /* The guest applies its program's own mask. */
    umask(0);
    /* QEMU starts up while we do the rest. */
    vmm_create(&vmm, config);
    broker_prepare(config, &vmm.machine);
    atexit(broker_suspend_terminal);
    const struct share *shares = broker_shares(&share_count);

    confine_broker(config, shares, share_count);
    broker_start();
    if (config->is_container)
        control_start();
    vmm.start();

    enum ending ending = supervise(&vmm, !config->is_container);
    int status = explain(ending, vmm.stop());

    if (config->stats)
        print_stats(&vmm, now_ns() - start_ns);
    quit(status);
}
