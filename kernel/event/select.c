/* select, as a poll of the descriptors in its sets. */
#include "kernel/event/poll.h"
#include "kernel/fs/process.h"
#include "kernel/signal/signal.h"
#include "kernel/task/syscall.h"

#define SET_COUNT 3
#define WORD_BITS 64
#define WORDS_ON_STACK 16
#define ENTRIES_ON_STACK 64
#define US_PER_SECOND 1000000

/* What puts a descriptor in the sets for reading, writing and exceptions. */
static const u32 set_events[SET_COUNT] = {
    POLL_READABLE | POLLRDBAND | POLLHUP | POLLERR,
    POLL_WRITABLE | POLLWRBAND | POLLERR,
    POLLPRI,
};
/* The bit of each that the others lack. */
static const u32 set_marks[SET_COUNT] = {POLLIN, POLLOUT, POLLPRI};

struct sets {
    size_t words;
    u64 *bits[SET_COUNT]; /* One after the other. */
};

static int sets_from_user(struct sets *sets, u64 *const user[SET_COUNT], size_t limit)
{
    for (int set = 0; set < SET_COUNT && sets->words; set++) {
        if (!user[set])
            memset(sets->bits[set], 0, sets->words * sizeof(u64));
        else if (copy_from_user(sets->bits[set], user[set], sets->words * sizeof(u64)))
            return -EFAULT;
        if (limit % WORD_BITS)
            sets->bits[set][sets->words - 1] &= BIT(limit % WORD_BITS) - 1;
    }
    return 0;
}

static int sets_to_user(const struct sets *sets, u64 *const user[SET_COUNT])
{
    for (int set = 0; set < SET_COUNT && sets->words; set++)
        if (user[set] && copy_to_user(user[set], sets->bits[set], sets->words * sizeof(u64)))
            return -EFAULT;
    return 0;
}

static u64 sets_union(const struct sets *sets, size_t word)
{
    return sets->bits[0][word] | sets->bits[1][word] | sets->bits[2][word];
}

static size_t sets_count(const struct sets *sets)
{
    size_t count = 0;

    for (size_t word = 0; word < sets->words; word++)
        for (u64 left = sets_union(sets, word); left; left &= left - 1)
            count++;
    return count;
}

static int sets_to_entries(const struct sets *sets, struct pollfd *entry)
{
    for (size_t word = 0; word < sets->words; word++) {
        for (u64 left = sets_union(sets, word); left; left &= left - 1, entry++) {
            int bit = __builtin_ctzl(left);
            u32 events = (sets->bits[0][word] >> bit & 1) * set_events[0] |
                         (sets->bits[1][word] >> bit & 1) * set_events[1] |
                         (sets->bits[2][word] >> bit & 1) * set_events[2];

            *entry = (struct pollfd){.fd = (int)word * WORD_BITS + bit, .events = (short)events};
            if (!fd_table_find(current->files, entry->fd))
                return -EBADF;
        }
    }
    return 0;
}

/* Leaves only the bits of what is ready, and counts them. */
static long sets_from_entries(struct sets *sets, const struct pollfd *entries, size_t count)
{
    long ready = 0;

    memset(sets->bits[0], 0, SET_COUNT * sets->words * sizeof(u64));
    for (const struct pollfd *entry = entries; entry < entries + count; entry++) {
        for (int set = 0; entry->revents && set < SET_COUNT; set++) {
            if ((entry->events & set_marks[set]) &&
                (entry->revents & (set_events[set] | POLLNVAL))) {
                sets->bits[set][entry->fd / WORD_BITS] |= BIT(entry->fd % WORD_BITS);
                ready++;
            }
        }
    }
    return ready;
}

static long sets_wait(struct sets *sets, u64 deadline)
{
    struct pollfd few[ENTRIES_ON_STACK];
    size_t count = sets_count(sets);
    struct pollfd *entries = count <= ARRAY_SIZE(few) ? few : kmalloc(count * sizeof(*entries));

    if (!entries)
        return -ENOMEM;
    long result = sets_to_entries(sets, entries);

    if (!result)
        result = poll_entries(entries, count, 0, deadline);
    if (result >= 0)
        result = sets_from_entries(sets, entries, count);
    if (entries != few)
        kfree(entries);
    return result;
}

static long select_until(int limit, u64 *const user[SET_COUNT], u64 deadline)
{
    u64 few[SET_COUNT * WORDS_ON_STACK];

    if (limit < 0)
        return -EINVAL;
    /* Programs pass their descriptor limit beside sets that are much smaller. */
    size_t bit_count = MIN((size_t)limit, fd_table_capacity(current->files));
    size_t words = ALIGN_UP(bit_count, WORD_BITS) / WORD_BITS;
    u64 *bits = words <= WORDS_ON_STACK ? few : kmalloc(SET_COUNT * words * sizeof(u64));

    if (!bits)
        return -ENOMEM;
    struct sets sets = {words, {bits, bits + words, bits + 2 * words}};
    long result = sets_from_user(&sets, user, bit_count);

    if (!result)
        result = sets_wait(&sets, deadline);
    if (result >= 0 && sets_to_user(&sets, user))
        result = -EFAULT;
    if (bits != few)
        kfree(bits);
    return result;
}

/* Unlike other calls, select carries whole seconds over from the microseconds. */
static int deadline_from_timeval(const struct timeval *user, u64 *deadline)
{
    struct timeval time;
    u64 timeout;

    if (get_user(&time, user))
        return -EFAULT;
    if (__builtin_add_overflow(time.tv_sec, time.tv_usec / US_PER_SECOND, &time.tv_sec))
        return -EINVAL;
    time.tv_usec %= US_PER_SECOND;
    if (timeval_to_ns(&time, &timeout))
        return -EINVAL;
    *deadline = poll_deadline(timeout);
    return 0;
}

SYSCALL(select, int, limit, u64 *, reading, u64 *, writing, u64 *, exceptions, struct timeval *,
        timeout)
{
    u64 deadline = NO_DEADLINE;
    long result = timeout ? deadline_from_timeval(timeout, &deadline) : 0;

    if (result)
        return result;
    result = select_until(limit, (u64 *[]){reading, writing, exceptions}, deadline);
    if (timeout && deadline && put_user(timeout, timeval_from_ns(poll_time_left(deadline))) &&
        result == -ERESTARTNOHAND)
        return -EINTR;
    return result;
}

struct mask_argument {
    const u64 *set;
    size_t size;
};

SYSCALL(pselect6, int, limit, u64 *, reading, u64 *, writing, u64 *, exceptions, struct timespec *,
        timeout, const struct mask_argument *, user_mask)
{
    struct mask_argument mask = {0};
    u64 deadline;

    if (user_mask && get_user(&mask, user_mask))
        return -EFAULT;
    long result = poll_deadline_from_user(timeout, &deadline);

    if (!result)
        result = signal_begin_mask(mask.set, mask.size);
    if (result)
        return result;
    result = select_until(limit, (u64 *[]){reading, writing, exceptions}, deadline);
    return poll_finish(result, timeout, deadline);
}
