/* From 32-bit protected mode, as boot loaders leave it, to C in the direct map. */
#include "asm.h"

#include <asm/processor-flags.h>

#define MSR_EFER 0xc0000080
#define EFER_SYSCALL_LONG_NX 0x901
#define TABLE_FLAGS 0x63
#define HUGE_PAGE_FLAGS 0xe3
#define DIRECT_MAP_SLOT 256
#define LEAF_EXTENDED_FEATURES 0x80000001

/* Turns on paging and long mode, with the first 4 GiB mapped both at 0 and in the direct map. */
.macro enable_long_mode
    mov $X86_CR4_PAE, %eax
    mov %eax, %cr4
    mov $PHYSICAL(boot_root), %eax
    mov %eax, %cr3
    mov $MSR_EFER, %ecx
    mov $EFER_SYSCALL_LONG_NX, %eax
    xor %edx, %edx
    wrmsr
    mov $(X86_CR0_PG | X86_CR0_WP | X86_CR0_AM | X86_CR0_NE | X86_CR0_ET | X86_CR0_MP | X86_CR0_PE), %eax
    mov %eax, %cr0
.endm

/* By its bit in %edx. */
.macro require_feature bit, name
    .pushsection .rodata
name_of_\name:
    .asciz "\name"
    .popsection
    mov $PHYSICAL(name_of_\name), %ebx
    bt $\bit, %edx
    jnc refuse_cpu
.endm

.macro load_data_segments
    mov $KERNEL_DS, %eax
    mov %eax, %ss
    xor %eax, %eax
    mov %eax, %ds
    mov %eax, %es
    mov %eax, %fs
    mov %eax, %gs
.endm

    .text
    .code32
/* %ebp: the physical address of a C function; %ebx: its argument. */
FUNCTION(enter_long_mode)
    cld
    mov %ebx, %esi
    mov $LEAF_EXTENDED_FEATURES, %eax
    cpuid
    require_feature 29, lm
    require_feature 20, nx
    mov %esi, %ebx

    mov $PHYSICAL(boot_directories), %edi
    mov $HUGE_PAGE_FLAGS, %eax
1:  mov %eax, (%edi)
    add $8, %edi
    add $0x200000, %eax
    jnc 1b

    mov $PHYSICAL(direct_map_table), %edi
    mov $PHYSICAL(boot_directories) + TABLE_FLAGS, %eax
    .rept 4
    mov %eax, (%edi)
    add $8, %edi
    add $4096, %eax
    .endr

    mov $PHYSICAL(direct_map_table) + TABLE_FLAGS, %eax
    mov %eax, PHYSICAL(boot_root)
    mov %eax, PHYSICAL(boot_root) + DIRECT_MAP_SLOT * 8

    lgdt PHYSICAL(boot_gdt_pointer)
    enable_long_mode
    ljmp $KERNEL_CS, $PHYSICAL(1f)

    .code64
1:  load_data_segments
    movabs $boot_stack + KERNEL_STACK_SIZE, %rsp
    movabs $DIRECT_MAP, %rax
    mov %ebp, %ecx
    add %rcx, %rax
    mov %ebx, %edi
    xor %ebp, %ebp
    call *%rax

/* Other CPUs start in real mode, in a copy of this at a page below 1 MiB. */
    .code16
FUNCTION(trampoline_start)
    lgdtl %cs:boot_gdt_pointer - trampoline_start
    enable_long_mode
    ljmpl $KERNEL_CS, $PHYSICAL(secondary_entry)
boot_gdt_pointer:
    .word boot_gdt_end - boot_gdt - 1
    .long PHYSICAL(boot_gdt)
FUNCTION(trampoline_end)

    .code64
/* Each finds its stack by its APIC ID, and its struct cpu on top of that. */
secondary_entry:
    load_data_segments
    mov $1, %eax
    cpuid
    shr $24, %ebx
    movabs $secondary_stacks, %rax
    mov (%rax, %rbx, 8), %rsp
    mov (%rsp), %rdi
    xor %ebp, %ebp
    movabs $secondary_main, %rax
    call *%rax

    .section .rodata
    .balign 8
/* Marked as accessed already, since this is read-only. */
boot_gdt:
    .quad 0, 0, 0x00af9b000000ffff, 0x00cf93000000ffff
boot_gdt_end:

    .bss
    .balign 4096
OBJECT(boot_root, 4096)
OBJECT(direct_map_table, 4096)
OBJECT(boot_directories, 4 * 4096)
OBJECT(boot_stack, KERNEL_STACK_SIZE)
