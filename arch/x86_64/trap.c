/* Exceptions and interrupts. */
#include "arch/x86_64/cpu.h"
#include "kernel/mm/space.h"
#include "kernel/syscall/entry.h"
#include "kernel/task/task.h"

enum page_fault_code {
    PAGE_FAULT_WRITE = 2,
    PAGE_FAULT_FETCH = 16,
};

extern const char copy_start[], copy_exactly[], copy_end[];

static void interrupt(enum vector vector)
{
    static const u8 requests[VECTOR_COUNT] = {
        [VECTOR_HOST] = CPU_EVENTS,
        [VECTOR_TIMER] = CPU_TIMER,
        [VECTOR_CONSOLE] = CPU_EVENTS,
    };

    if (requests[vector])
        this_cpu()->requests |= requests[vector];
    if (vector != VECTOR_SPURIOUS)
        apic_acknowledge();
}

static enum fault_access access_of(const struct registers *registers)
{
    if (registers->code & PAGE_FAULT_FETCH)
        return FAULT_EXEC;
    return registers->code & PAGE_FAULT_WRITE ? FAULT_WRITE : FAULT_READ;
}

static void kernel_exception(struct registers *registers)
{
    u64 address = CR_READ(2), rip = registers->rip;
    bool in_user_copy = rip >= (u64)copy_start && rip < (u64)copy_end && address < USER_END &&
                        (!copy_needs_smap || (registers->rflags & X86_EFLAGS_AC));

    if (registers->vector != VECTOR_PAGE_FAULT || !in_user_copy) {
        /* Chaining a frame for the faulting instruction puts it in the backtrace. */
        const u64 frame[] = {registers->rbp, rip};

        *(volatile u64 *)__builtin_frame_address(0) = (u64)frame;
        panic("exception %lu (code %#lx) at %#lx, address %#lx, stack %#lx", registers->vector,
              registers->code, rip, address, registers->rsp);
    }
    if (!kernel_copy_fault(address, access_of(registers)))
        registers->rip = (u64)(rip == (u64)copy_exactly ? copy_end : copy_exactly);
}

static siginfo_t signal_for(const struct registers *registers)
{
    siginfo_t info = {.si_signo = SIGSEGV, .si_code = SI_KERNEL};

    switch (registers->vector) {
    case VECTOR_DIVIDE:
        info = (siginfo_t){.si_signo = SIGFPE, .si_code = FPE_INTDIV};
        break;
    case VECTOR_DEBUG:
        info = (siginfo_t){.si_signo = SIGTRAP, .si_code = TRAP_TRACE};
        break;
    case VECTOR_BREAKPOINT:
        info.si_signo = SIGTRAP;
        break;
    case VECTOR_INVALID_OPCODE:
        info = (siginfo_t){.si_signo = SIGILL, .si_code = ILL_ILLOPN};
        break;
    case VECTOR_NOT_PRESENT:
    case VECTOR_STACK:
        info.si_signo = SIGBUS;
        break;
    case VECTOR_X87:
    case VECTOR_SIMD:
        info = (siginfo_t){.si_signo = SIGFPE, .si_code = fpu_exception_code(registers->vector)};
        break;
    case VECTOR_ALIGNMENT:
        return (siginfo_t){.si_signo = SIGBUS, .si_code = BUS_ADRALN};
    default:
        break;
    }
    if (info.si_code != SI_KERNEL)
        info.si_addr = (void *)registers->rip;
    return info;
}

static void user_exception(struct registers *registers)
{
    struct arch_task *task = &current->arch;

    task->fault_vector = registers->vector;
    task->fault_code = registers->code;
    if (registers->vector == VECTOR_PAGE_FAULT) {
        task->fault_address = CR_READ(2);
        kernel_user_fault(registers, task->fault_address, access_of(registers));
    } else {
        siginfo_t info = signal_for(registers);

        kernel_user_exception(registers, &info);
    }
}

void trap(struct registers *registers)
{
    bool from_user = registers->cs & 3;

    if (registers->vector >= VECTOR_FIRST_INTERRUPT) {
        interrupt(registers->vector);
        if (from_user)
            kernel_interrupted_user(registers);
    } else if (from_user && registers->vector != VECTOR_DOUBLE_FAULT) {
        user_exception(registers);
    } else {
        kernel_exception(registers);
    }
}

void arch_halt(void)
{
    __asm__ volatile("sti; hlt; cli" ::: "memory");
}

void arch_take_interrupts(void)
{
    __asm__ volatile("sti; nop; cli" ::: "memory");
}

void arch_backtrace(u64 *addresses, size_t size)
{
    const u64 *frame = __builtin_frame_address(0);
    u64 first = (u64)frame;
    size_t count = 0;

    /* The outermost frame links to whatever the program had in the register. */
    while (count + 1 < size && (u64)frame - first < KERNEL_STACK_SIZE) {
        addresses[count++] = frame[1];
        frame = (const u64 *)frame[0];
    }
    addresses[count] = 0;
}
