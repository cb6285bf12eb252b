/* The floating-point and vector registers. They always hold a program's state, never the kernel's.
 */
#include "arch/x86_64/cpu.h"
#include "kernel/task/task.h"

#include <asm/sigcontext.h>

#define LEAF_XSAVE 0xd
#define COMPONENTS_LEGACY 0x3
/* With AVX and AVX-512. */
#define COMPONENTS_WANTED 0xe7
#define DEFAULT_MXCSR_MASK 0xffbf

enum exception_flag {
    FLAG_INVALID = 0x01,
    FLAG_DENORMAL = 0x02,
    FLAG_DIVIDE = 0x04,
    FLAG_OVERFLOW = 0x08,
    FLAG_UNDERFLOW = 0x10,
    MXCSR_MASK_SHIFT = 7,
};

struct xsave_start {
    _Alignas(64) struct _fpstate_64 legacy;
    struct _header header;
};

size_t fpu_size = sizeof(struct _fpstate_64);
u64 fpu_components;

static u32 mxcsr_mask;
static const struct xsave_start initial_state = {.legacy = {.cwd = 0x37f, .mxcsr = 0x1f80}};

static u64 enabled_components(void)
{
    u32 low, high;

    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return (u64)high << 32 | low;
}

static void xsave_enable(void)
{
    /* The built-in VMM has chosen already. */
    if (enabled_components() == 1)
        __asm__ volatile("xsetbv" ::"a"(cpuid(LEAF_XSAVE, 0).eax & COMPONENTS_WANTED), "d"(0),
                         "c"(0));

    /* KVM on an emulated AMD-V misses that write, and undoes it at the next exit, which this is. */
    size_t size = cpuid(LEAF_XSAVE, 0).ebx;
    u64 enabled = enabled_components();

    if ((enabled & COMPONENTS_LEGACY) == COMPONENTS_LEGACY) {
        fpu_components = enabled;
        fpu_size = size;
    } else {
        cpu_features.cr4 &= ~X86_CR4_OSXSAVE;
        CR_WRITE(4, cpu_features.cr4);
    }
}

void fpu_enable(void)
{
    struct xsave_start probe = {0};

    if (cpu_features.cr4 & X86_CR4_OSXSAVE)
        xsave_enable();
    __asm__ volatile("fxsave64 %0" : "+m"(probe));
    mxcsr_mask = probe.legacy.mxcsr_mask ? probe.legacy.mxcsr_mask : DEFAULT_MXCSR_MASK;
}

void fpu_save(void *area)
{
    if (fpu_components)
        __asm__ volatile("xsave64 (%0)" ::"r"(area), "a"(-1), "d"(-1) : "memory");
    else
        __asm__ volatile("fxsave64 (%0)" ::"r"(area) : "memory");
}

void fpu_load(const void *area)
{
    if (fpu_components)
        __asm__ volatile("xrstor64 (%0)" ::"r"(area), "a"(-1), "d"(-1) : "memory");
    else
        __asm__ volatile("fxrstor64 (%0)" ::"r"(area) : "memory");
}

void fpu_load_initial(void)
{
    fpu_load(&initial_state);
}

bool fpu_sanitize(void *area, bool extended)
{
    struct xsave_start *state = area;

    if (fpu_components) {
        u64 present = extended ? state->header.xfeatures & fpu_components : COMPONENTS_LEGACY;

        state->header = (struct _header){.xfeatures = present};
    }
    return !(state->legacy.mxcsr & ~mxcsr_mask);
}

int fpu_exception_code(enum vector vector)
{
    struct xsave_start state;

    __asm__ volatile("fxsave64 %0" : "=m"(state));
    u32 raised = vector == VECTOR_X87
                     ? state.legacy.swd & ~state.legacy.cwd
                     : state.legacy.mxcsr & ~(state.legacy.mxcsr >> MXCSR_MASK_SHIFT);

    if (raised & FLAG_INVALID)
        return FPE_FLTINV;
    if (raised & FLAG_DIVIDE)
        return FPE_FLTDIV;
    if (raised & FLAG_OVERFLOW)
        return FPE_FLTOVF;
    return raised & (FLAG_DENORMAL | FLAG_UNDERFLOW) ? FPE_FLTUND : FPE_FLTRES;
}
