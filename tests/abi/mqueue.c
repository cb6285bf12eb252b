#include "ready.h"

#include <mqueue.h>
#include <semaphore.h>

enum {
    CAPACITY = 3,
    SIZE = 16
};

static char name[32];
static mqd_t queue;
static sem_t notified;

static void create_named(int flags)
{
    snprintf(name, sizeof(name), "/picket-test-%d", getpid());
    queue = OK(mq_open(name, O_RDWR | O_CREAT | O_EXCL | flags, 0600,
                       &(struct mq_attr){.mq_maxmsg = CAPACITY, .mq_msgsize = SIZE}));
}

static void create(int flags)
{
    create_named(flags);
    OK(mq_unlink(name));
}

static int send_text(const char *text, unsigned priority)
{
    return mq_send(queue, text, strlen(text), priority);
}

static const char *receive_text(void)
{
    static char text[SIZE + 1];

    text[OK(mq_receive(queue, text, SIZE, NULL))] = '\0';
    return text;
}

TEST(names_and_access)
{
    create_named(0);
    mqd_t reader = OK(mq_open(name, O_RDONLY));

    CHECK_ERRNO(mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600, NULL), EEXIST);
    OK(mq_unlink(name));
    CHECK_ERRNO(mq_open(name, O_RDONLY), ENOENT);
    CHECK_ERRNO(mq_open("/a/b", O_RDWR | O_CREAT, 0600, NULL), EACCES);
    CHECK_ERRNO(mq_open(name, O_RDWR | O_CREAT, 0600, &(struct mq_attr){.mq_maxmsg = 1}), EINVAL);
    CHECK_ERRNO(mq_send(reader, "", 0, 0), EBADF);
    CHECK_EQ(fcntl(reader, F_GETFD), FD_CLOEXEC);
    OK(send_text("shared", 0));
    queue = reader;
    CHECK_STR(take(queue), "QSIZE:6          NOTIFY:0     SIGNO:0     NOTIFY_PID:0     \n");
    CHECK_STR(receive_text(), "shared");
}

TEST(urgent_messages_come_first)
{
    struct mq_attr state;
    char text[SIZE];
    unsigned priority;

    create(O_NONBLOCK);
    CHECK_EQ(ready(queue), POLLOUT);
    OK(send_text("older", 1));
    OK(send_text("urgent", 9));
    OK(send_text("newer", 1));
    CHECK_EQ(ready(queue), POLLIN);
    CHECK_ERRNO(send_text("full", 0), EAGAIN);
    CHECK_ERRNO(send_text("longer than it may be", 0), EMSGSIZE);
    CHECK_ERRNO(mq_receive(queue, text, SIZE - 1, NULL), EMSGSIZE);
    OK(mq_getattr(queue, &state));
    CHECK(state.mq_curmsgs == CAPACITY && state.mq_flags == O_NONBLOCK);
    CHECK_EQ(mq_receive(queue, text, SIZE, &priority), 6);
    CHECK_EQ(priority, 9);
    CHECK_STR(receive_text(), "older");
    CHECK_STR(receive_text(), "newer");
    CHECK_ERRNO(mq_receive(queue, text, SIZE, NULL), EAGAIN);
    OK(mq_setattr(queue, &(struct mq_attr){0}, NULL));
    CHECK_ERRNO(mq_timedreceive(queue, text, SIZE, NULL, &(struct timespec){1, 0}), ETIMEDOUT);
}

TEST(blocked_sender_takes_the_freed_place)
{
    create(0);
    for (int i = 0; i < CAPACITY; i++)
        OK(send_text("filler", 0));
    pid_t sender = IN_CHILD(OK(send_text("late", 5)));

    wait_until_asleep(sender);
    CHECK_STR(receive_text(), "filler");
    CHECK_STR(receive_text(), "late");
    CHECK_EXITS(sender, 0);
}

TEST(signal_comes_once_and_only_with_no_receiver)
{
    struct sigevent event = {
        .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1, .sigev_value.sival_int = 42};

    create(0);
    block_signal(SIGUSR1);
    OK(mq_notify(queue, &event));
    pid_t receiver = IN_CHILD(CHECK_ERRNO(mq_notify(queue, &event), EBUSY); receive_text());

    wait_until_asleep(receiver);
    OK(send_text("handed over", 0));
    CHECK_EXITS(receiver, 0);
    CHECK(!is_pending(SIGUSR1));
    OK(send_text("queued", 0));
    siginfo_t info = take_signal(SIGUSR1);

    CHECK(info.si_code == SI_MESGQ && info.si_value.sival_int == 42 && info.si_pid == getpid());
    receive_text();
    OK(send_text("again", 0));
    CHECK(!is_pending(SIGUSR1));
}

static void post(union sigval value)
{
    OK(sem_post(value.sival_ptr));
}

TEST(notification_can_start_a_thread)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_value.sival_ptr = &notified};

    event.sigev_notify_function = post;
    create(0);
    OK(sem_init(&notified, 0, 0));
    OK(mq_notify(queue, &event));
    OK(mq_notify(queue, NULL));
    OK(mq_notify(queue, &event));
    OK(send_text("x", 0));
    OK(sem_wait(&notified));
}

TEST(queues_count_against_a_limit)
{
    snprintf(name, sizeof(name), "/picket-test-%d", getpid());
    set_limit(RLIMIT_MSGQUEUE, 1000);
    CHECK_ERRNO(mq_open(name, O_RDWR | O_CREAT, 0600, NULL), EMFILE);
}
