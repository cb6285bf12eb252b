#include "kernel/net/interfaces.h"

#include "kernel/base/user.h"
#include "kernel/net/host_socket.h"

#include <linux/sockios.h>

#define LOOPBACK_FLAGS (IFF_UP | IFF_LOOPBACK | IFF_RUNNING | IFF_LOWER_UP)
#define V6_LINK_LOCAL_PREFIX 0xfe
#define TRANSMIT_QUEUE_LENGTH 1000

struct ifreq {
    char name[16];
    union {
        struct sockaddr_in address;
        struct {
            u16 type;
            u8 bytes[HARDWARE_ADDRESS_SIZE];
        } hardware;
        short flags;
        int number;
        char room[24];
    };
};

struct ifconf {
    int length;
    struct ifreq *requests;
};

static const struct hc_interface loopback[] = {
    {LOOPBACK_INDEX, LOOPBACK_FLAGS, LOOPBACK_MTU, ARPHRD_LOOPBACK, .name = "lo"},
    {LOOPBACK_INDEX, LOOPBACK_FLAGS, .family = AF_INET, .prefix_length = 8,
     .address = {127, 0, 0, 1}, .name = "lo"},
    {LOOPBACK_INDEX, LOOPBACK_FLAGS, .family = AF_INET6, .prefix_length = 128,
     .address = {[15] = 1}, .name = "lo"},
};

const struct hc_interface *interface_next(const struct hc_interface *entry)
{
    static const struct hc_interface *table;
    static size_t size;

    if (!table && host_flag(HC_BOOT_HOST_NET)) {
        table = host_table(HC_INTERFACES, &size);
    } else if (!table) {
        table = loopback;
        size = sizeof(loopback);
    }
    entry = entry ? entry + 1 : table;
    return entry < table + size / sizeof(*table) ? entry : NULL;
}

bool interface_is_link_local(const struct hc_interface *address)
{
    return address->family == AF_INET6 && address->address[0] == V6_LINK_LOCAL_PREFIX;
}

u32 interface_netmask(const struct hc_interface *v4_address)
{
    return network32((u32) ~((u64)UINT32_MAX >> v4_address->prefix_length));
}

static struct sockaddr_in v4_socket_address(u32 v4)
{
    return (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {v4}};
}

static u32 v4_address_of(const struct hc_interface *entry)
{
    u32 v4;

    memcpy(&v4, entry->address, sizeof(v4));
    return v4;
}

static long list_addresses(struct ifconf *user)
{
    struct ifconf list;
    int used = 0;

    if (get_user(&list, user))
        return -EFAULT;
    for (const struct hc_interface *entry = NULL; (entry = interface_next(entry));) {
        struct ifreq request = {.room = {0}};

        if (entry->family != AF_INET)
            continue;
        if (list.requests && used + (int)sizeof(request) > list.length)
            break;
        memcpy(request.name, entry->name, sizeof(request.name));
        request.address = v4_socket_address(v4_address_of(entry));
        if (list.requests && copy_to_user((char *)list.requests + used, &request, sizeof(request)))
            return -EFAULT;
        used += sizeof(request);
    }
    return put_user(&user->length, used);
}

/* By name, or with NULL by index. */
static const struct hc_interface *interface_find(const char *name, u32 index, int family)
{
    const struct hc_interface *entry = NULL;

    while ((entry = interface_next(entry)))
        if (entry->family == family &&
            (name ? !strncmp(name, entry->name, sizeof(entry->name) - 1) : index == entry->index))
            break;
    return entry;
}

static int describe_address(unsigned command, struct ifreq *request)
{
    const struct hc_interface *entry = interface_find(request->name, 0, AF_INET);

    if (!entry)
        return -EADDRNOTAVAIL;

    u32 v4 = v4_address_of(entry);

    if (command == SIOCGIFNETMASK)
        v4 = interface_netmask(entry);
    else if (command == SIOCGIFBRDADDR)
        v4 = entry->flags & IFF_BROADCAST ? v4 | ~interface_netmask(entry) : 0;
    request->address = v4_socket_address(v4);
    return 0;
}

static int describe(unsigned command, struct ifreq *request)
{
    const struct hc_interface *link =
        interface_find(command == SIOCGIFNAME ? NULL : request->name, request->number, AF_UNSPEC);

    if (!link)
        return -ENODEV;
    switch (command) {
    case SIOCGIFNAME:
        memcpy(request->name, link->name, sizeof(request->name));
        return 0;
    case SIOCGIFFLAGS:
        request->flags = (short)link->flags;
        return 0;
    case SIOCGIFINDEX:
        request->number = (int)link->index;
        return 0;
    case SIOCGIFMTU:
        request->number = (int)link->mtu;
        return 0;
    case SIOCGIFMETRIC:
        request->number = 0;
        return 0;
    case SIOCGIFTXQLEN:
        request->number = TRANSMIT_QUEUE_LENGTH;
        return 0;
    case SIOCGIFHWADDR:
        request->hardware.type = link->hardware_type;
        memcpy(request->hardware.bytes, link->address, HARDWARE_ADDRESS_SIZE);
        return 0;
    default:
        return describe_address(command, request);
    }
}

long interface_ioctl(unsigned request, void *argument)
{
    struct ifreq description;

    switch (request) {
    case SIOCGIFCONF:
        return list_addresses(argument);
    case SIOCGIFNAME:
    case SIOCGIFFLAGS:
    case SIOCGIFINDEX:
    case SIOCGIFMTU:
    case SIOCGIFMETRIC:
    case SIOCGIFTXQLEN:
    case SIOCGIFHWADDR:
    case SIOCGIFADDR:
    case SIOCGIFDSTADDR:
    case SIOCGIFBRDADDR:
    case SIOCGIFNETMASK:
        break;
    default:
        return -ENOTTY;
    }

    int error = copy_from_user(&description, argument, sizeof(description));

    if (!error)
        error = describe(request, &description);
    return error ? error : copy_to_user(argument, &description, sizeof(description));
}
