#include "tests/hostile/raw.h"

#include <pthread.h>

#define RACE_ROUNDS 1000
#define TABLE_ROOM 8192

const struct hc_span outside_ram[] = {
    {RAM_SIZE, 64},         {RAM_SIZE - 32, 64},
    {3 * GIB, 64},          {4 * GIB, 64},
    {4 * GIB - 32, 64},     {0xfee00000, 64},
    {UINT64_MAX - 31, 64},  {1ULL << 63, 64},
    {1ULL << 52 | MIB, 64}, {0},
};

long takeover(enum takeover_action action, uint64_t a, uint64_t b, uint64_t c)
{
    long result = syscall(SYS_tuxcall, action, a, b, c);

    return result == -1 ? -errno : result;
}

struct hc_span value(uint64_t number)
{
    return (struct hc_span){number, 0};
}

struct hc_span room(size_t length)
{
    static size_t used;
    size_t size = (length | (sizeof(uint64_t) - 1)) + 1;

    used = (used + size > TAKEOVER_WINDOW_SIZE ? 0 : used) + size;
    return (struct hc_span){takeover(TAKEOVER_WINDOW, 0, 0, 0) + used - size, length};
}

struct hc_span bytes(const void *data, size_t length)
{
    struct hc_span span = room(length);

    CHECK_EQ(takeover(TAKEOVER_POKE, span.value, (uintptr_t)data, length), 0);
    return span;
}

struct hc_span text(const char *string)
{
    return bytes(string, strlen(string));
}

struct hc_span vector(struct hc_span data)
{
    return bytes(&data, sizeof(data));
}

const void *peek(struct hc_span span)
{
    static _Alignas(uint64_t) char copy[TAKEOVER_WINDOW_SIZE + 1];

    CHECK_EQ(takeover(TAKEOVER_PEEK, span.value, (uintptr_t)copy, span.length), 0);
    copy[span.length] = '\0';
    return copy;
}

struct hc_span share(const char *guest_path)
{
    struct hc_span table = room(TABLE_ROOM);
    long size = REQUEST(HC_MOUNTS, table);
    const char *entries = peek(table);

    CHECK_RANGE(size, 1, TABLE_ROOM);
    for (long offset = 0; offset < size;) {
        const struct hc_mount *mount = (const void *)(entries + offset);

        if (strcmp(mount->strings, guest_path) == 0)
            return value(mount->handle);
        offset += mount->size;
    }
    FAIL("no share is at %s", guest_path);
}

long try_open(struct hc_span start, const char *path, int flags)
{
    return REQUEST(HC_OPEN, start, text(path), value(flags), value(0666), ATTRIBUTES);
}

struct hc_span must_open(const char *guest_path, const char *path, int flags)
{
    long handle = try_open(share(guest_path), path, flags);

    CHECK_RANGE(handle, 0, INT32_MAX);
    return value(handle);
}

static _Noreturn void *flip(void *argument)
{
    const uint64_t *words = argument;

    for (;;)
        takeover(TAKEOVER_FLIP, words[0], words[1], words[2]);
}

void start_flipping(uint64_t address, uint64_t first, uint64_t second)
{
    static uint64_t words[3];
    pthread_t thread;

    memcpy(words, (uint64_t[]){address, first, second}, sizeof(words));
    CHECK_EQ(pthread_create(&thread, NULL, flip, words), 0);
}

void race(long (*attempt)(void), long one, long other)
{
    bool saw_one = false, saw_other = false;

    for (int round = 0; round < RACE_ROUNDS || !saw_one || !saw_other; round++) {
        long result = attempt();

        if (result != one)
            CHECK_EQ(result, other);
        saw_one |= result == one;
        saw_other |= result == other;
    }
}
