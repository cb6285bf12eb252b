/*
 * A socket can hold another's last reference, in chains and cycles of any length. So releasing goes
 * through a list, never down the stack, and a collector finds what the program can no longer reach.
 */
#include "kernel/net/rights.h"

#include "kernel/net/socket.h"
#include "kernel/task/task.h"

/* One pass then serves a whole burst of closes. */
#define COLLECTION_DELAY (10 * NS_PER_MS)

static struct socket_queue flying = TAILQ_HEAD_INITIALIZER(flying);
static size_t files_in_flight;

static SLIST_HEAD(, rights) doomed;
static bool releasing;

static struct socket *unix_socket_of(const struct file *file)
{
    struct socket *socket = socket_of_file(file);

    return socket && socket->family == AF_UNIX ? socket : NULL;
}

/* Takes over the reference. */
static void rights_append(struct rights *rights, struct file *file)
{
    struct socket *socket = unix_socket_of(file);

    if (socket && socket->local.in_flight++ == 0)
        TAILQ_INSERT_TAIL(&flying, socket, local.flight_link);
    files_in_flight++;
    rights->files[rights->count++] = file;
}

static void file_land(struct file *file)
{
    struct socket *socket = unix_socket_of(file);

    if (socket && --socket->local.in_flight == 0)
        TAILQ_REMOVE(&flying, socket, local.flight_link);
    files_in_flight--;
    file_put(file);
}

static void release_doomed(void)
{
    if (releasing)
        return;
    releasing = true;
    while (!SLIST_EMPTY(&doomed)) {
        struct rights *rights = SLIST_FIRST(&doomed);

        SLIST_REMOVE_HEAD(&doomed, link);
        for (unsigned i = 0; i < rights->count; i++)
            file_land(rights->files[i]);
        kfree(rights);
    }
    releasing = false;
}

void rights_release(struct rights *rights)
{
    if (!rights)
        return;
    SLIST_INSERT_HEAD(&doomed, rights, link);
    release_doomed();
}

static struct rights *rights_allocate(size_t capacity)
{
    return kzalloc(sizeof(struct rights) + capacity * sizeof(struct file *));
}

struct rights *rights_copy(const struct rights *rights)
{
    struct rights *copy = rights_allocate(rights->count);

    for (unsigned i = 0; copy && i < rights->count; i++)
        rights_append(copy, file_get(rights->files[i]));
    return copy;
}

typedef void record_visitor(struct record *record);

/* A listener answers for the clients that it has not accepted, which have no file of their own. */
static void visit_records(struct socket *socket, record_visitor *visit)
{
    struct socket *client;
    struct record *record;

    STAILQ_FOREACH(record, &socket->inbox.records, link)
        if (record->envelope.rights)
            visit(record);
    TAILQ_FOREACH(client, &socket->backlog, queue_link)
        STAILQ_FOREACH(record, &client->inbox.records, link)
            if (record->envelope.rights)
                visit(record);
}

static void discount_references(struct record *record)
{
    for (unsigned i = 0; i < record->envelope.rights->count; i++) {
        struct socket *socket = unix_socket_of(record->envelope.rights->files[i]);

        if (socket)
            socket->local.outside_references--;
    }
}

/* During a collection, those of `flying` that are not yet known to be reachable. */
static struct socket_queue suspects = TAILQ_HEAD_INITIALIZER(suspects);

static void clear_suspects(struct record *record)
{
    for (unsigned i = 0; i < record->envelope.rights->count; i++) {
        struct socket *socket = unix_socket_of(record->envelope.rights->files[i]);

        if (socket && !socket->local.outside_references) {
            socket->local.outside_references = 1;
            TAILQ_REMOVE(&suspects, socket, local.flight_link);
            TAILQ_INSERT_TAIL(&flying, socket, local.flight_link);
        }
    }
}

static void doom(struct record *record)
{
    SLIST_INSERT_HEAD(&doomed, record->envelope.rights, link);
    record->envelope.rights = NULL;
}

static void collect(void)
{
    struct socket *socket, *next;

    TAILQ_FOREACH(socket, &flying, local.flight_link)
        socket->local.outside_references = socket->file->count.references;
    TAILQ_FOREACH(socket, &flying, local.flight_link)
        visit_records(socket, discount_references);
    TAILQ_FOREACH_SAFE(socket, &flying, local.flight_link, next) {
        if (!socket->local.outside_references) {
            TAILQ_REMOVE(&flying, socket, local.flight_link);
            TAILQ_INSERT_TAIL(&suspects, socket, local.flight_link);
        }
    }
    /* The list grows at its tail while it is walked. */
    TAILQ_FOREACH(socket, &flying, local.flight_link)
        visit_records(socket, clear_suspects);
    TAILQ_FOREACH(socket, &suspects, local.flight_link)
        visit_records(socket, doom);
    TAILQ_CONCAT(&flying, &suspects, local.flight_link);
    release_doomed();
}

static void collect_on_time(struct timer *timer)
{
    collect();
}

void rights_collect_soon(void)
{
    static struct timer timer = {.expire = collect_on_time};

    if (!TAILQ_EMPTY(&flying) && !timer.cpu)
        timer_start(&timer, deadline_after(COLLECTION_DELAY));
}

static bool too_many_in_flight(void)
{
    if (files_in_flight <= current_limit(RLIMIT_NOFILE))
        return false;
    rights_collect_soon();
    if (capable(CAP_SYS_RESOURCE) || capable(CAP_SYS_ADMIN))
        return false;
    collect();
    return files_in_flight > current_limit(RLIMIT_NOFILE);
}

int rights_add(struct rights **rights, const int *fds, size_t count)
{
    struct rights *old = *rights;
    size_t held = old ? old->count : 0;

    if (!count)
        return 0;
    if (held + count > SCM_MAX_FD)
        return -EINVAL;
    if (!old && too_many_in_flight())
        return -ETOOMANYREFS;

    struct rights *grown = rights_allocate(held + count);

    if (!grown)
        return -ENOMEM;
    if (old)
        memcpy(grown, old, sizeof(*old) + held * sizeof(old->files[0]));
    kfree(old);
    *rights = grown;
    for (size_t i = 0; i < count; i++) {
        struct file *file = fd_get_any(fds[i]);

        if (!file)
            return -EBADF;
        rights_append(grown, file);
    }
    return 0;
}
