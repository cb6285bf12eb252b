/* Faults, the context that a handler sees, and alternate stacks. */
#include "tools.h"

#include <setjmp.h>

#define AUTO_DISARM (1U << 31)

enum {
    STACK_SIZE = 128 * 1024
};
enum {
    TRAP_DIVIDE = 0,
    TRAP_DEBUG = 1,
    TRAP_BREAKPOINT = 3,
    TRAP_OPCODE = 6,
    TRAP_PROTECTION = 13,
    TRAP_PAGE = 14
};
enum {
    FAULT_WRITE = 2,
    FAULT_USER = 4,
    FAULT_FETCH = 16
};
enum {
    FLAG_TRAP = 0x100,
    FLAG_DIRECTION = 0x400
};

static sigjmp_buf escape;
static ucontext_t seen;

static void record_and_escape(int number, siginfo_t *info, void *context)
{
    caught = *info;
    seen.uc_mcontext = ((ucontext_t *)context)->uc_mcontext;
    siglongjmp(escape, 1);
}

#define CHECK_FAULT(statement, signal, code, trap)          \
    do {                                                    \
        on_signal(signal, record_and_escape, SA_ONSTACK);   \
        if (!sigsetjmp(escape, 1)) {                        \
            statement;                                      \
            FAIL("no fault");                               \
        }                                                   \
        CHECK_EQ(caught.si_code, code);                     \
        CHECK_EQ(seen.uc_mcontext.gregs[REG_TRAPNO], trap); \
    } while (0)

static void check_page_fault(const volatile char *address, long kind)
{
    CHECK_EQ(caught.si_addr, address);
    CHECK_EQ(seen.uc_mcontext.gregs[REG_CR2], address);
    CHECK_EQ(seen.uc_mcontext.gregs[REG_ERR] & (FAULT_WRITE | FAULT_USER | FAULT_FETCH),
             kind | FAULT_USER);
}

TEST(page_faults_give_the_address_and_the_kind_of_access)
{
    char *page = map_private(PAGE);
    volatile char *byte = page + 77, *kernel = (char *)0xffffffff81000000;

    *byte = 0;
    CHECK_FAULT(((void (*)(void))byte)(), SIGSEGV, SEGV_ACCERR, TRAP_PAGE);
    check_page_fault(byte, FAULT_FETCH);
    OK(mprotect(page, PAGE, PROT_READ));
    CHECK_FAULT(*byte = 1, SIGSEGV, SEGV_ACCERR, TRAP_PAGE);
    check_page_fault(byte, FAULT_WRITE);
    OK(mprotect(page, PAGE, PROT_NONE));
    CHECK_FAULT((void)*byte, SIGSEGV, SEGV_ACCERR, TRAP_PAGE);
    check_page_fault(byte, 0);
    OK(munmap(page, PAGE));
    CHECK_FAULT(*byte = 1, SIGSEGV, SEGV_MAPERR, TRAP_PAGE);
    check_page_fault(byte, FAULT_WRITE);
    CHECK_FAULT((void)*kernel, SIGSEGV, SEGV_MAPERR, TRAP_PAGE);
    byte = OK(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0));
    CHECK_FAULT((void)*byte, SIGBUS, BUS_ADRERR, TRAP_PAGE);
    check_page_fault(byte, 0);
}

TEST(other_traps)
{
    CHECK_FAULT(__asm__ volatile("ud2"), SIGILL, ILL_ILLOPN, TRAP_OPCODE);
    CHECK_EQ(caught.si_addr, seen.uc_mcontext.gregs[REG_RIP]);
    CHECK_FAULT(__asm__ volatile("div %%ecx"
                                 :
                                 : "c"(0)
                                 : "rax", "rdx"),
                SIGFPE, FPE_INTDIV, TRAP_DIVIDE);
    CHECK_EQ(caught.si_addr, seen.uc_mcontext.gregs[REG_RIP]);
    CHECK_FAULT(__asm__ volatile("int3"), SIGTRAP, SI_KERNEL, TRAP_BREAKPOINT);
    CHECK_FAULT(__asm__ volatile("pushf; orl %0, (%%rsp); popf; nop"
                                 :
                                 : "i"(FLAG_TRAP)),
                SIGTRAP, TRAP_TRACE, TRAP_DEBUG);
    CHECK_FAULT(__asm__ volatile("hlt"), SIGSEGV, SI_KERNEL, TRAP_PROTECTION);
    CHECK_FAULT(__asm__ volatile("out %al, $0x80"), SIGSEGV, SI_KERNEL, TRAP_PROTECTION);
    CHECK_FAULT(__asm__ volatile("int $0x20"), SIGSEGV, SI_KERNEL, TRAP_PROTECTION);
    CHECK_FAULT((void)*(volatile char *)(1UL << 63), SIGSEGV, SI_KERNEL, TRAP_PROTECTION);
}

TEST(fault_kills_when_blocked_or_ignored)
{
    catch_signal(SIGILL, 0);
    CHECK_KILLED(IN_CHILD(block_signal(SIGILL); __asm__ volatile("ud2")), SIGILL);
    CHECK_KILLED(IN_CHILD(signal(SIGILL, SIG_IGN); __asm__ volatile("ud2")), SIGILL);
}

static void make_writable(int number, siginfo_t *info, void *context)
{
    OK(mprotect((void *)((uintptr_t)info->si_addr & -PAGE), PAGE, READ_WRITE));
    caught_count++;
}

TEST(access_is_retried_after_the_handler)
{
    char *memory = OK(mmap(NULL, 3 * PAGE, PROT_NONE, ANONYMOUS, -1, 0));

    on_signal(SIGSEGV, make_writable, 0);
    CHECK(all_bytes_are(memset(memory, 6, 3 * PAGE), 3 * PAGE, 6));
    CHECK_EQ(caught_count, 3);
}

static void edit_context(int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

    CHECK_EQ(__builtin_ia32_readeflags_u64() & FLAG_DIRECTION, 0);
    CHECK(registers[REG_EFL] & FLAG_DIRECTION);
    CHECK_EQ((uintptr_t)__builtin_frame_address(0) % 16, 0);
    CHECK((greg_t)(info + 1) <= registers[REG_RSP] - 128); /* The red zone. */
    registers[REG_RIP] += 2;
    registers[REG_RAX] = -512; /* The kernel's own code for a call to restart. */
    registers[REG_RCX]++;
    registers[REG_R11]++;
}

TEST(handler_may_edit_the_registers)
{
    register long r11 __asm__("r11");
    long rax, rcx = 10;

    on_signal(SIGILL, edit_context, SA_RESTART);
    r11 = 20;
    __asm__ volatile("std; ud2; cld" : "=a"(rax), "+c"(rcx), "+r"(r11));
    CHECK(rax == -512 && rcx == 11 && r11 == 21);
}

static int spoiled_register;
static greg_t spoiled_value;

static void spoil_context(int number, siginfo_t *info, void *context)
{
    ((ucontext_t *)context)->uc_mcontext.gregs[spoiled_register] = spoiled_value;
}

static pid_t return_with(int name, greg_t value)
{
    spoiled_register = name;
    spoiled_value = value;
    on_signal(SIGUSR1, spoil_context, 0);
    return IN_CHILD(raise(SIGUSR1); __asm__ volatile("cli"));
}

TEST(bad_context_ends_only_the_process)
{
    CHECK_KILLED(return_with(REG_RIP, (greg_t)0xffffffff81000000), SIGSEGV);
    CHECK_KILLED(return_with(REG_CSGSFS, 0x10), SIGSEGV);
    CHECK_KILLED(return_with(REG_EFL, 0x3000), SIGSEGV); /* I/O privilege is not granted. */
    CHECK_KILLED(IN_CHILD(__asm__ volatile("mov $16, %%rsp; syscall"
                                           :
                                           : "a"(SYS_rt_sigreturn))),
                 SIGSEGV);
}

static char alternate[STACK_SIZE];
static stack_t stack_in_handler;
static _Atomic(char *) handler_frame;

static void use_alternate_stack(int flags)
{
    OK(syscall(SYS_sigaltstack, &(stack_t){alternate, flags, STACK_SIZE}, NULL));
}

static void note_stack(int number, siginfo_t *info, void *context)
{
    OK(sigaltstack(NULL, &stack_in_handler));
    seen.uc_stack = ((ucontext_t *)context)->uc_stack;
    if (stack_in_handler.ss_flags == SS_ONSTACK)
        CHECK_ERRNO(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL), EPERM);
    handler_frame = __builtin_frame_address(0);
}

TEST(alternate_stack_is_used_on_request)
{
    use_alternate_stack(0);
    on_signal(SIGUSR1, note_stack, 0);
    raise(SIGUSR1);
    CHECK_EQ(stack_in_handler.ss_flags, 0);
    on_signal(SIGUSR1, note_stack, SA_ONSTACK);
    raise(SIGUSR1);
    CHECK_EQ(stack_in_handler.ss_flags, SS_ONSTACK);
    CHECK_RANGE(handler_frame, alternate, alternate + STACK_SIZE);
    CHECK(seen.uc_stack.ss_sp == alternate && seen.uc_stack.ss_size == STACK_SIZE);
}

TEST(auto_disarm_lasts_for_the_handler)
{
    stack_t after;

    use_alternate_stack(AUTO_DISARM);
    on_signal(SIGUSR1, note_stack, SA_ONSTACK);
    raise(SIGUSR1);
    CHECK_EQ(stack_in_handler.ss_flags, SS_DISABLE);
    CHECK_RANGE(handler_frame, alternate, alternate + STACK_SIZE);
    OK(sigaltstack(NULL, &after));
    CHECK(after.ss_sp == alternate && after.ss_flags == (int)AUTO_DISARM);
}

TEST(bad_alternate_stacks)
{
    CHECK_ERRNO(syscall(SYS_sigaltstack, &(stack_t){alternate, 0, 100}, NULL), ENOMEM);
    CHECK_ERRNO(syscall(SYS_sigaltstack, &(stack_t){alternate, 8, STACK_SIZE}, NULL), EINVAL);
    OK(sigaltstack(&(stack_t){find_hole(STACK_SIZE), 0, STACK_SIZE}, NULL));
    catch_signal(SIGUSR1, SA_ONSTACK);
    CHECK_KILLED(IN_CHILD(raise(SIGUSR1)), SIGSEGV);
}

TEST(stack_overflow_is_caught_on_the_alternate_stack)
{
    set_limit(RLIMIT_STACK, MIB);
    use_alternate_stack(0);
    CHECK_FAULT(__asm__ volatile("1: call 1b"), SIGSEGV, SEGV_MAPERR, TRAP_PAGE);
}

static atomic_bool spinning;

static void spin_until_signalled(void)
{
    use_alternate_stack(0);
    spinning = true;
    while (!handler_frame)
        continue;
}

TEST(signal_interrupts_a_thread_that_never_enters_the_kernel)
{
    struct thread thread;
    stack_t own;

    on_signal(SIGUSR1, note_stack, SA_ONSTACK);
    thread_start(&thread, spin_until_signalled);
    WAIT_UNTIL(spinning);
    OK(sigaltstack(NULL, &own));
    CHECK_EQ(own.ss_flags, SS_DISABLE);
    CHECK_EQ(pthread_kill(thread.handle, SIGUSR1), 0);
    thread_join(&thread);
    CHECK_RANGE(handler_frame, alternate, alternate + STACK_SIZE);
}
