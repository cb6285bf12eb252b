/* Sending, receiving and notification. A message goes straight to or from whoever is waiting. */
#include "kernel/ipc/mqueue.h"

#include "kernel/base/page.h"
#include "kernel/net/netlink.h"
#include "kernel/signal/signal.h"
#include "kernel/task/syscall.h"

#define STATUS_SIZE 96

struct mqueue_sleeper {
    TAILQ_ENTRY(mqueue_sleeper) link;
    struct task *task;
    struct mqueue_message *message;
    bool served;
};

static struct mqueue *queue_of(const struct file *file)
{
    return CONTAINER_OF(file->inode, struct mqueue, inode);
}

/* As fd_get, but NULL too unless it is a queue that allows `access`. */
static struct file *queue_file(int fd, unsigned access)
{
    struct file *file = fd_get(fd);

    if (!file || (file->ops == &mqueue_ops && (file->readable || access != MAY_READ) &&
                  (file->writable || access != MAY_WRITE)))
        return file;
    file_put(file);
    return NULL;
}

/* `outcome` is what a thread that waits for it is told. */
static void notice_end(struct mqueue_notice *notice, u8 outcome)
{
    struct mqueue_notice ended = *notice;

    *notice = (struct mqueue_notice){0};
    if (ended.socket) {
        ended.cookie[NOTIFY_COOKIE_LEN - 1] = outcome;
        netlink_deliver(ended.socket, ended.cookie, NOTIFY_COOKIE_LEN);
        file_put(ended.socket);
    }
    pid_put(ended.process);
}

static void notice_send(struct mqueue_notice *notice)
{
    struct process *process = notice->process->process;

    if (process && notice->event.sigev_notify == SIGEV_SIGNAL && notice->event.sigev_signo) {
        siginfo_t info = signal_from_current(notice->event.sigev_signo, SI_MESGQ);

        info.si_value = notice->event.sigev_value;
        signal_process(process, &info);
    }
    notice_end(notice, NOTIFY_WOKENUP);
}

/* Among equals, the one that came first is served first. */
static int sleeper_await(struct mqueue_sleepers *sleepers, struct mqueue_sleeper *sleeper,
                         u64 deadline)
{
    struct mqueue_sleeper *later;
    int error = 0;

    sleeper->task = current;
    TAILQ_FOREACH(later, sleepers, link)
        if (later->task->sched.effective_priority < current->sched.effective_priority)
            break;
    if (later)
        TAILQ_INSERT_BEFORE(later, sleeper, link);
    else
        TAILQ_INSERT_TAIL(sleepers, sleeper, link);
    while (!sleeper->served && !error)
        error = task_sleep(SLEEP_INTERRUPTIBLE, deadline);
    if (sleeper->served)
        return 0;
    TAILQ_REMOVE(sleepers, sleeper, link);
    return error;
}

/* Wakes the first, and gives it; NULL if none waits. */
static struct mqueue_sleeper *sleeper_serve(struct mqueue_sleepers *sleepers)
{
    struct mqueue_sleeper *sleeper = TAILQ_FIRST(sleepers);

    if (sleeper) {
        TAILQ_REMOVE(sleepers, sleeper, link);
        sleeper->served = true;
        task_wake(sleeper->task);
    }
    return sleeper;
}

static void queue_insert(struct mqueue *queue, struct mqueue_message *message)
{
    struct mqueue_message *earlier;

    TAILQ_FOREACH_REVERSE(earlier, &queue->messages, mqueue_messages, link)
        if (earlier->priority >= message->priority)
            break;
    if (earlier)
        TAILQ_INSERT_AFTER(&queue->messages, earlier, message, link);
    else
        TAILQ_INSERT_HEAD(&queue->messages, message, link);
    queue->count++;
    queue->bytes += message->length;
    waitqueue_wake(&queue->pollers, POLL_READABLE);
}

static int queue_put(struct file *file, struct mqueue_message *message, u64 deadline)
{
    struct mqueue *queue = queue_of(file);
    struct mqueue_sleeper sender = {.message = message};
    struct mqueue_sleeper *receiver = sleeper_serve(&queue->receivers);

    if (receiver) {
        receiver->message = message;
        return 0;
    }
    if (queue->count >= queue->capacity)
        return file->flags & O_NONBLOCK ? -EAGAIN
                                        : sleeper_await(&queue->senders, &sender, deadline);
    queue_insert(queue, message);
    if (queue->count == 1 && queue->notice.process)
        notice_send(&queue->notice);
    return 0;
}

static struct mqueue_message *queue_take(struct file *file, u64 deadline)
{
    struct mqueue *queue = queue_of(file);
    struct mqueue_message *message = TAILQ_FIRST(&queue->messages);

    if (!message) {
        struct mqueue_sleeper receiver = {0};
        int error = file->flags & O_NONBLOCK
                        ? -EAGAIN
                        : sleeper_await(&queue->receivers, &receiver, deadline);

        return error ? error_pointer(error) : receiver.message;
    }
    TAILQ_REMOVE(&queue->messages, message, link);
    queue->count--;
    queue->bytes -= message->length;
    const struct mqueue_sleeper *sender = sleeper_serve(&queue->senders);

    if (sender)
        queue_insert(queue, sender->message);
    else
        waitqueue_wake(&queue->pollers, POLL_WRITABLE);
    return message;
}

static int wall_deadline_from_user(const struct timespec *user, u64 *deadline)
{
    u64 time;
    int error = user ? timespec_from_user(user, &time) : 0;

    *deadline = user && !error ? deadline_at(CLOCK_REALTIME, time) : NO_DEADLINE;
    return error;
}

static int send(struct file *file, const void *text, size_t length, unsigned priority, u64 deadline)
{
    if (length > queue_of(file)->message_size)
        return -EMSGSIZE;
    struct mqueue_message *message = memory_is_short() ? NULL : kmalloc(sizeof(*message) + length);

    if (!message)
        return -ENOMEM;
    message->priority = priority;
    message->length = length;
    int error = copy_from_user(message->text, text, length);

    if (!error)
        error = queue_put(file, message, deadline);
    if (error)
        kfree(message);
    return error;
}

SYSCALL(mq_timedsend, int, fd, const void *, text, size_t, length, unsigned, priority,
        const struct timespec *, timeout)
{
    u64 deadline;
    int error = wall_deadline_from_user(timeout, &deadline);

    if (error || priority >= MQ_PRIO_MAX)
        return error ? error : -EINVAL;
    struct file *file = queue_file(fd, MAY_WRITE);

    if (!file)
        return -EBADF;
    error = send(file, text, length, priority, deadline);
    file_put(file);
    return error;
}

/* A copy also fails for want of memory, and then the call restarts: the message must not be lost.
 */
static long deliver(struct mqueue *queue, struct mqueue_message *message, void *text,
                    unsigned *priority)
{
    long length = (long)message->length;

    if ((priority && put_user(priority, message->priority)) ||
        copy_to_user(text, message->text, length))
        length = -EFAULT;
    if (length < 0 && current->copy_lacked_memory) {
        TAILQ_INSERT_HEAD(&queue->messages, message, link);
        queue->count++;
        queue->bytes += message->length;
    } else {
        kfree(message);
    }
    return length;
}

SYSCALL(mq_timedreceive, int, fd, void *, text, size_t, room, unsigned *, priority,
        const struct timespec *, timeout)
{
    u64 deadline;
    long result = wall_deadline_from_user(timeout, &deadline);
    struct file *file = result ? NULL : queue_file(fd, MAY_READ);

    if (!file)
        return result ? result : -EBADF;
    struct mqueue_message *message =
        room < queue_of(file)->message_size ? error_pointer(-EMSGSIZE) : queue_take(file, deadline);

    result = pointer_error(message) ? pointer_error(message)
                                    : deliver(queue_of(file), message, text, priority);
    file_put(file);
    return result;
}

/* For SIGEV_THREAD the C library passes a netlink socket as the signal, and a cookie to send. */
static int notice_from_user(struct mqueue_notice *notice, const sigevent_t *user)
{
    const sigevent_t *event = &notice->event;

    if (get_user(&notice->event, user))
        return -EFAULT;
    if (event->sigev_notify == SIGEV_SIGNAL)
        return event->sigev_signo < 0 || event->sigev_signo > SIGNAL_COUNT ? -EINVAL : 0;
    if (event->sigev_notify != SIGEV_THREAD)
        return event->sigev_notify == SIGEV_NONE ? 0 : -EINVAL;
    if (copy_from_user(notice->cookie, event->sigev_value.sival_ptr, NOTIFY_COOKIE_LEN))
        return -EFAULT;
    notice->socket = fd_get(event->sigev_signo);
    if (!notice->socket)
        return -EBADF;
    return netlink_is_socket(notice->socket) ? 0 : -ENOTSOCK;
}

static int notice_register(struct file *file, const sigevent_t *user)
{
    struct mqueue_notice *kept = &queue_of(file)->notice;
    struct mqueue_notice notice = {.registered_by = file};
    int error = notice_from_user(&notice, user);

    if (kept->process && (!kept->process->process || kept->process->process->zombie))
        notice_end(kept, NOTIFY_REMOVED);
    if (!error && kept->process)
        error = -EBUSY;
    if (!error) {
        notice.process = pid_get(current->process->pid);
        *kept = notice;
    } else if (notice.socket) {
        file_put(notice.socket);
    }
    return error;
}

SYSCALL_LIMIT(mq_notify, "closing one of two copies of a descriptor does not end a request");
SYSCALL(mq_notify, int, fd, const sigevent_t *, event)
{
    struct file *file = queue_file(fd, 0);

    if (!file)
        return -EBADF;
    int error = event ? notice_register(file, event) : 0;

    if (!event && queue_of(file)->notice.process == current->process->pid)
        notice_end(&queue_of(file)->notice, NOTIFY_REMOVED);
    file_put(file);
    return error;
}

SYSCALL(mq_getsetattr, int, fd, const struct mq_attr *, user_new, struct mq_attr *, user_old)
{
    struct mq_attr new = {0};

    if (user_new && get_user(&new, user_new))
        return -EFAULT;
    if (new.mq_flags & ~O_NONBLOCK)
        return -EINVAL;
    struct file *file = queue_file(fd, 0);

    if (!file)
        return -EBADF;
    const struct mqueue *queue = queue_of(file);
    struct mq_attr old = {.mq_flags = file->flags & O_NONBLOCK,
                          .mq_maxmsg = (long)queue->capacity,
                          .mq_msgsize = (long)queue->message_size,
                          .mq_curmsgs = (long)queue->count};

    if (user_new)
        file->flags = (file->flags & ~O_NONBLOCK) | new.mq_flags;
    file_put(file);
    return user_old ? put_user(user_old, old) : 0;
}

static long mqueue_read(struct file *file, struct iter *to, u64 *position)
{
    const struct mqueue *queue = queue_of(file);
    const sigevent_t *event = &queue->notice.event;
    char status[STATUS_SIZE];
    size_t length =
        snprintf(status, sizeof(status), "QSIZE:%-10lu NOTIFY:%-5d SIGNO:%-5d NOTIFY_PID:%-6d\n",
                 queue->bytes, event->sigev_notify,
                 event->sigev_notify == SIGEV_SIGNAL ? event->sigev_signo : 0,
                 queue->notice.process ? queue->notice.process->number : 0);
    long count = *position < length ? iter_copy_out(to, status + *position, length - *position) : 0;

    *position += MAX(count, 0);
    return count;
}

static long mqueue_seek(struct file *file, i64 offset, int whence)
{
    return file_seek_within(file, offset, whence, file->inode->size);
}

static u32 mqueue_poll(struct file *file, struct poller *poller)
{
    struct mqueue *queue = queue_of(file);

    poller_add(poller, &queue->pollers);
    return (queue->count ? POLL_READABLE : 0) |
           (queue->count < queue->capacity ? POLL_WRITABLE : 0);
}

static void mqueue_release(struct file *file)
{
    struct mqueue_notice *notice = &queue_of(file)->notice;

    if (notice->process &&
        (notice->registered_by == file || notice->process->process == current->process))
        notice_end(notice, NOTIFY_REMOVED);
}

const struct file_ops mqueue_ops = {
    .read = mqueue_read,
    .seek = mqueue_seek,
    .poll = mqueue_poll,
    .release = mqueue_release,
};
