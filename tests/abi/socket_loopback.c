/* A network that is only a loopback: wildcards, control messages and the list of interfaces. */
#include "socket.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <sched.h>

static struct ifreq ask_interface(int request)
{
    struct ifreq answer = {.ifr_name = "lo"};

    OK(ioctl(OK(socket(AF_INET, SOCK_DGRAM, 0)), request, &answer));
    return answer;
}

/* In picket it is so already. On Linux this keeps wildcard listeners off the real network. */
static void enter_private_network(void)
{
    struct ifreq up = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    struct if_nameindex *interfaces = if_nameindex();

    CHECK(interfaces);
    if (!interfaces[1].if_index)
        return;
    if (unshare(CLONE_NEWUSER | CLONE_NEWNET))
        skip("this Linux gives no network namespace");
    OK(ioctl(OK(socket(AF_INET, SOCK_DGRAM, 0)), SIOCSIFFLAGS, &up));
}

TEST(dual_stack)
{
    enter_private_network();

    int listener = listener_at(ip_address("::", 0));
    int port = port_of(listener);
    int client = connected_socket(SOCK_STREAM, ip_address("127.0.0.1", port));
    int server = OK(accept(listener, NULL, NULL));

    CHECK(same_address(peer_address(server), ip_address("::ffff:127.0.0.1", port_of(client))));
    CHECK(same_address(own_address(server), ip_address("::ffff:127.0.0.1", port)));
    client = connected_socket(SOCK_STREAM, ip_address("::", port));
    CHECK(same_address(peer_address(client), ip_address("::1", port)));
    CHECK_ERRNO(bind_to(OK(socket(AF_INET, SOCK_STREAM, 0)), ip_address("0.0.0.0", port)),
                EADDRINUSE);
    CHECK_ERRNO(set_option(listener, IPPROTO_IPV6, IPV6_V6ONLY, 1), EINVAL);
}

TEST(v6_only)
{
    enter_private_network();

    int v6 = OK(socket(AF_INET6, SOCK_STREAM, 0));

    OK(set_option(v6, IPPROTO_IPV6, IPV6_V6ONLY, 1));
    CHECK_ERRNO(bind_to(v6, ip_address("::ffff:127.0.0.1", 0)), EINVAL);
    OK(bind_to(v6, ip_address("::", 0)));
    OK(listen(v6, 1));
    CHECK_ERRNO(
        connect_to(OK(socket(AF_INET, SOCK_STREAM, 0)), ip_address("127.0.0.1", port_of(v6))),
        ECONNREFUSED);
    pair_through(listener_at(ip_address("0.0.0.0", port_of(v6))));
}

TEST(exact_address_beats_wildcard)
{
    enter_private_network();

    int exact = OK(socket(AF_INET, SOCK_DGRAM, 0));
    int wild = OK(socket(AF_INET, SOCK_DGRAM, 0));
    int sender = OK(socket(AF_INET, SOCK_DGRAM, 0));

    OK(set_option(exact, SOL_SOCKET, SO_REUSEADDR, 1));
    OK(set_option(wild, SOL_SOCKET, SO_REUSEADDR, 1));
    OK(bind_to(exact, ip_address("127.0.0.2", 0)));
    OK(bind_to(wild, ip_address("0.0.0.0", port_of(exact))));
    OK(send_to(sender, "exact", own_address(exact)));
    OK(send_to(sender, "wild", ip_address("127.0.0.3", port_of(exact))));
    CHECK_STR(receive_text(exact, 100, 0), "exact");
    CHECK_STR(receive_text(wild, 100, 0), "wild");
    CHECK_RANGE(port_of(sender), 32768, 60999);
}

/* Sends the socket a datagram, and gives the data of the one control message that comes with it. */
static const void *control_of_datagram(int fd, struct address to, int level, int type)
{
    static struct cmsghdr control[8];
    struct msghdr header = {.msg_control = control, .msg_controllen = sizeof(control)};

    OK(send_to(fd, "", to));
    OK(recvmsg(fd, &header, 0));
    CHECK_EQ(header.msg_controllen, CMSG_ALIGN(control->cmsg_len));
    CHECK_EQ(control->cmsg_level, level);
    CHECK_EQ(control->cmsg_type, type);
    return control + 1;
}

TEST(packet_information)
{
    enter_private_network();

    int fd = bound_socket(SOCK_DGRAM, ip_address("0.0.0.0", 0));
    struct address to = ip_address("127.0.0.9", port_of(fd));

    OK(set_option(fd, IPPROTO_IP, IP_PKTINFO, 1));

    const struct in_pktinfo *info = control_of_datagram(fd, to, IPPROTO_IP, IP_PKTINFO);

    CHECK_EQ(info->ipi_addr.s_addr, to.v4.sin_addr.s_addr);
    CHECK_EQ(info->ipi_ifindex, 1);
}

TEST(hop_limit_and_timestamp)
{
    int fd = bound_socket(SOCK_DGRAM, ip_address("::1", 0));
    time_t before = time(NULL);

    OK(set_option(fd, IPPROTO_IPV6, IPV6_RECVHOPLIMIT, 1));
    OK(set_option(fd, IPPROTO_IPV6, IPV6_UNICAST_HOPS, 9));
    CHECK_EQ(*(int *)control_of_datagram(fd, own_address(fd), IPPROTO_IPV6, IPV6_HOPLIMIT), 9);
    OK(set_option(fd, IPPROTO_IPV6, IPV6_RECVHOPLIMIT, 0));
    OK(set_option(fd, SOL_SOCKET, SO_TIMESTAMP, 1));

    const struct timeval *stamp =
        control_of_datagram(fd, own_address(fd), SOL_SOCKET, SO_TIMESTAMP);

    CHECK_RANGE(stamp->tv_sec, before, time(NULL) + 1);
}

TEST(interface_requests)
{
    char name[IF_NAMESIZE];
    struct ifreq requests[4];
    struct ifconf list = {.ifc_len = sizeof(requests), .ifc_req = requests};

    enter_private_network();
    CHECK_EQ(if_nametoindex("lo"), 1);
    CHECK_EQ(if_nametoindex("absent"), 0);
    CHECK_STR(if_indextoname(1, name), "lo");
    CHECK_EQ(ask_interface(SIOCGIFFLAGS).ifr_flags, IFF_UP | IFF_LOOPBACK | IFF_RUNNING);
    CHECK_EQ(ask_interface(SIOCGIFMTU).ifr_mtu, 65536);
    CHECK_EQ((unsigned char)ask_interface(SIOCGIFNETMASK).ifr_netmask.sa_data[2], 255);
    OK(ioctl(OK(socket(AF_INET, SOCK_DGRAM, 0)), SIOCGIFCONF, &list));
    CHECK_EQ(list.ifc_len, sizeof(requests[0]));
    CHECK_EQ(
        memcmp(
            &requests[0].ifr_addr, &(struct address[]) { ip_address("127.0.0.1", 0) } -> v4, 8),
        0);
}

TEST(interface_addresses)
{
    struct address v4 = ip_address("127.0.0.1", 0), v6 = ip_address("::1", 0);
    struct ifaddrs *list;
    int found = 0;

    enter_private_network();
    OK(getifaddrs(&list));
    for (struct ifaddrs *each = list; each; each = each->ifa_next) {
        if (strcmp(each->ifa_name, "lo") != 0 || each->ifa_addr->sa_family == AF_PACKET)
            continue;
        CHECK(each->ifa_flags & IFF_LOOPBACK);
        CHECK(!memcmp(each->ifa_addr, &v4.any, v4.length) ||
              !memcmp(each->ifa_addr, &v6.any, v6.length));
        found++;
    }
    CHECK_EQ(found, 2);
}

TEST(proc_lists_sockets)
{
    char expected[64];

    enter_private_network();

    int listener = listener_at(ip_address("127.0.0.1", 0));
    struct pair pair = pair_through(listener);

    snprintf(expected, sizeof(expected), "0100007F:%04X 00000000:0000 0A ", port_of(listener));
    CHECK(strstr(read_file("/proc/net/tcp"), expected));
    snprintf(expected, sizeof(expected), "0100007F:%04X 0100007F:%04X 01 ", port_of(listener),
             port_of(pair.client));
    CHECK(strstr(read_file("/proc/net/tcp"), expected));
    CHECK(strstr(read_file("/proc/net/if_inet6"), "00000000000000000000000000000001 01 80 10 80"));
}
