/* Hands the guest its programs, and hears how they fare. */
#include "host/broker/launch.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>

#include "host/broker/events.h"
#include "host/broker/internal.h"
#include "host/util.h"

#define HEADER_SIZE offsetof(struct hc_launch, strings)

static struct {
    pthread_mutex_t lock;
    pthread_cond_t taken;
    TAILQ_HEAD(, launch) launches;
    uint32_t last_id;
} queue = {.launches = TAILQ_HEAD_INITIALIZER(queue.launches)};

static int status_fd;
static atomic_int latest_status = W_STOPCODE(SIGSTOP);

static void append(struct launch *launch, const char *text)
{
    size_t size = strlen(text) + 1;

    launch->record = resize(launch->record, launch->size + size, 1);
    memcpy((char *)launch->record + launch->size, text, size);
    launch->size += size;
}

static uint32_t append_all(struct launch *launch, char *const *texts)
{
    uint32_t count = 0;

    while (texts[count])
        append(launch, texts[count++]);
    return count;
}

struct launch launch_compose(const struct config_process *process)
{
    struct hc_launch header = process->attributes;
    struct launch launch = {.size = HEADER_SIZE};

    append(&launch, process->directory);
    append(&launch, process->program);
    header.argument_count = append_all(&launch, process->arguments);
    header.environment_count = append_all(&launch, process->environment);
    streams_open(&launch.streams, header.streams);
    memcpy(launch.record, &header, HEADER_SIZE);
    return launch;
}

void launch_prepare(const struct config_process *process)
{
    static struct launch first;

    first = launch_compose(process);
    streams_adopt(&first.streams, first.record->streams, true);
    TAILQ_INSERT_TAIL(&queue.launches, &first, link);
    status_fd = (int)must(eventfd(0, EFD_CLOEXEC), "create an eventfd");
}

void launch_submit(struct launch *launch)
{
    streams_adopt(&launch->streams, launch->record->streams, false);
    pthread_mutex_lock(&queue.lock);
    /* The guest keeps IDs in an int. */
    launch->record->id = queue.last_id = queue.last_id % INT32_MAX + 1;
    TAILQ_INSERT_TAIL(&queue.launches, launch, link);
    event_post(HC_EVENT_LAUNCH, 0, 0);
    while (launch->stage == LAUNCH_WAITING)
        pthread_cond_wait(&queue.taken, &queue.lock);
    pthread_mutex_unlock(&queue.lock);
}

void launch_withdraw(struct launch *launch)
{
    pthread_mutex_lock(&queue.lock);
    if (launch->stage == LAUNCH_RUNNING)
        event_post(HC_EVENT_SIGNAL, launch->record->id, SIGKILL);
    TAILQ_REMOVE(&queue.launches, launch, link);
    pthread_mutex_unlock(&queue.lock);
}

int64_t serve_launch(struct call *call)
{
    struct launch *launch;

    pthread_mutex_lock(&queue.lock);
    TAILQ_FOREACH(launch, &queue.launches, link)
        if (launch->stage == LAUNCH_WAITING)
            break;
    size_t size = launch ? launch->size : 0;

    if (launch && call_copy_out(&call->args[0], launch->record, size) == 0) {
        launch->stage = LAUNCH_RUNNING;
        pthread_cond_broadcast(&queue.taken);
    }
    pthread_mutex_unlock(&queue.lock);
    return (int64_t)size;
}

static int note_first_status(int status)
{
    int before = latest_status;

    /* An end is final. */
    while (WIFSTOPPED(before) && !atomic_compare_exchange_weak(&latest_status, &before, status))
        continue;
    return (int)or_errno(eventfd_write(status_fd, 1));
}

/* Only one status is ever sent on a socket, so the sending cannot wait. */
static int note_later_status(uint64_t id, int status)
{
    struct launch *launch;

    pthread_mutex_lock(&queue.lock);
    TAILQ_FOREACH(launch, &queue.launches, link)
        if (launch->record->id == id && launch->stage == LAUNCH_RUNNING)
            break;
    if (launch && !WIFSTOPPED(status)) {
        launch->stage = LAUNCH_ENDED;
        send_with_fds(launch->status_socket, &status, sizeof(status), NULL, 0);
    }
    pthread_mutex_unlock(&queue.lock);
    return launch ? 0 : -EINVAL;
}

int64_t serve_status(struct call *call)
{
    uint64_t id = call->args[0].value, status = call->args[1].value;

    if (status > UINT16_MAX)
        return -EINVAL;
    return id ? note_later_status(id, (int)status) : note_first_status((int)status);
}

int broker_status_fd(void)
{
    return status_fd;
}

int broker_status(void)
{
    return latest_status;
}
