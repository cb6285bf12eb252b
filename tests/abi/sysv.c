/* System V shared memory, semaphores and messages. */
#include "tools.h"

#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

struct message {
    long type;
    char text[8192];
};

static int id;

static key_t own_key(void)
{
    return 0x70000000 + getpid();
}

static struct shmid_ds segment_status(void)
{
    struct shmid_ds status;

    OK(shmctl(id, IPC_STAT, &status));
    return status;
}

static int operate(int number, int change, int flags)
{
    return semop(id, &(struct sembuf){number, change, flags}, 1);
}

static int send_text(long type, const char *text, int flags)
{
    struct message message = {.type = type};

    return msgsnd(id, &message, stpcpy(message.text, text) - message.text, flags);
}

static const char *receive_text(long type, int flags)
{
    static struct message message;

    message.text[OK(msgrcv(id, &message, 100, type, flags))] = '\0';
    return message.text;
}

TEST(keys_name_objects_until_removal)
{
    CHECK_ERRNO(shmget(own_key(), PAGE, 0600), ENOENT);
    CHECK_ERRNO(shmget(own_key(), 0, IPC_CREAT | 0600), EINVAL);
    id = OK(shmget(own_key(), 100, IPC_CREAT | 0600));
    CHECK_EQ(shmget(own_key(), 0, 0), id);
    CHECK_ERRNO(shmget(own_key(), 101, 0), EINVAL);
    CHECK_ERRNO(shmget(own_key(), 100, IPC_CREAT | IPC_EXCL), EEXIST);
    OK(shmctl(id, IPC_RMID, NULL));
    CHECK_ERRNO(shmget(own_key(), 0, 0), ENOENT);
    CHECK_ERRNO(shmat(id, NULL, 0), EINVAL);
}

TEST(removed_segment_lasts_until_the_last_detach)
{
    id = OK(shmget(IPC_PRIVATE, 3 * PAGE - 5, 0600));
    char *first = OK(shmat(id, NULL, 0));

    OK(shmctl(id, IPC_RMID, NULL));
    char *second = OK(shmat(id, NULL, SHM_RDONLY));

    CHECK_EXITS(IN_CHILD(first[PAGE] = 'x'; CHECK_EQ(segment_status().shm_nattch, 4)), 0);
    CHECK_EQ(second[PAGE], 'x');
    CHECK_EQ(signal_from_writing(second), SIGSEGV);
    CHECK_ERRNO(mprotect(second, PAGE, READ_WRITE), EACCES);
    CHECK_EQ(segment_status().shm_segsz, 3 * PAGE - 5);
    CHECK_EQ(segment_status().shm_cpid, getpid());
    CHECK_EQ(segment_status().shm_perm.mode, SHM_DEST | 0600);
    OK(mprotect(first + PAGE, PAGE, PROT_READ));
    CHECK_ERRNO(shmdt(first + PAGE), EINVAL);
    OK(shmdt(first));
    CHECK(!is_mapped(first + 2 * PAGE));
    CHECK_EQ(segment_status().shm_nattch, 1);
    OK(shmdt(second));
    CHECK_ERRNO(shmctl(id, IPC_RMID, NULL), EINVAL);
}

TEST(attaching_at_an_address)
{
    char *place = map_private(PAGE);

    id = OK(shmget(IPC_PRIVATE, PAGE, 0600));
    CHECK_ERRNO(shmat(id, place, 0), EINVAL);
    CHECK_ERRNO(shmat(id, place + 1, SHM_REMAP), EINVAL);
    CHECK_EQ(shmat(id, place + 1, SHM_REMAP | SHM_RND), place);
    OK(shmctl(id, IPC_RMID, NULL));
}

TEST(permissions_bind_even_the_owner)
{
    struct msqid_ds status;

    drop_root();
    id = OK(msgget(own_key(), IPC_CREAT | 0400));
    CHECK_ERRNO(msgget(own_key(), 0600), EACCES);
    CHECK_ERRNO(send_text(1, "x", 0), EACCES);
    OK(msgctl(id, IPC_STAT, &status));
    status.msg_perm.mode = 0200;
    OK(msgctl(id, IPC_SET, &status));
    OK(send_text(1, "x", 0));
    CHECK_ERRNO(msgctl(id, IPC_STAT, &status), EACCES);
    OK(msgctl(id, IPC_RMID, NULL));
}

TEST(semaphore_steps_are_all_or_nothing)
{
    unsigned short values[2] = {1, 0};
    struct sembuf both[] = {{0, -1, 0}, {1, -1, 0}};

    id = OK(semget(IPC_PRIVATE, 2, 0600));
    OK(semctl(id, 0, SETALL, values));
    CHECK_ERRNO(semtimedop(id, both, 2, &(struct timespec){0, MILLISECOND}), EAGAIN);
    pid_t child = IN_CHILD(OK(semop(id, both, 2)));

    WAIT_UNTIL(semctl(id, 1, GETNCNT) == 1);
    CHECK_EQ(semctl(id, 0, GETVAL), 1);
    OK(operate(1, 3, 0));
    OK(semctl(id, 0, GETALL, values));
    CHECK(values[0] == 0 && values[1] == 2);
    CHECK_EQ(semctl(id, 0, GETPID), child);
    CHECK_EXITS(child, 0);
    CHECK_ERRNO(operate(0, -1, IPC_NOWAIT), EAGAIN);
    CHECK_ERRNO(operate(2, 1, 0), EFBIG);
    CHECK_ERRNO(operate(1, 32767, 0), ERANGE);
    OK(semctl(id, 0, IPC_RMID));
}

TEST(a_passing_zero_is_seen_and_removal_wakes)
{
    id = OK(semget(IPC_PRIVATE, 1, 0600));
    OK(semctl(id, 0, SETVAL, 1));
    pid_t child = IN_CHILD(OK(operate(0, 0, 0)); CHECK_ERRNO(operate(0, -5, 0), EIDRM));

    WAIT_UNTIL(semctl(id, 0, GETZCNT) == 1);
    OK(operate(0, -1, 0));
    OK(operate(0, 1, 0));
    WAIT_UNTIL(semctl(id, 0, GETNCNT) == 1);
    OK(semctl(id, 0, IPC_RMID));
    CHECK_EXITS(child, 0);
}

TEST(undo_runs_at_death_unless_the_value_was_set)
{
    id = OK(semget(IPC_PRIVATE, 2, 0600));
    OK(operate(0, 1, 0));
    pid_t child =
        IN_CHILD(OK(operate(0, -1, SEM_UNDO)); OK(operate(1, 2, SEM_UNDO)); sleep_forever());

    WAIT_UNTIL(semctl(id, 1, GETVAL) == 2);
    OK(semctl(id, 1, SETVAL, 9));
    OK(kill(child, SIGKILL));
    OK(operate(0, -1, 0));
    CHECK_KILLED(child, SIGKILL);
    CHECK_EQ(semctl(id, 1, GETVAL), 9);
    OK(semctl(id, 0, IPC_RMID));
}

TEST(messages_are_chosen_by_type)
{
    struct message message;

    id = OK(msgget(IPC_PRIVATE, 0600));
    for (const char *type = "3521445"; *type; type++)
        OK(send_text(*type - '0', type, 0));
    CHECK_ERRNO(send_text(0, "", 0), EINVAL);
    CHECK_STR(receive_text(4, 0), "445");
    CHECK_STR(receive_text(-3, 0), "1445");
    CHECK_STR(receive_text(3, MSG_EXCEPT), "521445");
    CHECK_ERRNO(msgrcv(id, &message, 2, 0, 0), E2BIG);
    CHECK_EQ(msgrcv(id, &message, 2, 0, MSG_NOERROR), 2);
    CHECK_EQ(message.type, 3);
    CHECK_ERRNO(msgrcv(id, &message, 9, 9, IPC_NOWAIT), ENOMSG);
    OK(msgctl(id, IPC_RMID, NULL));
}

TEST(full_queue_blocks_and_removal_wakes)
{
    struct msqid_ds status;

    id = OK(msgget(IPC_PRIVATE, 0600));
    OK(send_text(1, "first", 0));
    OK(msgctl(id, IPC_STAT, &status));
    CHECK(status.msg_qnum == 1 && status.msg_cbytes == 5 && status.msg_lspid == getpid());
    status.msg_qbytes = 8;
    OK(msgctl(id, IPC_SET, &status));
    CHECK_ERRNO(send_text(1, "second", IPC_NOWAIT), EAGAIN);
    pid_t child =
        IN_CHILD(OK(send_text(1, "second", 0)); CHECK_ERRNO(msgrcv(id, &status, 0, 2, 0), EIDRM));

    wait_until_asleep(child);
    CHECK_STR(receive_text(0, 0), "first");
    CHECK_STR(receive_text(0, 0), "second");
    wait_until_asleep(child);
    OK(msgctl(id, IPC_RMID, NULL));
    CHECK_EXITS(child, 0);
}

TEST(shared_memory_can_be_punched)
{
    int segment = OK(shmget(IPC_PRIVATE, 2 * PAGE, 0600));
    char *bytes = OK(shmat(segment, NULL, 0));

    OK(shmctl(segment, IPC_RMID, NULL));
    memset(bytes, 1, 2 * PAGE);
    OK(madvise(bytes, PAGE, MADV_REMOVE));
    CHECK(all_bytes_are(bytes, PAGE, 0));
    CHECK(all_bytes_are(bytes + PAGE, PAGE, 1));
}
