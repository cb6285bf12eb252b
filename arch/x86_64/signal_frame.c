/* Linux's signal frame. */
#include "arch/x86_64/cpu.h"
#include "kernel/base/user.h"
#include "kernel/task/task.h"

#include <asm/sigcontext.h>
#include <asm/ucontext.h>

#define STACK_ALIGNMENT 16
#define PROGRAM_FLAGS                                                                \
    (X86_EFLAGS_AC | X86_EFLAGS_OF | X86_EFLAGS_DF | X86_EFLAGS_TF | X86_EFLAGS_SF | \
     X86_EFLAGS_ZF | X86_EFLAGS_AF | X86_EFLAGS_PF | X86_EFLAGS_CF | X86_EFLAGS_RF)

// clang-format off
#define GENERAL_REGISTERS(DO) \
    DO(r8) DO(r9) DO(r10) DO(r11) DO(r12) DO(r13) DO(r14) DO(r15) DO(rdi) DO(rsi) DO(rbp) DO(rbx) \
    DO(rdx) DO(rax) DO(rcx) DO(rsp) DO(rip)
// clang-format on

struct signal_frame {
    u64 return_address;
    struct ucontext context;
    siginfo_t info;
};

static size_t fpu_frame_size(void)
{
    return fpu_size + (fpu_components ? FP_XSTATE_MAGIC2_SIZE : 0);
}

size_t arch_signal_frame_size(void)
{
    return fpu_frame_size() + FPU_ALIGNMENT + sizeof(struct signal_frame) + 2UL * STACK_ALIGNMENT;
}

static int fpu_to_user(char *user)
{
    struct _fpstate_64 *area = current->arch.fpu;

    fpu_save(area);
    if (fpu_components) {
        area->sw_reserved = (struct _fpx_sw_bytes){
            .magic1 = FP_XSTATE_MAGIC1,
            .extended_size = fpu_frame_size(),
            .xfeatures = fpu_components,
            .xstate_size = fpu_size,
        };
        /* Handlers that know only the legacy part may change it, and expect that to count. */
        ((struct _xstate *)area)->xstate_hdr.xfeatures |= 3;
        if (put_user((u32 *)(user + fpu_size), FP_XSTATE_MAGIC2))
            return -EFAULT;
    }
    return copy_to_user(user, area, fpu_size);
}

static int fpu_from_user(const char *user)
{
    struct _fpstate_64 *area = current->arch.fpu;

    if (!user) {
        fpu_load_initial();
        return 0;
    }
    if (copy_from_user(area, user, sizeof *area))
        return -EFAULT;
    bool extended = fpu_components && area->sw_reserved.magic1 == FP_XSTATE_MAGIC1;
    int error =
        extended ? copy_from_user(area + 1, user + sizeof *area, fpu_size - sizeof *area) : 0;

    /* Even after a failure: the next XSAVE keeps most of the header as it finds it. */
    if (!fpu_sanitize(area, extended) || error)
        return -EFAULT;
    fpu_load(area);
    return 0;
}

int arch_signal_enter(struct registers *registers, const struct signal_action *action,
                      const siginfo_t *info, u64 stack_top, u64 blocked, const stack_t *alternate)
{
    const struct arch_task *task = &current->arch;
    u64 fpu = ALIGN_DOWN(stack_top - fpu_frame_size(), FPU_ALIGNMENT);
    /* Aligned as just after a call. */
    struct signal_frame *user =
        (void *)(ALIGN_DOWN(fpu - sizeof *user, STACK_ALIGNMENT) - sizeof user->return_address);
#define SAVE(name) .name = registers->name,
    struct signal_frame frame = {
        .return_address = action->restorer,
        .context.uc_flags =
            (fpu_components ? UC_FP_XSTATE : 0) | UC_SIGCONTEXT_SS | UC_STRICT_RESTORE_SS,
        .context.uc_stack = *alternate,
        .context.uc_mcontext = {GENERAL_REGISTERS(SAVE).eflags = registers->rflags, .cs = USER_CS,
                                .ss = USER_DS, .err = task->fault_code,
                                .trapno = task->fault_vector, .oldmask = blocked,
                                .cr2 = task->fault_address, .fpstate = (void *)fpu},
        .context.uc_sigmask = blocked,
        .info = *info,
    };

    if (!(action->flags & SA_RESTORER) || action->handler >= USER_END)
        return -EFAULT;
    if (fpu_to_user((char *)fpu) || copy_to_user(user, &frame, sizeof frame))
        return -EFAULT;
    fpu_load_initial();
    registers->rip = action->handler;
    registers->rsp = (u64)user;
    registers->rdi = info->si_signo;
    registers->rsi = (u64)&user->info;
    registers->rdx = (u64)&user->context;
    registers->rax = 0;
    registers->rflags &= ~(X86_EFLAGS_DF | X86_EFLAGS_TF | X86_EFLAGS_RF);
    syscall_finish(registers);
    return 0;
}

int arch_signal_return(struct registers *registers, u64 *blocked, stack_t *alternate)
{
    struct ucontext context;
    const struct sigcontext *saved = &context.uc_mcontext;

    /* The handler's return took the frame's first word. IRET faults in ring 0 on a bad address. */
    if (get_user(&context, (const struct ucontext *)registers->rsp) || saved->rip >= USER_END ||
        fpu_from_user((const char *)saved->fpstate))
        return -EFAULT;
#define RESTORE(name) registers->name = saved->name;
    GENERAL_REGISTERS(RESTORE)
    registers->rflags = (registers->rflags & ~PROGRAM_FLAGS) | (saved->eflags & PROGRAM_FLAGS);
    syscall_finish(registers);
    *blocked = context.uc_sigmask;
    *alternate = context.uc_stack;
    return 0;
}
