/*
 * The entry that the UEFI loader uses, at the image's first byte. It runs at its physical address,
 * in the firmware's long mode, which it leaves so as to go the same way as the other entries.
 * %edi points to struct boot_info.
 */
#include "asm.h"

#include <asm/processor-flags.h>

#define CODE_32 8
#define DATA_32 16

    .section .boot_start, "ax"
    .code64
FUNCTION(uefi_entry)
    cli
    mov %edi, %ebx
    lgdt gdt_pointer(%rip)
    lea 1f(%rip), %rax
    push $CODE_32
    push %rax
    lretq

    .code32
1:  mov $DATA_32, %eax
    mov %eax, %ds
    mov %eax, %es
    mov %eax, %ss
    mov %cr0, %eax
    and $~X86_CR0_PG, %eax
    mov %eax, %cr0
    mov $PHYSICAL(uefi_main), %ebp
    jmp enter_long_mode

    .balign 8
gdt:
    .quad 0, 0x00cf9b000000ffff, 0x00cf93000000ffff
gdt_pointer:
    .word gdt_pointer - gdt - 1
    .quad PHYSICAL(gdt)
