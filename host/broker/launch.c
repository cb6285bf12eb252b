/* Hands the guest its program, and hears how that fares. */
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#include "host/broker/internal.h"
#include "host/util.h"

static char *record;
static size_t record_size;
static atomic_bool taken;

static int status_fd;
static atomic_int latest_status = W_STOPCODE(SIGSTOP);

static void append(const char *text)
{
    size_t size = strlen(text) + 1;

    record = resize(record, record_size + size, 1);
    memcpy(record + record_size, text, size);
    record_size += size;
}

static uint32_t append_all(char *const *texts)
{
    uint32_t count = 0;

    while (texts[count])
        append(texts[count++]);
    return count;
}

void launch_prepare(const struct config_process *process)
{
    struct hc_launch launch = process->attributes;

    record_size = offsetof(struct hc_launch, strings);
    append(process->directory);
    append(process->program);
    launch.argument_count = append_all(process->arguments);
    launch.environment_count = append_all(process->environment);
    streams_prepare(launch.streams);
    memcpy(record, &launch, offsetof(struct hc_launch, strings));
    status_fd = (int)must(eventfd(0, EFD_CLOEXEC), "create an eventfd");
}

int64_t serve_launch(struct call *call)
{
    if (taken)
        return 0;
    if (call_copy_out(&call->args[0], record, record_size) == 0)
        taken = true;
    return (int64_t)record_size;
}

int64_t serve_status(struct call *call)
{
    int before = latest_status;

    if (call->args[0].value != 0 || call->args[1].value > UINT16_MAX)
        return -EINVAL;
    /* An end is final. */
    while (WIFSTOPPED(before) &&
           !atomic_compare_exchange_weak(&latest_status, &before, (int)call->args[1].value))
        continue;
    return or_errno(eventfd_write(status_fd, 1));
}

int broker_status_fd(void)
{
    return status_fd;
}

int broker_status(void)
{
    return latest_status;
}
