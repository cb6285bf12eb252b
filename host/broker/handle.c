/* The handle table. A handle's index is its descriptor, so Linux does the allocating. */
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "host/broker/events.h"
#include "host/broker/hostcall.h"
#include "host/broker/internal.h"
#include "host/util.h"

#define HANDLE_LIMIT (HC_HANDLE_INDEX + 1)
#define PREALLOCATED_DESCRIPTORS 4096
#define STATE_OPEN 0x80000000U

static struct entry {
    struct handle handle;
    _Atomic uint32_t state; /* STATE_OPEN while the guest has the number, plus the holders. */
    bool registered;
    _Atomic uint64_t cookie;
} table[HANDLE_LIMIT];

void handles_prepare(void)
{
    struct rlimit limit;

    must(getrlimit(RLIMIT_NOFILE, &limit), "read the descriptor limit");
    limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_max, HANDLE_LIMIT);
    must(setrlimit(RLIMIT_NOFILE, &limit), "raise the descriptor limit");
    /* Once there are threads, each growth of Linux's table waits out an RCU grace period. */
    close(fcntl(STDERR_FILENO, F_DUPFD, MIN(limit.rlim_cur, PREALLOCATED_DESCRIPTORS) - 1));
}

static void dispose(struct handle *handle)
{
    if (handle->release)
        handle->release(handle);
    close(handle->fd);
}

int64_t handle_create(const struct handle *model)
{
    if (model->fd >= HANDLE_LIMIT) {
        dispose(&(struct handle){.fd = model->fd});
        return -EMFILE;
    }
    struct entry *entry = &table[model->fd];

    entry->handle = *model;
    entry->registered = hostcall_register(model);
    int64_t number = model->fd | (entry->registered ? HC_HANDLE_REGISTERED : 0);

    atomic_store(&entry->state, STATE_OPEN);
    return number;
}

struct handle *handle_get(uint64_t number)
{
    number &= ~(uint64_t)HC_HANDLE_REGISTERED;
    if (number >= HANDLE_LIMIT)
        return NULL;
    struct entry *entry = &table[number];
    uint32_t state = atomic_load(&entry->state);

    do {
        if (!(state & STATE_OPEN))
            return NULL;
    } while (!atomic_compare_exchange_weak(&entry->state, &state, state + 1));
    return &entry->handle;
}

void handle_put(struct handle *handle)
{
    struct entry *entry = (struct entry *)handle;

    if (atomic_fetch_sub(&entry->state, 1) != 1)
        return;
    handle_watch(handle, 0);
    if (entry->registered)
        hostcall_unregister(handle->fd);
    dispose(handle);
}

void handle_close(struct handle *handle)
{
    atomic_fetch_and(&((struct entry *)handle)->state, ~STATE_OPEN);
}

int handle_watch(struct handle *handle, uint64_t cookie)
{
    struct entry *entry = (struct entry *)handle;

    if (!atomic_exchange(&entry->cookie, cookie) == !cookie)
        return 0;
    int error = loop_watch(handle->fd, cookie != 0);

    /* epoll refuses a file that is always ready, and for which no event is due. */
    return error == -EPERM ? 0 : error;
}

void handle_ready(int fd, uint32_t events)
{
    uint64_t cookie = atomic_load(&table[fd].cookie);

    if (cookie)
        event_post(HC_EVENT_READY, events, cookie);
}

int64_t serve_close(struct call *call)
{
    handle_close(call->args[0].handle);
    return 0;
}
