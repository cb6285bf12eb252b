/* Sends and receives on many sockets in one request. */
#include <errno.h>
#include <linux/sock_diag.h>
#include <sys/socket.h>

#include "host/broker/loop.h"
#include "host/broker/sockets.h"

/* Room for the overhead of small segments, where the peer's window is small. */
#define AMPLE_BUFFER (16 * HC_EXCHANGE_SIZE)

/* Linux grants an empty queue this much even when TCP's memory has run out. */
static bool has_room(int fd)
{
    uint32_t memory[SK_MEMINFO_VARS];

    return getsockopt(fd, SOL_SOCKET, SO_MEMINFO, memory, &(socklen_t){sizeof(memory)}) == 0 &&
           memory[SK_MEMINFO_WMEM_QUEUED] == 0 && memory[SK_MEMINFO_SNDBUF] >= AMPLE_BUFFER;
}

static struct hc_exchanged transfer(uint32_t number, struct iovec *buffer, bool sending)
{
    struct handle *handle = handle_get(number);
    struct call call = {.args = {{.handle = handle}, {.vector = buffer, .length = 1}}};
    struct hc_exchanged result = {.count = handle ? socket_check(handle, 0) : -EBADF};

    if (!result.count)
        result.count = (int32_t)(sending ? serve_send : serve_receive)(&call);
    result.has_room = !sending && result.count > 0 && has_room(handle->fd);
    if (handle)
        handle_put(handle);
    return result;
}

int64_t serve_exchange(struct call *call)
{
    const uint32_t *handles = call->args[0].in;
    size_t count = call->args[1].length;
    struct hc_exchanged results[HC_EXCHANGE_MAX];

    if (count > HC_EXCHANGE_MAX || call->args[0].length != count * sizeof(*handles) ||
        call->args[3].length < count * sizeof(*results))
        return -EINVAL;
    for (size_t i = 0; i < count; i++)
        results[i] = transfer(handles[i], &call->args[1].vector[i], i < call->args[2].value);
    call_copy_out(&call->args[3], results, count * sizeof(*results));
    return loop_collect_for_guest();
}
