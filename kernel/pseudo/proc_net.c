/* The network's part of /proc. */
#include "kernel/net/inbox.h"
#include "kernel/net/interfaces.h"
#include "kernel/net/ip.h"
#include "kernel/pseudo/proc.h"

#define SCOPE_HOST 0x10
#define SCOPE_LINK 0x20
#define ADDRESS_IS_PERMANENT 0x80

#define STRING_OF(text) #text
#define DIGITS_OF(number) STRING_OF(number)

/* Linux prints an address as 32-bit words, each in the CPU's byte order. */
static void print_endpoint(struct text *text, const struct endpoint *endpoint, int family)
{
    for (int word = family == AF_INET ? 3 : 0; word < 4; word++)
        text_print(text, "%08X", endpoint->ip.s6_addr32[word]);
    text_print(text, ":%04X ", endpoint->port);
}

static void print_socket(struct text *text, const struct socket *socket, unsigned row)
{
    text_print(text, "%4u: ", row);
    print_endpoint(text, &socket->ip.local, socket->family);
    print_endpoint(text, &socket->ip.remote, socket->family);
    text_print(text, "%02X 00000000:%08lX 00:00000000 00000000 %5u        0 %lu 1\n",
               loopback_state(socket), socket->inbox.bytes.length + socket->backlog_length,
               socket->ip.owner, socket->file ? socket->file->inode->number : 0);
}

static void show_sockets(struct text *text, int protocol, int family)
{
    unsigned row = 0;

    /* The host does not tell whom else it talks to. */
    if (host_flag(HC_BOOT_HOST_NET)) {
        text->error = -EACCES;
        return;
    }
    text_print(text, "  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt"
                     "   uid  timeout inode\n");
    for (const struct socket *socket = NULL; (socket = port_next_socket(protocol, socket));)
        if (socket->family == family &&
            (protocol == IPPROTO_UDP || loopback_state(socket) != TCP_STATE_CLOSE))
            print_socket(text, socket, row++);
}

static void show_tcp(struct text *text)
{
    show_sockets(text, IPPROTO_TCP, AF_INET);
}

static void show_tcp6(struct text *text)
{
    show_sockets(text, IPPROTO_TCP, AF_INET6);
}

static void show_udp(struct text *text)
{
    show_sockets(text, IPPROTO_UDP, AF_INET);
}

static void show_udp6(struct text *text)
{
    show_sockets(text, IPPROTO_UDP, AF_INET6);
}

static void show_v6_addresses(struct text *text)
{
    for (const struct hc_interface *entry = NULL; (entry = interface_next(entry));) {
        int scope = interface_is_link_local(entry) ? SCOPE_LINK : 0;

        if (entry->family != AF_INET6)
            continue;
        for (size_t i = 0; i < sizeof(entry->address); i++)
            text_print(text, "%02x", entry->address[i]);
        text_print(text, " %02x %02x %02x %02x %8s\n", entry->index, entry->prefix_length,
                   entry->flags & IFF_LOOPBACK ? SCOPE_HOST : scope, ADDRESS_IS_PERMANENT,
                   entry->name);
    }
}

// clang-format off
const struct entry net_entries[] = {
    SHOWN("if_inet6", show_v6_addresses),
    SHOWN("tcp", show_tcp),
    SHOWN("tcp6", show_tcp6),
    SHOWN("udp", show_udp),
    SHOWN("udp6", show_udp6),
    {0},
};

const struct entry net_sysctl_entries[] = {
    DIRECTORY("core",
              NUMBER("somaxconn", SOMAXCONN),
              NUMBER("rmem_default", BUFFER_DEFAULT),
              NUMBER("wmem_default", BUFFER_DEFAULT),
              NUMBER("rmem_max", BUFFER_MAX),
              NUMBER("wmem_max", BUFFER_MAX)),
    DIRECTORY("ipv4",
              FIXED("ip_local_port_range",
                    DIGITS_OF(EPHEMERAL_FIRST) "\t" DIGITS_OF(EPHEMERAL_LAST))),
    {0},
};
// clang-format on
