/* Into and out of the kernel, and from one task's stack to another's. */
#include "asm.h"

#include <asm/processor-flags.h>

/* A bit for each exception that pushes an error code. */
#define PUSHES_CODE 0x60227d00

.macro save_registers
    .irp register, rdi, rsi, rdx, rcx, rax, r8, r9, r10, r11, rbx, rbp, r12, r13, r14, r15
    push %\register
    .endr
    mov %rsp, %rdi
.endm

.macro restore_scratch_registers
    .irp register, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi
    pop %\register
    .endr
.endm

    .text
FUNCTION(syscall_entry)
    swapgs
    mov %rsp, %gs:CPU_SCRATCH
    mov %gs:CPU_STACK_TOP, %rsp
    push $USER_DS
    push %gs:CPU_SCRATCH
    push %r11
    push $USER_CS
    push %rcx
    push %rax
    push $VECTOR_SYSCALL
    save_registers
    call kernel_syscall
    /* Whoever changes more than the result also changes the vector. */
    cmpl $VECTOR_SYSCALL, REGISTERS_VECTOR(%rsp)
    jne restore_all
    add $REGISTERS_R11, %rsp
    restore_scratch_registers
    mov REGISTERS_RSP - REGISTERS_VECTOR(%rsp), %rsp
    swapgs
    sysretq

    .balign TRAP_STUB_SIZE
FUNCTION(trap_stubs)
    vector = 0
    .rept VECTOR_COUNT
    .if vector >= 32 || !((PUSHES_CODE >> (vector & 31)) & 1)
    push $0
    .endif
    push $vector
    jmp trap_entry
    .balign TRAP_STUB_SIZE
    vector = vector + 1
    .endr

trap_entry:
    /*
     * QEMU's emulated AMD-V can deliver an injected interrupt again, anywhere in its handler, even
     * before SWAPGS. No CPU interrupts while the flag is clear, so that is how to tell the copy.
     */
    testl $X86_EFLAGS_IF, REGISTERS_RFLAGS - REGISTERS_VECTOR(%rsp)
    jnz 1f
    cmpl $VECTOR_FIRST_INTERRUPT, (%rsp)
    jb 1f
    add $16, %rsp
    iretq
1:  cld
    save_registers
    testb $3, REGISTERS_CS(%rsp)
    jz 1f
    swapgs
    /* The program may have set the flag that suspends SMAP. */
    cmpb $0, copy_needs_smap(%rip)
    je 1f
    clac
1:  call trap
restore_all:
    .irp register, r15, r14, r13, r12, rbp, rbx
    pop %\register
    .endr
    restore_scratch_registers
    add $16, %rsp
    testb $3, 8(%rsp)
    jz 1f
    swapgs
1:  iretq

/* void switch_stacks(u64 *save, u64 load) */
FUNCTION(switch_stacks)
    .irp register, rbp, rbx, r12, r13, r14, r15
    push %\register
    .endr
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    .irp register, r15, r14, r13, r12, rbx, rbp
    pop %\register
    .endr
    ret

/* Where a new task's first switch returns, with its user registers on the stack. */
FUNCTION(task_entry)
    mov %rsp, %rdi
    call task_begin
    jmp restore_all
