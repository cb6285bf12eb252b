/*
 * What every kernel file uses.
 *
 * Locking: kernel code runs under one lock with interrupts off, and is never preempted. Other code
 * can run only during a call whose contract says "sleeps". Allocation, user copies, page faults and
 * host_call do not sleep, so whatever was checked before them still holds after.
 */
#pragma once

#include "libc/libc.h"

#include <linux/errno.h>
#include <linux/limits.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int32_t i32;
typedef int64_t i64;

#define PAGE_SHIFT 12
#define PAGE_SIZE (1UL << PAGE_SHIFT)

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define BIT(n) (1UL << (n))
/* `unit` is a power of two. */
#define ALIGN_DOWN(value, unit) ((u64)(value) & ~((u64)(unit)-1))
#define ALIGN_UP(value, unit) ALIGN_DOWN((u64)(value) + (unit)-1, unit)
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define FALLTHROUGH __attribute__((fallthrough))
#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

/* A signal interrupted the call. These never reach the program: it restarts or gets EINTR. */
enum {
    ERESTARTSYS = 512, /* Restarts, unless a handler without SA_RESTART runs. */
    ERESTARTNOINTR,    /* Always restarts. */
    ERESTARTNOHAND,    /* Restarts, unless any handler runs. */
};

/* A function that returns a pointer can return a negative errno in it. */
static inline void *error_pointer(long error)
{
    return (void *)error;
}

/* The negative errno in `pointer`, or 0 if it is a real one or NULL. */
static inline long pointer_error(const void *pointer)
{
    return unlikely((uintptr_t)pointer > -PAGE_SIZE) ? (long)pointer : 0;
}

/* Starts an object that a lower layer holds without knowing what it is. */
struct counted {
    unsigned references;
    void (*destroy)(struct counted *object);
};

static inline void counted_put(struct counted *object)
{
    if (unlikely(!--object->references))
        object->destroy(object);
}

/* Both give NULL when memory is short or `size` is past KMALLOC_MAX. Aligned to 16 bytes. */
#define KMALLOC_MAX (2UL << 20)
void *kmalloc(size_t size);
void *kzalloc(size_t size);
char *kstrdup(const char *text);
/* Takes NULL too. */
void kfree(const void *memory);

/* Such as "ENOENT", or NULL. */
const char *errno_name(long error);
/* Prints one line, without its newline, on the caller's stderr or the console. */
void log_line(const char *format, ...) PRINTF_LIKE(1);
_Noreturn void panic(const char *format, ...) PRINTF_LIKE(1);

/* For the kernel's own invariants, never for what a program can bring about. */
#define ASSERT(condition) \
    (likely(condition) ? (void)0 : panic("%s:%d: %s", __FILE__, __LINE__, #condition))
