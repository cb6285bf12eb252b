/* The types and inline functions of kernel/base/machine.h, for x86-64. */
#pragma once

#include "kernel/base/base.h"

#include "layout.h"
#include "paging.h"

#define ARCH_NAME "x86_64"
#define ARCH_ELF_MACHINE EM_X86_64
/* What a function may use below its stack pointer. */
#define ARCH_RED_ZONE 128

/* What an entry to the kernel saves. */
struct registers {
    u64 r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi;
    u64 vector;
    u64 code; /* The exception's error code, or the system call's number. */
    u64 rip, cs, rflags, rsp, ss;
};

_Static_assert(offsetof(struct registers, r11) == REGISTERS_R11 &&
                   offsetof(struct registers, vector) == REGISTERS_VECTOR &&
                   offsetof(struct registers, cs) == REGISTERS_CS &&
                   offsetof(struct registers, rflags) == REGISTERS_RFLAGS &&
                   offsetof(struct registers, rsp) == REGISTERS_RSP,
               "entry.S agrees");

struct arch_cpu {
    struct cpu *self;
    u64 stack_top;
    u64 scratch;
    u32 apic_id;
    struct task *fpu_owner; /* Whose state the FPU, FS and GS hold. */
    struct descriptor_tables *tables;
};

struct arch_task {
    u64 stack_pointer;
    char *stack;
    struct registers *registers;
    void *fpu;
    u64 fs_base, gs_base;
    struct cpu *fpu_cpu; /* Where that state was last loaded. */
    u64 fault_vector, fault_code, fault_address;
};

struct arch_space {
    pte *root;
};

static inline struct cpu *this_cpu(void)
{
    struct cpu *cpu;

    /* Volatile, or a task could keep the old CPU's pointer across a sleep. */
    __asm__ volatile("mov %%gs:0, %0" : "=r"(cpu));
    return cpu;
}

static inline void *physical_to_virtual(u64 physical)
{
    return (void *)(physical + DIRECT_MAP);
}

static inline u64 virtual_to_physical(const void *address)
{
    return (u64)address - DIRECT_MAP;
}

/* A count that rises steadily and agrees between CPUs. */
static inline u64 arch_counter(void)
{
    return __builtin_ia32_rdtsc();
}

extern bool arch_is_emulated;

static inline void arch_relax(void)
{
    /* To QEMU's translator this is a reason to leave the guest and take a global lock. */
    if (!arch_is_emulated)
        __builtin_ia32_pause();
}

static inline u64 syscall_argument(const struct registers *registers, unsigned index)
{
    const u64 *const in_order[] = {&registers->rdi, &registers->rsi, &registers->rdx,
                                   &registers->r10, &registers->r8,  &registers->r9};

    return *in_order[index];
}

/* Linux looks at the low half only. */
static inline u32 syscall_number(const struct registers *registers)
{
    return (u32)registers->code;
}

static inline bool in_syscall(const struct registers *registers)
{
    return registers->vector == VECTOR_SYSCALL;
}

static inline long syscall_result(const struct registers *registers)
{
    return (long)registers->rax;
}

static inline void syscall_set_result(struct registers *registers, long result)
{
    registers->rax = result;
}

/* Whatever the result is, it is no error: the call will not be restarted. */
static inline void syscall_finish(struct registers *registers)
{
    registers->vector = 0;
}

static inline void syscall_restart(struct registers *registers)
{
    enum {
        SYSCALL_INSTRUCTION_SIZE = 2
    };

    registers->rax = registers->code;
    registers->rip -= SYSCALL_INSTRUCTION_SIZE;
    syscall_finish(registers);
}

static inline u64 user_stack_pointer(const struct registers *registers)
{
    return registers->rsp;
}

static inline void user_set_stack_pointer(struct registers *registers, u64 address)
{
    registers->rsp = address;
}
