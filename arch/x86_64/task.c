/* A task's stack and registers, and switching between tasks. */
#include "arch/x86_64/cpu.h"
#include "kernel/base/page.h"
#include "kernel/task/syscall.h"

#include <asm/prctl.h>

#define STACK_ORDER 3

_Static_assert(PAGE_SIZE << STACK_ORDER == KERNEL_STACK_SIZE, "a stack is one block");
_Static_assert(offsetof(struct cpu, arch.stack_top) == CPU_STACK_TOP &&
                   offsetof(struct cpu, arch.scratch) == CPU_SCRATCH,
               "entry.S agrees");

/* What switch_stacks pops. */
struct switch_frame {
    u64 preserved[6];
    void (*resume)(void);
};

void switch_stacks(u64 *save, u64 load);
void task_entry(void);

/* The program's GS base is the inactive one while the kernel runs. */
static void bases_load(const struct arch_task *task)
{
    if (cpu_features.fsgsbase) {
        __asm__ volatile("wrfsbase %0; swapgs; wrgsbase %1; swapgs" ::"r"(task->fs_base),
                         "r"(task->gs_base));
    } else {
        msr_write(MSR_FS_BASE, task->fs_base);
        msr_write(MSR_OTHER_GS_BASE, task->gs_base);
    }
}

/* Only where it has the instructions can a program change them unseen. */
static void bases_save(struct arch_task *task)
{
    if (cpu_features.fsgsbase)
        __asm__ volatile("rdfsbase %0; swapgs; rdgsbase %1; swapgs"
                         : "=r"(task->fs_base), "=r"(task->gs_base));
}

/* From the top down: the FPU's state, the user registers, then the stack itself. */
int arch_task_create(struct task *task, struct task *parent)
{
    struct arch_task *arch = &task->arch;
    struct page *block = block_alloc(STACK_ORDER, false);

    if (!block)
        return -ENOMEM;
    arch->stack = page_data(block);
    arch->fpu = (void *)ALIGN_DOWN(arch->stack + KERNEL_STACK_SIZE - fpu_size, FPU_ALIGNMENT);
    arch->registers = (struct registers *)arch->fpu - 1;

    struct switch_frame *frame = (struct switch_frame *)arch->registers - 1;

    *frame = (struct switch_frame){.resume = task_entry};
    arch->stack_pointer = (u64)frame;
    /* XSAVE leaves parts unwritten, and those reach the program in signal frames. */
    memset(arch->fpu, 0, fpu_size);
    if (!parent) {
        *arch->registers = (struct registers){0};
        return 0;
    }
    *arch->registers = *parent->arch.registers;
    arch->registers->rax = 0;
    bases_save(&parent->arch);
    arch->fs_base = parent->arch.fs_base;
    arch->gs_base = parent->arch.gs_base;
    fpu_save(arch->fpu);
    return 0;
}

void arch_task_destroy(struct task *task)
{
    if (task->arch.stack)
        block_free(page_of(task->arch.stack), STACK_ORDER);
    task->arch.stack = NULL;
}

void arch_task_set_tls(struct task *task, u64 address)
{
    task->arch.fs_base = address;
}

void arch_task_reset(u64 entry, u64 stack)
{
    struct arch_task *task = &current->arch;

    *task->registers = (struct registers){
        .rip = entry,
        .cs = USER_CS,
        .rflags = X86_EFLAGS_IF | X86_EFLAGS_FIXED,
        .rsp = stack,
        .ss = USER_DS,
    };
    task->fs_base = task->gs_base = 0;
    bases_load(task);
    fpu_load_initial();
    this_cpu()->arch.fpu_owner = current;
    task->fpu_cpu = this_cpu();
}

static bool runs_a_program(const struct task *task)
{
    return task->space;
}

void arch_switch(struct task *from, struct task *to)
{
    struct cpu *cpu = this_cpu();

    if (runs_a_program(from)) {
        fpu_save(from->arch.fpu);
        bases_save(&from->arch);
    }
    /* After a spell of idling, the registers are often still this task's. */
    if (runs_a_program(to) && (cpu->arch.fpu_owner != to || to->arch.fpu_cpu != cpu)) {
        fpu_load(to->arch.fpu);
        bases_load(&to->arch);
        cpu->arch.fpu_owner = to;
        to->arch.fpu_cpu = cpu;
    }
    descriptors_set_stack(cpu, (u64)to->arch.fpu);
    switch_stacks(&from->arch.stack_pointer, to->arch.stack_pointer);
}

SYSCALL_LIMIT(arch_prctl, "FS and GS bases only");
SYSCALL(arch_prctl, int, code, u64 *, address)
{
    struct arch_task *task = &current->arch;
    u64 *base = code == ARCH_SET_FS || code == ARCH_GET_FS ? &task->fs_base : &task->gs_base;

    bases_save(task);
    switch (code) {
    case ARCH_SET_FS:
    case ARCH_SET_GS:
        if ((u64)address >= USER_END)
            return -EPERM;
        *base = (u64)address;
        bases_load(task);
        return 0;
    case ARCH_GET_FS:
    case ARCH_GET_GS:
        return put_user(address, *base);
    default:
        return -EINVAL;
    }
}
