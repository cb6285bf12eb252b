/*
 * The options of host sockets.
 *
 * Servers set up to five on each connection, which would cost more crossings than a short one needs
 * in all. But keep-alive does nothing within a second, nor TCP_NODELAY before the second send. So
 * those wait until then and go in one call, or never if the connection ends first.
 */
#include "kernel/net/host_socket.h"
#include "kernel/sched/timer.h"

#define LONGEST_DELAY (500 * NS_PER_MS)

_Static_assert(OPTION_COUNT <= 64, "unsent_options has a bit for each option");

static LIST_HEAD(, socket) unsent;

void host_options_forget(struct socket *socket)
{
    if (socket->ip.unsent_options)
        LIST_REMOVE(socket, ip.unsent_link);
    socket->ip.unsent_options = 0;
}

/* The values are in range, so the host has no reason to refuse them. */
void host_options_flush(struct socket *socket)
{
    struct hc_option batch[HC_OPTION_BATCH];
    size_t count = 0;

    for (u64 rest = socket->ip.unsent_options; rest; rest &= rest - 1) {
        unsigned number = __builtin_ctzl(rest);

        ASSERT(count < HC_OPTION_BATCH);
        batch[count++] = (struct hc_option){option_rules[number].level, option_rules[number].name,
                                            socket->options.numbers[number]};
    }
    if (!count)
        return;
    host_options_forget(socket);
    host_call(HC_OPTIONS_SET, hc_value(socket->ip.stream.handle),
              hc_bytes(batch, count * sizeof(batch[0])));
}

static void flush_all(struct timer *timer)
{
    while (!LIST_EMPTY(&unsent))
        host_options_flush(LIST_FIRST(&unsent));
}

void host_option_defer(struct socket *socket, enum option_number number)
{
    static struct timer timer = {.expire = flush_all};

    if (!socket->ip.unsent_options)
        LIST_INSERT_HEAD(&unsent, socket, ip.unsent_link);
    socket->ip.unsent_options |= BIT(number);
    if (!timer.cpu)
        timer_start(&timer, deadline_after(LONGEST_DELAY));
}

int host_option_set(struct socket *socket, int level, int name, const void *value, size_t length)
{
    socket->ip.batch.may_hold = false;
    return (int)host_socket_call(socket, HC_OPTION_SET, hc_value(level), hc_value(name),
                                 hc_bytes(value, length));
}

long host_option_get(struct socket *socket, int level, int name, void *value, size_t room)
{
    if (level != SOL_SOCKET || name != SO_ERROR)
        host_options_flush(socket);
    return host_socket_call(socket, HC_OPTION_GET, hc_value(level), hc_value(name),
                            hc_bytes(value, room));
}
