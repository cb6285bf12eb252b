/*
 * The host's network interfaces, for a guest under --net host: getaddrinfo gives no address of a
 * family unless some interface has one. They are read before confinement, which bars netlink.
 */
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <netpacket/packet.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "host/broker/sockets.h"
#include "host/util.h"

static struct hc_interface *interfaces;
static size_t interface_count;

static void describe_link(struct hc_interface *entry, const struct sockaddr_ll *link, int fd)
{
    struct ifreq request = {0};

    memcpy(request.ifr_name, entry->name, IFNAMSIZ);
    if (!ioctl(fd, SIOCGIFMTU, &request))
        entry->mtu = request.ifr_mtu;
    if (link) {
        entry->hardware_type = link->sll_hatype;
        memcpy(entry->address, link->sll_addr, sizeof(link->sll_addr));
    }
}

static void describe_address(struct hc_interface *entry, const struct ifaddrs *source)
{
    bool is_v4 = source->ifa_addr->sa_family == AF_INET;
    size_t size = is_v4 ? sizeof(struct in_addr) : sizeof(struct in6_addr);
    size_t offset =
        is_v4 ? offsetof(struct sockaddr_in, sin_addr) : offsetof(struct sockaddr_in6, sin6_addr);

    entry->family = source->ifa_addr->sa_family;
    memcpy(entry->address, (const uint8_t *)source->ifa_addr + offset, size);
    for (size_t i = 0; i < size; i++)
        entry->prefix_length += __builtin_popcount(((uint8_t *)source->ifa_netmask)[offset + i]);
}

static void interface_add(const struct ifaddrs *source, int fd)
{
    int family = source->ifa_addr ? source->ifa_addr->sa_family : AF_PACKET;
    struct hc_interface entry = {.index = if_nametoindex(source->ifa_name),
                                 .flags = source->ifa_flags};

    snprintf(entry.name, sizeof(entry.name), "%s", source->ifa_name);
    if (family == AF_PACKET)
        describe_link(&entry, (const struct sockaddr_ll *)source->ifa_addr, fd);
    else if (family == AF_INET || family == AF_INET6)
        describe_address(&entry, source);
    else
        return;
    interfaces = resize(interfaces, interface_count + 1, sizeof(entry));
    interfaces[interface_count++] = entry;
}

void interfaces_record(void)
{
    const char *action = "list the host's network interfaces";
    int fd = (int)must(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), action);
    struct ifaddrs *list;

    must(getifaddrs(&list), action);
    for (const struct ifaddrs *each = list; each; each = each->ifa_next)
        interface_add(each, fd);
    freeifaddrs(list);
    close(fd);
}

int64_t serve_interfaces(struct call *call)
{
    return socket_table_out(&call->args[0], interfaces, interface_count * sizeof(*interfaces));
}
