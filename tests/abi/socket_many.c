/* 10,000 connections at once. socket_on_host.sh runs the two helpers on either side of the wall. */
#include "socket.h"

enum {
    CONNECTIONS = 10000,
};

static int fds[CONNECTIONS];
static struct address server_address;

/* No client is answered until all have come. */
static void serve(int listener)
{
    for (int i = 0; i < CONNECTIONS; i++)
        fds[i] = OK(accept(listener, NULL, NULL));
    for (int i = 0; i < CONNECTIONS; i++) {
        int number;

        CHECK_EQ(read(fds[i], &number, sizeof(number)), sizeof(number));
        CHECK_EQ(write(fds[i], &number, sizeof(number)), sizeof(number));
    }
}

static void connect_all(void)
{
    for (int i = 0; i < CONNECTIONS; i++) {
        fds[i] = connected_socket(SOCK_STREAM, server_address);
        CHECK_EQ(write(fds[i], &i, sizeof(i)), sizeof(i));
    }
    for (int i = 0; i < CONNECTIONS; i++) {
        int number;

        CHECK_EQ(read(fds[i], &number, sizeof(number)), sizeof(number));
        CHECK_EQ(number, i);
        /* A reset leaves no port of the host's waiting out its time. */
        OK(setsockopt(fds[i], SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
                      sizeof(struct linger)));
    }
}

static int open_listener(int port)
{
    int listener = listener_at(ip_address("127.0.0.1", port));

    need_descriptors(CONNECTIONS + 100);
    OK(listen(listener, 4096));
    return listener;
}

HEAVY_TEST(ten_thousand_connections)
{
    int listener = open_listener(0);

    server_address = own_address(listener);

    pid_t child = spawn(connect_all);

    serve(listener);
    CHECK_EXITS(child, 0);
}

HELPER(server)
{
    int listener = open_listener(atoi(helper_arguments[0]));

    dprintf(STDOUT_FILENO, "listening\n");
    serve(listener);
}

HELPER(clients)
{
    need_descriptors(CONNECTIONS + 100);
    server_address = ip_address("127.0.0.1", atoi(helper_arguments[0]));
    connect_all();
}
