/* The x87, SSE and AVX state across exec, fork, threads, preemption and signals. */
#include "tools.h"

#include <xmmintrin.h>

enum {
    X87_DEFAULT = 0x37f,
    X87_TRUNCATE = 0xf7f,
    X87_TRAP_ZERO_DIVIDE = 0x37b,
    SSE_DEFAULT = 0x1f80,
    SSE_TRUNCATE = 0x7f80,
    SSE_STICKY_FLAGS = 0x3f,
    XSTATE_MAGIC = 0x46505853,
    XSTATE_MAGIC_OFFSET = 464,
};

struct vector {
    uint64_t words[4];
};

static void set_modes(uint16_t x87, unsigned sse)
{
    __asm__ volatile("fldcw %0" : : "m"(x87));
    _mm_setcsr(sse);
}

static void check_modes(uint16_t x87, unsigned sse)
{
    uint16_t control;

    __asm__ volatile("fnstcw %0" : "=m"(control));
    CHECK_EQ(control, x87);
    CHECK_EQ(_mm_getcsr() & ~SSE_STICKY_FLAGS, sse);
}

static size_t vector_size(void)
{
    return __builtin_cpu_supports("avx") ? 32 : 16;
}

/* Nothing else here uses register 15, so it can carry a value. */
static void vector_load(const struct vector *value)
{
    if (vector_size() == 32)
        __asm__ volatile("vmovdqu %0, %%ymm15" : : "m"(*value));
    else
        __asm__ volatile("movdqu %0, %%xmm15" : : "m"(*value));
}

static bool vector_holds(const struct vector *expected)
{
    struct vector value = {0};

    if (vector_size() == 32)
        __asm__ volatile("vmovdqu %%ymm15, %0" : "=m"(value));
    else
        __asm__ volatile("movdqu %%xmm15, %0" : "+m"(value));
    for (size_t i = 0; i < vector_size() / sizeof(uint64_t); i++)
        if (value.words[i] != expected->words[i])
            return false;
    return true;
}

static const struct vector zero, pattern = {{1, 2, 3, 4}};

HELPER(check_fresh)
{
    volatile long double one = 1;

    check_modes(X87_DEFAULT, SSE_DEFAULT);
    CHECK(vector_holds(&zero));
    CHECK(one + 0x1p-63L != one);
}

TEST(exec_resets_the_state)
{
    set_modes(X87_TRUNCATE, SSE_TRUNCATE);
    vector_load(&pattern);
    exec_helper("check_fresh", NULL);
}

static void check_truncating(void)
{
    check_modes(X87_TRUNCATE, SSE_TRUNCATE);
    set_modes(X87_DEFAULT, SSE_DEFAULT);
}

TEST(threads_and_children_inherit_a_copy)
{
    struct thread thread;

    set_modes(X87_TRUNCATE, SSE_TRUNCATE);
    thread_start(&thread, check_truncating);
    thread_join(&thread);
    CHECK_EXITS(spawn(check_truncating), 0);
    check_truncating();
}

static void keep_a_vector(void)
{
    uint64_t id = gettid();
    struct vector own = {{id, id + 1, id + 2, id + 3}};

    vector_load(&own);
    for (long i = 0; i < 300000; i++) {
        CHECK(vector_holds(&own));
        if (i % 10000 == 0)
            sched_yield();
    }
}

TEST(vectors_survive_switches)
{
    struct thread threads[4];

    for (size_t i = 0; i < COUNT(threads); i++)
        thread_start(&threads[i], keep_a_vector);
    for (size_t i = 0; i < COUNT(threads); i++)
        thread_join(&threads[i]);
}

static void inspect_and_clobber(int number, siginfo_t *info, void *context)
{
    fpregset_t saved = ((ucontext_t *)context)->uc_mcontext.fpregs;

    check_modes(X87_DEFAULT, SSE_DEFAULT);
    CHECK(vector_holds(&zero));
    CHECK_EQ((uintptr_t)saved % 64, 0);
    CHECK(saved->cwd == X87_TRUNCATE && saved->mxcsr == SSE_TRUNCATE);
    CHECK_EQ(saved->_xmm[15].element[2], pattern.words[1]);
    if (vector_size() == 32)
        CHECK_EQ(*(uint32_t *)((char *)saved + XSTATE_MAGIC_OFFSET), XSTATE_MAGIC);
    saved->_xmm[15].element[0] = 9;
    vector_load(&(struct vector){{5, 6, 7, 8}});
}

TEST(handler_starts_clean_and_the_frame_is_restored)
{
    on_signal(SIGUSR1, inspect_and_clobber, 0);
    set_modes(X87_TRUNCATE, SSE_TRUNCATE);
    vector_load(&pattern);
    OK(kill(getpid(), SIGUSR1));
    CHECK(vector_holds(&(struct vector){{9, 2, 3, 4}}));
    check_modes(X87_TRUNCATE, SSE_TRUNCATE);
}

static void spoil_the_pointer(int number, siginfo_t *info, void *context)
{
    ((ucontext_t *)context)->uc_mcontext.fpregs = BAD_POINTER;
}

TEST(unreadable_saved_state_ends_only_the_process)
{
    on_signal(SIGUSR1, spoil_the_pointer, 0);
    CHECK_KILLED(IN_CHILD(raise(SIGUSR1)), SIGSEGV);
}

static void exit_with_code(int number, siginfo_t *info, void *context)
{
    _exit(info->si_code);
}

TEST(unmasked_x87_exception_raises_sigfpe)
{
    volatile long double one = 1, nothing = 0;

    on_signal(SIGFPE, exit_with_code, 0);
    CHECK_EXITS(IN_CHILD({
                    set_modes(X87_TRAP_ZERO_DIVIDE, SSE_DEFAULT);
                    one /= nothing;
                    __asm__ volatile("fwait");
                }),
                FPE_FLTDIV);
}
