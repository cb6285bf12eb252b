/* The network interfaces that the program sees: a loopback, or under --net host the host's. */
#pragma once

#include "hypercall/abi_net.h"
#include "kernel/base/base.h"

#define LOOPBACK_INDEX 1
#define LOOPBACK_MTU 65536
#define HARDWARE_ADDRESS_SIZE 6

/* <linux/if.h> and <linux/if_arp.h> need a C library's <sys/socket.h>. */
enum {
    IFF_UP = 0x1,
    IFF_BROADCAST = 0x2,
    IFF_LOOPBACK = 0x8,
    IFF_RUNNING = 0x40,
    IFF_LOWER_UP = 0x10000,
    ARPHRD_LOOPBACK = 772,
};

/* Interfaces and their addresses, which never change. Gives the entry after `entry`, or NULL. */
const struct hc_interface *interface_next(const struct hc_interface *entry);
bool interface_is_link_local(const struct hc_interface *address);
/* In network byte order. */
u32 interface_netmask(const struct hc_interface *v4_address);

/* The SIOCGIF requests. -ENOTTY for any other. */
long interface_ioctl(unsigned request, void *argument);
