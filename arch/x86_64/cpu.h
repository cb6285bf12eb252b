/* The processor's registers and instructions, and what the files of arch/ offer each other. */
#pragma once

#include "kernel/sched/sched.h"

#include <asm/processor-flags.h>

enum msr {
    MSR_APIC_BASE = 0x1b,
    MSR_X2APIC = 0x800,
};
#define MSR_EFER 0xc0000080
#define MSR_STAR 0xc0000081
#define MSR_LSTAR 0xc0000082
#define MSR_SYSCALL_MASK 0xc0000084
#define MSR_FS_BASE 0xc0000100
#define MSR_GS_BASE 0xc0000101
#define MSR_OTHER_GS_BASE 0xc0000102

enum vector {
    VECTOR_DIVIDE = 0,
    VECTOR_DEBUG = 1,
    VECTOR_BREAKPOINT = 3,
    VECTOR_OVERFLOW = 4,
    VECTOR_INVALID_OPCODE = 6,
    VECTOR_DOUBLE_FAULT = 8,
    VECTOR_NOT_PRESENT = 11,
    VECTOR_STACK = 12,
    VECTOR_PAGE_FAULT = 14,
    VECTOR_X87 = 16,
    VECTOR_ALIGNMENT = 17,
    VECTOR_SIMD = 19,
    VECTOR_HOST = 0x40,
    VECTOR_TIMER = 0x41,
    VECTOR_WAKE = 0x42,
    VECTOR_CONSOLE = 0x43,
    VECTOR_SPURIOUS = 0x4f,
};

struct cpu_features {
    bool fsgsbase, x2apic, is_amd;
    u64 cr4;
};
extern struct cpu_features cpu_features;

/* For copy.S, which tests them as bytes. */
extern bool copy_needs_smap, copy_by_string;

struct cpuid {
    u32 eax, ebx, ecx, edx;
};

static inline struct cpuid cpuid(u32 leaf, u32 subleaf)
{
    struct cpuid out;

    __asm__ volatile("cpuid"
                     : "=a"(out.eax), "=b"(out.ebx), "=c"(out.ecx), "=d"(out.edx)
                     : "a"(leaf), "c"(subleaf));
    return out;
}

static inline u64 msr_read(u32 msr)
{
    u32 low, high;

    __asm__ volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(msr));
    return (u64)high << 32 | low;
}

static inline void msr_write(u32 msr, u64 value)
{
    __asm__ volatile("wrmsr" ::"c"(msr), "a"((u32)value), "d"((u32)(value >> 32)) : "memory");
}

#define CR_READ(number)                                             \
    ({                                                              \
        u64 value_;                                                 \
        __asm__ volatile("mov %%cr" #number ", %0" : "=r"(value_)); \
        value_;                                                     \
    })
#define CR_WRITE(number, value) \
    __asm__ volatile("mov %0, %%cr" #number ::"r"((u64)(value)) : "memory")

/* features.c */
void features_detect(void);

/* descriptors.c: gives this CPU its tables, its per-CPU pointer and SYSCALL. */
void descriptors_load(struct cpu *cpu);
/* 0 or -ENOMEM. The boot CPU needs none. */
int descriptors_alloc(struct cpu *cpu);
void descriptors_set_stack(struct cpu *cpu, u64 top);

/* paging.c */
void paging_init(const struct boot_info *boot);

/* apic.c */
extern u64 apic_timer_hz;
void apic_enable(void);
/* What is left of the last arch_set_timer, in the units of apic_timer_hz. */
u64 apic_timer_remaining(void);
void apic_acknowledge(void);
void apic_start_cpu(u32 apic_id, u64 entry_physical);

/* fpu.c */
#define FPU_ALIGNMENT 64
extern size_t fpu_size;
/* What XSAVE keeps, or 0 where there is only FXSAVE. */
extern u64 fpu_components;
void fpu_enable(void);
void fpu_save(void *area);
void fpu_load(const void *area);
void fpu_load_initial(void);
/* Makes an area that the program wrote safe to load. False if Linux would refuse it. */
bool fpu_sanitize(void *area, bool extended);
/* The si_code for a floating-point exception. */
int fpu_exception_code(enum vector vector);

/* Called from assembly. */
void trap(struct registers *registers);
_Noreturn void secondary_main(struct cpu *cpu);
/* Every boot entry ends here, with `boot` filled in. */
_Noreturn void arch_main(struct boot_info *boot);
