/* Many threads, processes and mappings at once. `make bench` has their cost. */
#include "tools.h"

enum {
    THREADS = 10000,
    PROCESSES = 1000,
    MAPPINGS = 100000,
    SMALL_STACK = 64 * 1024
};

static pthread_barrier_t all_started;

static void *meet_the_others(void *number)
{
    pthread_barrier_wait(&all_started);
    return number;
}

HEAVY_TEST(ten_thousand_threads)
{
    static pthread_t threads[THREADS];
    pthread_attr_t attributes;
    void *result;

    pthread_attr_init(&attributes);
    CHECK_EQ(pthread_attr_setstacksize(&attributes, SMALL_STACK), 0);
    CHECK_EQ(pthread_barrier_init(&all_started, NULL, THREADS), 0);
    for (long i = 0; i < THREADS; i++)
        CHECK_EQ(pthread_create(&threads[i], &attributes, meet_the_others, (void *)i), 0);
    for (long i = 0; i < THREADS; i++) {
        CHECK_EQ(pthread_join(threads[i], &result), 0);
        CHECK_EQ(result, i);
    }
}

HEAVY_TEST(thousand_live_processes)
{
    static pid_t children[PROCESSES];
    int gate[2];
    char byte;

    OK(pipe(gate));
    for (int i = 0; i < PROCESSES; i++)
        children[i] =
            IN_CHILD(close(gate[1]); CHECK_EQ(read(gate[0], &byte, 1), 0); _exit(i % 100));
    CHECK_EQ(waitpid(-1, NULL, WNOHANG), 0);
    OK(close(gate[1]));
    for (int i = 0; i < PROCESSES; i++)
        CHECK_EXITS(children[i], i % 100);
}

HEAVY_TEST(hundred_thousand_mappings)
{
    enum {
        TOUCHED_EVERY = 100
    };
    static long *pages[MAPPINGS];

    if (strtol(read_file("/proc/sys/vm/max_map_count"), NULL, 10) < MAPPINGS + 100)
        skip("vm.max_map_count allows fewer");
    /* Neighbours differ in protection, so that they cannot merge. */
    for (long i = 0; i < MAPPINGS; i++)
        pages[i] = OK(mmap(NULL, PAGE, i % 2 ? PROT_READ : READ_WRITE, ANONYMOUS, -1, 0));
    for (long i = 0; i < MAPPINGS; i += TOUCHED_EVERY)
        *pages[i] = i;
    CHECK_EQ(signal_from_writing(pages[MAPPINGS - 1]), SIGSEGV);
    for (long i = 0; i < MAPPINGS; i++) {
        if (i % TOUCHED_EVERY == 0)
            CHECK_EQ(*pages[i], i);
        OK(munmap(pages[i], PAGE));
    }
}
