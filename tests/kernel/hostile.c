/* Linked into picket-hostile.elf: see tests/hostile/takeover.h. */
#include "hypercall/hostcall.h"
#include "kernel/sched/sched.h"
#include "kernel/task/syscall.h"
#include "tests/hostile/takeover.h"

#include <linux/kvm_hostcall.h>

#define FLIPS 20000
#define SMALL_NUMBERS 64

static _Alignas(64) char window[TAKEOVER_WINDOW_SIZE];

static long request(enum hc_op op, const void *user_args)
{
    struct hc_span args[HC_MAX_ARGS];

    if (copy_from_user(args, user_args, sizeof args))
        return -EFAULT;
    return host_call_sleeping_with(op, args, HC_MAX_ARGS);
}

static long hypercall(const void *user_registers)
{
    u64 registers[6];

    if (copy_from_user(registers, user_registers, sizeof registers))
        return -EFAULT;
    kernel_unlock();
    long result = arch_host_hypercall(KVM_HC_HOSTCALL, registers);

    kernel_lock();
    return result;
}

static long flip(volatile u64 *word, u64 first, u64 second)
{
    kernel_unlock();
    for (int i = 0; i < FLIPS; i++)
        *word = i % 2 ? first : second;
    kernel_lock();
    return 0;
}

static _Noreturn void hang(void)
{
    for (;;)
        arch_host_doorbell();
}

/* The ring's head moves as it should, so that the broker keeps reading what is written. */
static _Noreturn void scribble(u64 state)
{
    struct hc_shared *shared = host_shared;
    volatile u64 *words = (volatile u64 *)shared->slots;

    for (unsigned slot = 0;; slot = (slot + 1) % HC_SLOTS) {
        shared->slots[slot].state = HC_SUBMITTED;
        shared->submitted[shared->submit_head % HC_SLOTS] = slot;
        shared->submit_head++;
        arch_host_doorbell();
        while (shared->slots[slot].state == HC_SUBMITTED) {
            state = state * 6364136223846793005 + 1442695040888963407;
            size_t index = (state >> 40) % (sizeof shared->slots / (sizeof *words));
            u64 value = (state >> 32) % SMALL_NUMBERS;

            /* Either would end the run early. */
            if (value != HC_STATUS && index % (sizeof *shared->slots / sizeof *words))
                words[index] = value;
            shared->event_tail = state >> 8;
        }
    }
}

SYSCALL(tuxcall, int, action, unsigned long, a, unsigned long, b, unsigned long, c)
{
    switch (action) {
    case TAKEOVER_WINDOW:
        return virtual_to_physical(window);
    case TAKEOVER_PEEK:
        return copy_to_user((void *)b, physical_to_virtual(a), c);
    case TAKEOVER_POKE:
        return copy_from_user(physical_to_virtual(a), (void *)b, c);
    case TAKEOVER_REQUEST:
        return request(a, (void *)b);
    case TAKEOVER_HYPERCALL:
        return hypercall((void *)a);
    case TAKEOVER_FLIP:
        return flip(physical_to_virtual(a), b, c);
    case TAKEOVER_EXIT:
        arch_host_exit(a);
        return 0;
    case TAKEOVER_POKE_AND_HANG:
        copy_from_user(physical_to_virtual(a), (void *)b, c);
        hang();
    case TAKEOVER_SCRIBBLE:
        scribble(a);
    default:
        return -EINVAL;
    }
}
