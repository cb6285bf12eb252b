/* Linux's socket ABI: its UAPI headers, and the part that they leave to the C library. */
#pragma once

#include "kernel/lib/iter.h"

#include <asm/socket.h>
#include <linux/in.h>
#include <linux/in6.h>
#include <linux/netlink.h>
#include <linux/tcp.h>
#include <linux/udp.h>
#include <linux/un.h>

enum {
    AF_UNSPEC = 0,
    AF_UNIX = 1,
    AF_INET = 2,
    AF_INET6 = 10,
    AF_NETLINK = 16,
};

enum {
    SOCK_STREAM = 1,
    SOCK_DGRAM = 2,
    SOCK_RAW = 3,
    SOCK_SEQPACKET = 5,
    SOCK_PACKET = 10,
    SOCK_TYPE_MASK = 0xf, /* The rest are O_NONBLOCK and O_CLOEXEC. */
};

enum {
    MSG_OOB = 0x1,
    MSG_PEEK = 0x2,
    MSG_CTRUNC = 0x8,
    MSG_TRUNC = 0x20,
    MSG_DONTWAIT = 0x40,
    MSG_EOR = 0x80,
    MSG_WAITALL = 0x100,
    MSG_ERRQUEUE = 0x2000,
    MSG_NOSIGNAL = 0x4000,
    MSG_MORE = 0x8000,
    MSG_WAITFORONE = 0x10000,
    MSG_FASTOPEN = 0x20000000,
    MSG_CMSG_CLOEXEC = 0x40000000,
};

enum {
    SHUT_RD,
    SHUT_WR,
    SHUT_RDWR,
};

/* As TCP_INFO and /proc give them. */
enum tcp_state {
    TCP_STATE_ESTABLISHED = 1,
    TCP_STATE_SYN_SENT = 2,
    TCP_STATE_FIN_WAIT2 = 5,
    TCP_STATE_CLOSE = 7,
    TCP_STATE_CLOSE_WAIT = 8,
    TCP_STATE_LISTEN = 10,
};

#define SOL_NETLINK 270
#define SOMAXCONN 4096

#define SCM_RIGHTS 1
#define SCM_CREDENTIALS 2
#define SCM_MAX_FD 253

struct msghdr {
    void *name;
    int name_length;
    struct iovec *vector;
    size_t vector_length;
    void *control;
    size_t control_length;
    unsigned flags;
};

struct mmsghdr {
    struct msghdr header;
    unsigned length;
};

struct cmsghdr {
    size_t length;
    int level, type;
};

struct ucred {
    int pid;
    u32 uid, gid;
};

struct linger {
    int on, seconds;
};

/* Converts to network byte order, or back. */
#define network16 __builtin_bswap16
#define network32 __builtin_bswap32
