/* Tools for children, threads, users, limits, mappings and signals. */
#pragma once

#include "abi.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>

#define READ_WRITE (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)
#define NO_SUCH_PID 0x3fffffff
#define NOBODY 65534

/* Runs the statements in a child, whose pid is the value. */
#define IN_CHILD(...)              \
    ({                             \
        pid_t forked = OK(fork()); \
        if (forked == 0) {         \
            __VA_ARGS__;           \
            _exit(EXIT_SUCCESS);   \
        }                          \
        forked;                    \
    })

struct thread {
    pthread_t handle;
    void (*function)(void);
    _Atomic pid_t tid;
};

/* Returns once the thread runs and `tid` is set. */
void thread_start(struct thread *thread, void (*function)(void));
void thread_join(struct thread *thread);
_Noreturn void sleep_forever(void);
/* Waits for a child, which must be stopped by this signal. */
void check_stops(pid_t child, int signal);
/* Uses this much more of the calling thread's CPU time. */
void burn_cpu_ms(long milliseconds);
struct timespec timespec_of(int64_t nanoseconds);
/* As root, becomes an ordinary user for good. */
void drop_root(void);
void need_root(void);
void set_limit(int resource, rlim_t value);

char *map_private(size_t size);
/* Zeroed memory that children share. */
void *map_shared(size_t size);
/* An address with nothing mapped for `size` bytes. */
char *find_hole(size_t size);
bool is_mapped(const void *address);
/* Both try the access in a child, and give the signal that ended it, or 0. */
int signal_from_reading(const void *address);
int signal_from_writing(void *address);
/* Whether all the bytes have this value. */
bool all_bytes_are(const void *bytes, size_t size, unsigned char value);

void on_signal(int number, void (*handler)(int, siginfo_t *, void *), int flags);
/* Installs a handler that counts in `caught_count` and keeps the last signal in `caught`. */
void catch_signal(int number, int flags);
extern siginfo_t caught;
extern atomic_int caught_count;
sigset_t set_of(int number);
void block_signal(int number);
void unblock_signal(int number);
bool is_blocked(int number);
bool is_pending(int number);
/* Waits for a blocked signal and takes it. */
siginfo_t take_signal(int number);
