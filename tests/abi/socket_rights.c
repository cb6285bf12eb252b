/* Descriptors and credentials that pass through Unix sockets. */
#include "socket.h"

enum {
    MOST_DESCRIPTORS = 253,
};

struct parcel {
    char text[32];
    int flags;
    size_t count; /* Of ints in the first control message. */
    struct cmsghdr control;
    union {
        int fds[MOST_DESCRIPTORS + 1];
        struct ucred credentials;
    };
};

static ssize_t send_control(int fd, const char *text, int type, const void *data, size_t size)
{
    struct parcel parcel = {
        .control = {.cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = type}};
    struct msghdr header = {.msg_iov = &(struct iovec){(char *)text, strlen(text)},
                            .msg_iovlen = 1,
                            .msg_control = &parcel.control,
                            .msg_controllen = CMSG_SPACE(size)};

    memcpy(parcel.fds, data, size);
    return syscall(SYS_sendmsg, fd, &header, 0);
}

static void send_descriptor(int fd, const char *text, int passed)
{
    OK(send_control(fd, text, SCM_RIGHTS, &passed, sizeof(passed)));
}

/* With room for `room` ints. */
static struct parcel receive_parcel(int fd, size_t room, int flags)
{
    struct parcel parcel = {0};
    struct msghdr header = {.msg_iov = &(struct iovec){parcel.text, sizeof(parcel.text) - 1},
                            .msg_iovlen = 1,
                            .msg_control = &parcel.control,
                            .msg_controllen = CMSG_LEN(room * sizeof(int))};

    OK(recvmsg(fd, &header, flags | MSG_DONTWAIT));
    parcel.flags = header.msg_flags;
    if (header.msg_controllen)
        parcel.count = (parcel.control.cmsg_len - CMSG_LEN(0)) / sizeof(int);
    return parcel;
}

/* Puts a pipe's only write end in flight. The end that it gives hangs up when that is closed. */
static int send_witness(int fd)
{
    int ends[2];

    OK(pipe(ends));
    send_descriptor(fd, "w", ends[1]);
    OK(close(ends[1]));
    return ends[0];
}

/* Linux looks for cycles when some Unix socket is closed. */
static bool is_collected(int witness)
{
    OK(close(OK(socket(AF_UNIX, SOCK_DGRAM, 0))));
    return events_now(witness) & POLLHUP;
}

TEST(each_type_passes_descriptors)
{
    const int types[] = {SOCK_STREAM, SOCK_DGRAM, SOCK_SEQPACKET};

    for (size_t i = 0; i < COUNT(types); i++) {
        struct pair pair = unix_pair(types[i]);
        int witness = send_witness(pair.client);
        struct parcel peeked = receive_parcel(pair.server, 4, MSG_PEEK);
        struct parcel taken = receive_parcel(pair.server, 4, MSG_CMSG_CLOEXEC);

        CHECK_EQ(peeked.count, 1);
        CHECK_EQ(taken.count, 1);
        CHECK_EQ(fcntl(peeked.fds[0], F_GETFD), 0);
        CHECK_EQ(fcntl(taken.fds[0], F_GETFD), FD_CLOEXEC);
        OK(close(peeked.fds[0]));
        CHECK_EQ(events_now(witness), 0);
        OK(close(taken.fds[0]));
        CHECK_EQ(events_now(witness), POLLHUP);
    }
}

TEST(descriptors_end_a_stream_read)
{
    struct pair pair = unix_pair(SOCK_STREAM);

    send_text(pair.client, "a");
    send_descriptor(pair.client, "b", pair.client);
    send_descriptor(pair.client, "c", pair.client);
    send_text(pair.client, "d");
    CHECK_STR(receive_parcel(pair.server, 4, 0).text, "ab");
    CHECK_EQ(receive_parcel(pair.server, 4, 0).count, 1);
    CHECK_STR(receive_text(pair.server, 100, 0), "d");
}

TEST(unclaimed_descriptors_are_closed)
{
    struct pair pair = unix_pair(SOCK_STREAM);
    int witness = send_witness(pair.client);

    CHECK_EQ(read(pair.server, &(char){0}, 1), 1);
    CHECK_EQ(events_now(witness), POLLHUP);
    witness = send_witness(pair.client);
    CHECK_EQ(receive_parcel(pair.server, 0, 0).flags, MSG_CTRUNC);
    CHECK_EQ(events_now(witness), POLLHUP);
    witness = send_witness(pair.client);
    OK(close(pair.server));
    CHECK_EQ(events_now(witness), POLLHUP);
}

TEST(limits)
{
    struct pair pair = unix_pair(SOCK_DGRAM);
    int fds[MOST_DESCRIPTORS + 1];

    for (size_t i = 0; i < COUNT(fds); i++)
        fds[i] = pair.client;
    CHECK_ERRNO(send_control(pair.client, "x", SCM_RIGHTS, fds, sizeof(fds)), EINVAL);
    CHECK_ERRNO(send_control(pair.client, "x", SCM_RIGHTS, &(int){999}, sizeof(int)), EBADF);
    CHECK_ERRNO(send_control(pair.client, "x", 99, fds, sizeof(int)), EINVAL);
    OK(send_control(pair.client, "x", SCM_RIGHTS, fds, MOST_DESCRIPTORS * sizeof(int)));
    need_descriptors(pair.server + 4);

    struct parcel parcel = receive_parcel(pair.server, MOST_DESCRIPTORS, 0);

    CHECK_EQ(parcel.count, 3);
    CHECK_EQ(parcel.flags, MSG_CTRUNC);
}

TEST(cycles_are_collected)
{
    struct pair pair = unix_pair(SOCK_STREAM);
    int witness = send_witness(pair.client);

    send_descriptor(pair.client, "x", pair.client);
    send_descriptor(pair.server, "x", pair.server);
    OK(close(pair.client));
    OK(close(pair.server));
    WAIT_UNTIL(is_collected(witness));
}

TEST(cycle_through_a_backlog_is_collected)
{
    int listener = listener_at(unix_address("name"));
    int client = connected_socket(SOCK_STREAM, unix_address("name"));
    int witness = send_witness(client);

    send_descriptor(client, "x", listener);
    OK(close(listener));
    WAIT_UNTIL(is_collected(witness));
}

static int make_garbage(void)
{
    struct pair pair = unix_pair(SOCK_DGRAM);
    int witness = send_witness(pair.client);

    send_descriptor(pair.client, "x", pair.server);
    OK(close(pair.server));
    return witness;
}

TEST(reachable_cycles_survive)
{
    struct pair holder = unix_pair(SOCK_STREAM);
    struct pair held = unix_pair(SOCK_STREAM);
    int witness = send_witness(held.client);

    send_descriptor(held.client, "x", held.server);
    send_descriptor(holder.client, "x", held.server);
    send_descriptor(holder.client, "x", holder.server);
    OK(close(held.server));

    int garbage = make_garbage();

    WAIT_UNTIL(is_collected(garbage));
    CHECK_EQ(events_now(witness), 0);
    CHECK_EQ(receive_parcel(receive_parcel(holder.server, 1, 0).fds[0], 1, 0).count, 1);
}

TEST(long_chain_is_released)
{
    struct pair link = unix_pair(SOCK_STREAM);
    int witness = send_witness(link.client);

    for (int i = 0; i < 900; i++) {
        struct pair next = unix_pair(SOCK_STREAM);

        send_descriptor(next.client, "x", link.server);
        OK(close(link.client));
        OK(close(link.server));
        link = next;
    }
    CHECK_EQ(events_now(witness), 0);
    OK(close(link.server));
    WAIT_UNTIL(is_collected(witness));
}

static struct pair shared;

static void send_from_child(void)
{
    send_text(shared.client, "child");
}

TEST(credentials_divide_a_stream)
{
    shared = unix_pair(SOCK_STREAM);
    OK(set_option(shared.server, SOL_SOCKET, SO_PASSCRED, 1));
    send_text(shared.client, "par");
    send_text(shared.client, "ent");

    pid_t child = spawn(send_from_child);

    CHECK_EXITS(child, 0);

    struct parcel first = receive_parcel(shared.server, 3, 0);

    CHECK_STR(first.text, "parent");
    CHECK_EQ(first.control.cmsg_type, SCM_CREDENTIALS);
    CHECK_EQ(first.credentials.pid, getpid());
    CHECK_EQ(first.credentials.uid, getuid());
    CHECK_EQ(receive_parcel(shared.server, 3, 0).credentials.pid, child);
}

TEST(credentials_cannot_be_forged)
{
    struct pair pair = unix_pair(SOCK_DGRAM);

    drop_root();

    struct ucred claim = {getpid(), getuid(), getgid()};

    OK(send_control(pair.client, "x", SCM_CREDENTIALS, &claim, sizeof(claim)));
    claim.uid = 0;
    CHECK_ERRNO(send_control(pair.client, "x", SCM_CREDENTIALS, &claim, sizeof(claim)), EPERM);
}
