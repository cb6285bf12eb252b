/*
 * What all sockets share. Unix sockets, the private loopback and netlink live in the guest, and
 * send by writing into the receiver's inbox. Under --net host, IP sockets are the host's.
 */
#pragma once

#include "kernel/fs/file.h"
#include "kernel/host/io.h"
#include "kernel/lib/byte_queue.h"
#include "kernel/net/options.h"

/* A socket address as the program gives or gets it. One that it gave is followed by zeros. */
struct address {
    unsigned length;
    union {
        u16 family;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
        struct sockaddr_un local;
        struct sockaddr_nl netlink;
        char bytes[_K_SS_MAXSIZE];
    };
};

/* An IP address and port. IPv4 addresses are held as ::ffff:a.b.c.d. */
struct endpoint {
    struct in6_addr ip;
    u16 port; /* In the CPU's byte order. */
};

/* What travels beside the data. */
struct envelope {
    struct rights *rights;
    struct ucred credentials; /* A `pid` of 0 means none. */
    struct endpoint source;
    struct in6_addr destination;
    short hop_limit, traffic_class; /* While sending, -1 leaves them to the socket's options. */
    u64 arrival;
};

/* One send or receive. */
struct message {
    struct iter *data;
    unsigned flags;
    unsigned result_flags;
    u64 deadline;
    struct address *address;  /* The destination, or room for the sender. May be NULL. */
    struct envelope envelope; /* Whoever takes `rights` clears it; the caller releases the rest. */
};

/* A datagram, or those bytes of a Unix stream that came with descriptors or credentials. */
struct record {
    STAILQ_ENTRY(record) link;
    u64 start, end;        /* Counted as `consumed` is. */
    struct socket *sender; /* Of a Unix datagram: held, and charged for it. */
    struct envelope envelope;
};

enum urgency {
    URGENT_NONE,
    URGENT_UNREAD,
    URGENT_READ,
};

struct inbox {
    struct byte_queue bytes;
    u64 consumed; /* All bytes that have left it. */
    STAILQ_HEAD(, record) records;
    unsigned record_count;
    enum urgency urgency;
    u64 urgent_at;
};

enum socket_state {
    SOCKET_UNCONNECTED,
    SOCKET_LISTENING,
    SOCKET_CONNECTING, /* TCP, while the listener's backlog is full. */
    SOCKET_CONNECTED,
    SOCKET_ENDED, /* TCP, after a refusal, a reset, or the end of both directions. */
};

enum direction {
    DIRECTION_RECEIVE = 1,
    DIRECTION_SEND = 2,
    DIRECTION_BOTH = 3,
};

enum address_kind {
    ADDRESS_OWN,
    ADDRESS_PEER,
    ADDRESS_CLIENT, /* The peer's, for accept, which gives it even after a reset. */
};

TAILQ_HEAD(socket_queue, socket);

struct unix_socket {
    struct address name; /* Of length 0 until it is bound. */
    struct dentry *path;
    bool is_abstract; /* An accepted socket has its listener's name, but neither of these. */
    RB_ENTRY(socket) name_node;
    struct ucred peer_credentials;
    size_t charged;        /* For its datagrams that are not yet received. */
    struct waitqueue room; /* Others wait here for room in its inbox or backlog. */
    struct waiter relay;   /* On the peer's `room`, for poll. */

    /* See rights.c. */
    unsigned in_flight;
    unsigned outside_references;
    TAILQ_ENTRY(socket) flight_link;
};

/* Bytes in the guest that are on their way to or from a host socket. */
struct parcel {
    char *bytes; /* HC_EXCHANGE_SIZE of them, or NULL. */
    u32 start, end;
};

/* See host_batch.c. */
struct batch_state {
    struct parcel request, reply;
    u64 client_sends; /* host_client_sends when the request was read. */
    unsigned calls;   /* Sends and receives that are under way on the host. */
    bool is_bulky;    /* Its last read was too large to gain. */
    bool may_hold;
    bool is_broken; /* A reply was cut short, so the connection can only be reset. */
    bool listed;
    TAILQ_ENTRY(socket) link;
};

struct ip_socket {
    struct endpoint local, remote;
    struct port *port; /* NULL until it has one. */
    LIST_ENTRY(socket) port_link;
    u32 owner;
    bool address_chosen, port_chosen; /* By bind, so that disconnecting keeps them. */

    /* TCP. */
    bool connect_unreported;    /* connect has yet to say how it ended. */
    bool peer_finished;         /* As after a FIN. */
    struct socket *listener;    /* While it is SOCKET_CONNECTING. */
    struct socket_queue admits; /* Those that are SOCKET_CONNECTING to it. */

    /* UDP. */
    struct corked_datagram *corked;

    /* On the host. */
    struct host_stream stream;
    struct batch_state batch;
    bool is_accepted, is_published;
    bool is_tuned; /* It, or its listener, has an option that only the host can apply to data. */
    u64 sends;
    u64 unsent_options; /* A bit for each enum option_number. */
    LIST_ENTRY(socket) unsent_link;
};

struct netlink_socket {
    u32 port; /* 0 until it is bound. */
    u32 groups;
    LIST_ENTRY(socket) link;
};

struct socket {
    const struct socket_ops *ops;
    unsigned references; /* Its file's or backlog's, and those of sockets that point to it. */
    struct file *file;   /* NULL until it is accepted. */
    int family, type, protocol;

    enum socket_state state;
    enum direction shut;
    bool closed;
    bool wants_room; /* It found its stream full, and has not been woken since. */
    int error;       /* A negative errno for the next call. */
    struct socket *peer;
    struct waitqueue waiters;
    struct inbox inbox;

    struct socket_queue backlog;
    unsigned backlog_length, backlog_limit;
    TAILQ_ENTRY(socket) queue_link;

    union {
        struct unix_socket local;
        struct ip_socket ip;
        struct netlink_socket netlink;
    };
    struct socket_options options;
};

/* Those with a deadline or a message may sleep, and give -EAGAIN when time is up. */
struct socket_ops {
    int (*bind)(struct socket *socket, const struct address *address);
    int (*connect)(struct socket *socket, const struct address *address, u64 deadline);
    int (*address)(struct socket *socket, enum address_kind kind, struct address *address);
    long (*send)(struct socket *socket, struct message *message);
    long (*receive)(struct socket *socket, struct message *message);
    u32 (*poll)(struct socket *socket); /* But see host_socket_poll. */
    void (*close)(struct socket *socket);

    /* These may be NULL. */
    int (*shutdown)(struct socket *socket, enum direction direction);
    /* `backlog_limit` is already set. */
    int (*listen)(struct socket *socket);
    /* Returns once the backlog is not empty. */
    int (*await_client)(struct socket *listener, u64 deadline);
    void (*backlog_shrank)(struct socket *listener);
};

extern const struct socket_ops unix_stream_ops, unix_seqpacket_ops, unix_datagram_ops;
extern const struct socket_ops tcp_ops, udp_ops, host_socket_ops, netlink_ops;

/* With one reference, which socket_close drops; or NULL. */
struct socket *socket_create(const struct socket_ops *ops, int family, int type, int protocol);
/* As that, for a listener's next client, with the listener's options. */
struct socket *socket_create_accepted(const struct socket *listener, const struct socket_ops *ops);
void socket_close(struct socket *socket);
void socket_put(struct socket *socket);
/* Holds `peer`, which may be NULL, in place of the last one. */
void socket_set_peer(struct socket *socket, struct socket *peer);

static inline struct socket *socket_get(struct socket *socket)
{
    socket->references++;
    return socket;
}

/* Gives a new descriptor, whose file then owns the socket. On an error the caller still does. */
int socket_install(struct socket *socket, int flags);
/* NULL if the file is something else. */
struct socket *socket_of_file(const struct file *file);
/* The socket, or an error pointer. The caller owes socket_leave, which gives back `result`. */
struct socket *socket_enter(int fd);
long socket_leave(struct socket *socket, long result);

static inline bool socket_on_host(const struct socket *socket)
{
    return socket->ops == &host_socket_ops;
}

static inline bool socket_is_ip(const struct socket *socket)
{
    return socket->family == AF_INET || socket->family == AF_INET6;
}

static inline struct waitqueue *socket_waiters(struct socket *socket)
{
    return socket_on_host(socket) ? &socket->ip.stream.waiters : &socket->waiters;
}

/* `events` is a poll mask, or 0 for a change of state. */
static inline void socket_wake(struct socket *socket, u32 events)
{
    waitqueue_wake(socket_waiters(socket), events);
}

/* Sleeps. 0 after a wake-up, -EAGAIN at the deadline, or -ERESTARTSYS. */
int socket_wait(struct waitqueue *queue, u32 events, u64 deadline);
/* When a call that begins now must give up: 0 if it may not wait at all. */
u64 socket_deadline(const struct socket *socket, enum direction direction, unsigned flags);
/* A call with a timeout is never restarted. */
long socket_end_wait(long result, u64 deadline);
/* Gives the pending error, or 0, and clears it. */
int socket_take_error(struct socket *socket);
/* The poll bits that follow from `error` and `shut`. */
u32 socket_poll_state(const struct socket *socket);

/* Sleep. They set the message's deadline, and the first raises SIGPIPE where it is due. */
long socket_send(struct socket *socket, struct message *message);
long socket_receive(struct socket *socket, struct message *message);

static inline struct message message_for(struct iter *data, unsigned flags)
{
    return (struct message){
        .data = data, .flags = flags, .envelope = {.hop_limit = -1, .traffic_class = -1}};
}

/* 0, -EINVAL or -EFAULT. The second stores the full length, and as much as fits. */
int address_from_user(struct address *address, const void *user, int length);
int address_to_user(const struct address *address, void *user, int *user_length);

static inline bool backlog_is_full(const struct socket *listener)
{
    return listener->backlog_length > listener->backlog_limit;
}

/* Takes over the client's reference. */
void backlog_add(struct socket *listener, struct socket *client);
void backlog_remove(struct socket *listener, struct socket *client);
/* Closes all that were not accepted. */
void backlog_clear(struct socket *listener);
/* An `await_client` for a backlog that others fill. */
int backlog_await(struct socket *listener, u64 deadline);
