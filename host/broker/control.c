#include "host/broker/control.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/broker/events.h"
#include "host/util.h"

#define ACCEPT_RETRY_MS 100

/* Leaves in `streams` just the descriptors that arrived. Gives whether the message is whole. */
static bool receive_message(int socket, struct control_message *message)
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(message->streams.fds))];
    } control = {.header.cmsg_len = CMSG_LEN(0)};
    struct msghdr received = {
        .msg_iov = &(struct iovec){message, sizeof(*message)},
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = CMSG_LEN(sizeof(message->streams.fds)),
    };
    ssize_t size = recvmsg(socket, &received, MSG_WAITALL | MSG_CMSG_CLOEXEC);

    message->streams.count = (uint32_t)((control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int));
    memcpy(message->streams.fds, CMSG_DATA(&control.header), sizeof(message->streams.fds));
    return size == sizeof(*message) && !(received.msg_flags & MSG_CTRUNC);
}

static struct hc_launch *receive_record(int socket, size_t size)
{
    char *record = size > offsetof(struct hc_launch, strings) ? malloc(size) : NULL;

    for (ssize_t done = 0, count; record && (size_t)done < size; done += count) {
        count = read(socket, record + done, size - (size_t)done);
        if (count <= 0) {
            free(record);
            return NULL;
        }
    }
    return (struct hc_launch *)record;
}

static bool serve_message(struct launch *launch, const struct control_message *message)
{
    uint32_t id = launch->record ? launch->record->id : 0;

    if (message->kind != CONTROL_LAUNCH) {
        event_post(message->kind == CONTROL_TERMINAL_SIGNAL ? HC_EVENT_TERMINAL_SIGNAL
                                                            : HC_EVENT_SIGNAL,
                   message->kind == CONTROL_SIGNAL_ALL ? HC_EVERY_PROCESS : id, message->value);
        return true;
    }
    if (launch->record || !(launch->record = receive_record(launch->status_socket, message->value)))
        return false;
    launch->size = message->value;
    launch->streams = message->streams;
    launch_submit(launch);
    return true;
}

static void *serve_connection(void *socket)
{
    struct launch launch = {.status_socket = (int)(intptr_t)socket};
    struct control_message message;

    while (receive_message(launch.status_socket, &message) && serve_message(&launch, &message))
        continue;
    for (uint32_t i = 0; i < message.streams.count; i++)
        close(message.streams.fds[i]);
    if (launch.record)
        launch_withdraw(&launch);
    free(launch.record);
    close(launch.status_socket);
    return NULL;
}

static void *accept_connections(void *unused)
{
    for (;;) {
        intptr_t socket = accept4(CONTROL_FD, NULL, NULL, SOCK_CLOEXEC);

        /* The guest may be holding every descriptor that we can have. */
        if (socket < 0)
            poll(NULL, 0, ACCEPT_RETRY_MS);
        else if (thread_start(serve_connection, (void *)socket) < 0)
            close((int)socket);
    }
    return unused;
}

void control_start(void)
{
    must(thread_start(accept_connections, NULL), "serve the control socket");
}
