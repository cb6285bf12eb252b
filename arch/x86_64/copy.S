/*
 * Copying and filling memory. These stand in for newlib's, because one loop must serve memcpy and
 * the copies that may fault, and because string instructions are slow under an emulator.
 */
#include "asm.h"

/* From this size on, a string instruction pays for its start-up. */
#define STRING_WORTHWHILE 512

    .text
FUNCTION(memcpy)
    mov %rdi, %rax
    mov %rdx, %rcx
/*
 * Copies %rcx bytes from %rsi to %rdi, and keeps %rax. At every instruction, %rcx is at least the
 * number that remain; a fault that cannot be served resumes at copy_exactly.
 */
FUNCTION(copy_start)
    cmp $64, %rcx
    jb 3f
    cmp $STRING_WORTHWHILE, %rcx
    jb 2f
    cmpb $0, copy_by_string(%rip)
    jne copy_exactly
2:  .irp offset, 0, 8, 16, 24, 32, 40, 48, 56
    mov \offset(%rsi), %rdx
    mov %rdx, \offset(%rdi)
    .endr
    add $64, %rsi
    add $64, %rdi
    sub $64, %rcx
    cmp $64, %rcx
    jae 2b
3:  cmp $8, %rcx
    jb 4f
    mov (%rsi), %rdx
    mov %rdx, (%rdi)
    add $8, %rsi
    add $8, %rdi
    sub $8, %rcx
    jmp 3b
    /* An aligned word is read in one piece, as futexes need. */
4:  test $4, %cl
    jz 5f
    mov (%rsi), %edx
    mov %edx, (%rdi)
    add $4, %rsi
    add $4, %rdi
    sub $4, %ecx
5:  jrcxz copy_end
    mov (%rsi), %dl
    mov %dl, (%rdi)
    inc %rsi
    inc %rdi
    dec %ecx
    jmp 5b
/* After a fault above, this finds the very byte. After one here, %rcx is the answer. */
FUNCTION(copy_exactly)
    rep movsb
FUNCTION(copy_end)
    ret

/* size_t arch_user_copy(void *to, const void *from, size_t length) */
FUNCTION(arch_user_copy)
    mov %rdx, %rcx
    cmpb $0, copy_needs_smap(%rip)
    je 1f
    stac
    call copy_start
    clac
    mov %rcx, %rax
    ret
1:  call copy_start
    mov %rcx, %rax
    ret

FUNCTION(memset)
    mov %rdi, %r8
    mov %rdx, %rcx
    movzbl %sil, %eax
    movabs $0x0101010101010101, %rdx
    imul %rdx, %rax
    cmp $64, %rcx
    jb 3f
    cmp $STRING_WORTHWHILE, %rcx
    jb 2f
    cmpb $0, copy_by_string(%rip)
    je 2f
    rep stosb
    jmp 5f
2:  .irp offset, 0, 8, 16, 24, 32, 40, 48, 56
    mov %rax, \offset(%rdi)
    .endr
    add $64, %rdi
    sub $64, %rcx
    cmp $64, %rcx
    jae 2b
3:  cmp $8, %rcx
    jb 4f
    mov %rax, (%rdi)
    add $8, %rdi
    sub $8, %rcx
    jmp 3b
4:  jrcxz 5f
    mov %al, (%rdi)
    inc %rdi
    dec %ecx
    jmp 4b
5:  mov %r8, %rax
    ret
