/* Wrong addresses, lengths and handles. */
#include <pthread.h>
#include <sys/socket.h>

#include "tests/hostile/raw.h"

#define FLOOD_THREADS (2 * HC_SLOTS)

TEST(unknown_operations)
{
    CHECK_EQ(REQUEST(HC_CLOCK, room(sizeof(struct hc_clock))), 0);
    CHECK_EQ(REQUEST(HC_OP_COUNT, value(0)), -ENOSYS);
    CHECK_EQ(REQUEST(INT32_MAX, value(0)), -ENOSYS);
}

TEST(addresses_outside_ram)
{
    struct hc_span root = share("/fixed"), file = must_open("/fixed", "file", O_RDONLY);

    CHECK_EQ(REQUEST(HC_READ, file, vector(room(64)), value(0)), strlen("original\n"));
    for (const struct hc_span *bad = outside_ram; bad->value; bad++) {
        CHECK_EQ(REQUEST(HC_CLOCK, *bad), -EFAULT);
        CHECK_EQ(REQUEST(HC_LOG, *bad), -EFAULT);
        CHECK_EQ(REQUEST(HC_STAT, root, *bad, ATTRIBUTES), -EFAULT);
        CHECK_EQ(REQUEST(HC_READ, file, *bad, value(0)), -EFAULT);
        CHECK_EQ(REQUEST(HC_READ, file, vector(*bad), value(0)), -EFAULT);
    }
}

TEST(lengths)
{
    struct hc_span root = share("/fixed"), file = must_open("/fixed", "file", O_RDONLY);
    struct hc_span wrapping = {MIB, UINT64_MAX - MIB + 17};

    CHECK_EQ(REQUEST(HC_CLOCK, wrapping), -EFAULT);
    CHECK_EQ(REQUEST(HC_READ, file, vector(wrapping), value(0)), -EFAULT);
    CHECK_EQ(REQUEST(HC_CLOCK, room(sizeof(struct hc_clock) - 1)), -EINVAL);
    CHECK_EQ(REQUEST(HC_LOG, room(HC_MAX_INPUT + 1)), -E2BIG);
    CHECK_EQ(REQUEST(HC_STAT, root, room(HC_MAX_STRING + 1), ATTRIBUTES), -ENAMETOOLONG);
    CHECK_EQ(REQUEST(HC_STAT, root, bytes("file\0/x", 7), ATTRIBUTES), -EINVAL);
    CHECK_EQ(REQUEST(HC_READ, file, room(sizeof(struct hc_span) + 1), value(0)), -EINVAL);
    CHECK_EQ(REQUEST(HC_READ, file, room(sizeof(struct hc_span) * (HC_MAX_SPANS + 1))), -E2BIG);
}

TEST(releasing_memory)
{
    CHECK_EQ(REQUEST(HC_RELEASE, value(RAM_SIZE - HC_CHUNK), value(HC_CHUNK)), 0);
    CHECK_EQ(REQUEST(HC_RELEASE, value(RAM_SIZE - HC_CHUNK), value(2L * HC_CHUNK)), -EFAULT);
    CHECK_EQ(REQUEST(HC_RELEASE, value(2L * HC_CHUNK), value(-(long)HC_CHUNK)), -EFAULT);
    CHECK_EQ(REQUEST(HC_RELEASE, value(RAM_SIZE - PAGE), value(PAGE)), -EINVAL);
    CHECK_EQ(REQUEST(HC_RELEASE, value(0), value(HC_CHUNK)), -EINVAL);
}

TEST(stale_handles)
{
    struct hc_span file = must_open("/fixed", "file", O_RDONLY);

    CHECK_EQ(REQUEST(HC_READ, file, vector(room(1)), value(0)), 1);
    CHECK_EQ(REQUEST(HC_POLL, value(file.value | 1ULL << 32)), -EBADF);
    CHECK_EQ(REQUEST(HC_CLOSE, file), 0);
    CHECK_EQ(REQUEST(HC_READ, file, vector(room(1)), value(0)), -EBADF);
    CHECK_EQ(REQUEST(HC_CLOSE, file), -EBADF);
}

/* The broker's own descriptors are numbered among the handles. The first few are all its own. */
TEST(foreign_handles)
{
    static const uint64_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, HC_HANDLE_INDEX, UINT64_MAX};

    for (size_t i = 0; i < COUNT(numbers); i++) {
        CHECK_EQ(REQUEST(HC_READ, value(numbers[i]), vector(room(1)), value(0)), -EBADF);
        CHECK_EQ(REQUEST(HC_CLOSE, value(numbers[i] | HC_HANDLE_REGISTERED)), -EBADF);
    }
}

TEST(handles_of_the_wrong_kind)
{
    struct hc_span root = share("/writable"), file = must_open("/fixed", "file", O_RDONLY);

    CHECK_EQ(REQUEST(HC_READ, root, vector(room(1)), value(0)), -EBADF);
    CHECK_EQ(REQUEST(HC_WRITE, file, vector(room(1)), value(0)), -EBADF);
    CHECK_EQ(REQUEST(HC_CONNECT, file, room(HC_ADDRESS_SIZE)), -ENOTSOCK);
    CHECK_EQ(REQUEST(HC_TERMINAL_SET, file, room(sizeof(struct hc_terminal))), -ENOTTY);
    CHECK_EQ(try_open(file, "x", O_RDONLY), -EINVAL);
}

TEST(no_network)
{
    CHECK_EQ(REQUEST(HC_SOCKET, value(AF_INET), value(SOCK_STREAM)), -EPERM);
    CHECK_EQ(REQUEST(HC_INTERFACES, room(PAGE)), 0);
}

static struct hc_span raced_file, raced_vector;

static long read_raced_vector(void)
{
    return REQUEST(HC_READ, raced_file, raced_vector, value(0));
}

TEST(vector_changed_in_flight)
{
    struct hc_span data = room(1);

    raced_file = must_open("/fixed", "file", O_RDONLY);
    raced_vector = vector(data);
    start_flipping(raced_vector.value, data.value, RAM_SIZE);
    race(read_raced_vector, 1, -EFAULT);
}

TEST(request_changed_in_flight)
{
    raced_file = must_open("/fixed", "file", O_RDONLY);
    raced_vector = vector(room(1));
    start_flipping(SHARED(slots[REQUEST_SLOT].args[1].length), raced_vector.length, UINT64_MAX);
    race(read_raced_vector, 1, -E2BIG);
}

static void *sync_often(void *failures)
{
    for (int i = 0; i < 4; i++)
        *(_Atomic int *)failures +=
            REQUEST(HC_SYNC, raced_file, value(0), value(HC_SYNC_DATA)) != 0;
    return NULL;
}

HEAVY_TEST(flood_of_deferred_requests)
{
    pthread_t threads[FLOOD_THREADS];
    _Atomic int failures = 0;
    pthread_attr_t small;

    raced_file = must_open("/fixed", "file", O_RDONLY);
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 16 * PAGE);
    for (int i = 0; i < FLOOD_THREADS; i++)
        CHECK_EQ(pthread_create(&threads[i], &small, sync_often, &failures), 0);
    for (int i = 0; i < FLOOD_THREADS; i++)
        CHECK_EQ(pthread_join(threads[i], NULL), 0);
    CHECK_EQ(failures, 0);
}

/* scene.sh lowers the host's limit. */
TEST(flood_of_handles)
{
    static long handles[PAGE];
    struct hc_span root = share("/fixed");
    size_t count = 0;

    while (count < COUNT(handles) - 1 && (handles[count] = try_open(root, "file", O_RDONLY)) >= 0)
        count++;
    CHECK_EQ(handles[count], -EMFILE);
    while (count)
        CHECK_EQ(REQUEST(HC_CLOSE, value(handles[--count])), 0);
    must_open("/fixed", "file", O_RDONLY);
}
