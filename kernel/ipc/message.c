/* System V message queues. */
#include "kernel/base/page.h"
#include "kernel/ipc/sysv.h"
#include "kernel/task/syscall.h"

struct message {
    TAILQ_ENTRY(message) link;
    size_t length;
    /* As the program lays them out. */
    long type;
    char text[];
};

struct message_queue {
    struct sysv_object object;
    TAILQ_HEAD(, message) messages;
    size_t count, bytes, capacity;
    long sent, received;
    int last_sender, last_receiver;
    struct waitqueue senders, receivers;
};

static size_t all_messages, all_bytes;

static struct sysv_object *queue_create(int key, size_t size)
{
    struct message_queue *queue = kzalloc(sizeof(*queue));

    if (!queue)
        return error_pointer(-ENOMEM);
    TAILQ_INIT(&queue->messages);
    queue->capacity = MSGMNB;
    return &queue->object;
}

static struct sysv_table queues = {.limit = MSGMNI, .create = queue_create};

SYSCALL(msgget, int, key, int, flags)
{
    return sysv_get(&queues, key, 0, flags);
}

/* Unless this gives 0, the queue may be gone. These calls never restart after a handler. */
static int queue_wait(struct message_queue *queue, struct waitqueue *waiters, unsigned access)
{
    queue->object.references++;
    int error =
        wait_on(waiters, NO_DEADLINE) ? -ERESTARTNOHAND : sysv_permit(&queue->object, access);

    if (queue->object.id < 0)
        error = -EIDRM;
    sysv_put(&queue->object);
    return error;
}

static int queue_send(int id, struct message *message, int flags)
{
    struct message_queue *queue = sysv_find(&queues, id, MAY_WRITE);
    int error = (int)pointer_error(queue);

    while (!error &&
           (queue->bytes + message->length > queue->capacity || queue->count >= queue->capacity))
        error = flags & IPC_NOWAIT ? -EAGAIN : queue_wait(queue, &queue->senders, MAY_WRITE);
    if (error)
        return error;
    TAILQ_INSERT_TAIL(&queue->messages, message, link);
    queue->count++;
    queue->bytes += message->length;
    all_messages++;
    all_bytes += message->length;
    queue->sent = sysv_now();
    queue->last_sender = current->process->id;
    waitqueue_wake(&queue->receivers, 0);
    return 0;
}

SYSCALL(msgsnd, int, id, const void *, user_message, size_t, length, int, flags)
{
    if (length > MSGMAX)
        return -EINVAL;
    struct message *message = memory_is_short() ? NULL : kmalloc(sizeof(*message) + length);

    if (!message)
        return -ENOMEM;
    message->length = length;
    int error = copy_from_user((char *)message + offsetof(struct message, type), user_message,
                               sizeof(long) + length);

    if (!error)
        error = message->type < 1 ? -EINVAL : queue_send(id, message, flags);
    if (error)
        kfree(message);
    return error;
}

/* A negative `type` asks for the lowest type up to its magnitude. */
static struct message *queue_search(struct message_queue *queue, long type, int flags)
{
    struct message *message, *lowest = NULL;

    TAILQ_FOREACH(message, &queue->messages, link) {
        if (!type || (type > 0 && (message->type == type) != !!(flags & MSG_EXCEPT)))
            return message;
        if (type < 0 && -message->type >= type && (!lowest || message->type < lowest->type))
            lowest = message;
    }
    return lowest;
}

static void queue_drop(struct message_queue *queue, struct message *message)
{
    TAILQ_REMOVE(&queue->messages, message, link);
    queue->count--;
    queue->bytes -= message->length;
    all_messages--;
    all_bytes -= message->length;
    kfree(message);
    waitqueue_wake(&queue->senders, 0);
}

SYSCALL_LIMIT(msgrcv, "no MSG_COPY");
SYSCALL(msgrcv, int, id, void *, user_message, long, room, long, type, int, flags)
{
    struct message_queue *queue =
        room < 0 ? error_pointer(-EINVAL) : sysv_find(&queues, id, MAY_READ);
    struct message *message = NULL;
    int error = flags & MSG_COPY ? -ENOSYS : (int)pointer_error(queue);

    while (!error && !(message = queue_search(queue, type, flags)))
        error = flags & IPC_NOWAIT ? -ENOMSG : queue_wait(queue, &queue->receivers, MAY_READ);
    if (error)
        return error;
    if (message->length > room && !(flags & MSG_NOERROR))
        return -E2BIG;
    long length = MIN((long)message->length, room);

    error = copy_to_user(user_message, (char *)message + offsetof(struct message, type),
                         sizeof(long) + length);
    if (error)
        return error;
    queue->received = sysv_now();
    queue->last_receiver = current->process->id;
    queue_drop(queue, message);
    return length;
}

static long queue_status(struct message_queue *queue, struct msqid64_ds *user, bool give_id)
{
    if (pointer_error(queue))
        return pointer_error(queue);
    struct msqid64_ds status = {.msg_perm = queue->object.permissions,
                                .msg_stime = queue->sent,
                                .msg_rtime = queue->received,
                                .msg_ctime = queue->object.changed,
                                .msg_cbytes = queue->bytes,
                                .msg_qnum = queue->count,
                                .msg_qbytes = queue->capacity,
                                .msg_lspid = queue->last_sender,
                                .msg_lrpid = queue->last_receiver};

    return put_user(user, status) ? -EFAULT : give_id ? queue->object.id : 0;
}

static int queue_set(int id, const struct msqid64_ds *user)
{
    struct msqid64_ds status;
    struct message_queue *queue =
        get_user(&status, user) ? error_pointer(-EFAULT) : sysv_find_owned(&queues, id);

    if (pointer_error(queue))
        return (int)pointer_error(queue);
    if (status.msg_qbytes > MSGMNB && !capable(CAP_SYS_RESOURCE))
        return -EPERM;
    int error = sysv_set(&queue->object, &status.msg_perm);

    if (!error)
        queue->capacity = status.msg_qbytes;
    waitqueue_wake(&queue->senders, 0);
    waitqueue_wake(&queue->receivers, 0);
    return error;
}

static int queue_remove(struct message_queue *queue)
{
    struct message *message, *next;

    if (pointer_error(queue))
        return (int)pointer_error(queue);
    TAILQ_FOREACH_SAFE(message, &queue->messages, link, next)
        queue_drop(queue, message);
    waitqueue_wake(&queue->senders, 0);
    waitqueue_wake(&queue->receivers, 0);
    sysv_remove(&queues, &queue->object);
    return 0;
}

static long queues_report(void *user, bool usage)
{
    struct msginfo report;

    memset(&report, 0, sizeof(report));
    report.msgpool = usage ? (int)queues.count : MSGPOOL;
    report.msgmap = usage ? (int)all_messages : MSGMAP;
    report.msgtql = usage ? (int)MIN(all_bytes, INT32_MAX) : MSGTQL;
    report.msgmax = MSGMAX;
    report.msgmnb = MSGMNB;
    report.msgmni = MSGMNI;
    report.msgssz = MSGSSZ;
    report.msgseg = MSGSEG;
    return sysv_report(&queues, user, &report, sizeof(report));
}

SYSCALL(msgctl, int, id, int, command, void *, argument)
{
    if (id < 0)
        return -EINVAL;
    switch (command) {
    case IPC_STAT:
        return queue_status(sysv_find(&queues, id, MAY_READ), argument, false);
    case MSG_STAT:
    case MSG_STAT_ANY:
        return queue_status(sysv_find_by_index(&queues, id, command == MSG_STAT ? MAY_READ : 0),
                            argument, true);
    case IPC_SET:
        return queue_set(id, argument);
    case IPC_RMID:
        return queue_remove(sysv_find_owned(&queues, id));
    case IPC_INFO:
    case MSG_INFO:
        return queues_report(argument, command == MSG_INFO);
    default:
        return -EINVAL;
    }
}
