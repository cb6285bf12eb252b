/* Addresses, selectors and offsets that C and assembly share. */
#pragma once

/* All physical memory is mapped from here on, the kernel's image with it. */
#ifndef DIRECT_MAP /* Tests that run on the host choose their own. */
#define DIRECT_MAP 0xffff800000000000
#endif
#define DIRECT_MAP_SIZE 0x8000000000
/* Where other CPUs start: conventional memory that no firmware keeps. */
#define TRAMPOLINE_ADDRESS 0x8000
/* The rest of it, which is free once the boot information has been read. */
#define SPARE_MEMORY_START 0x10000
#define SPARE_MEMORY_END 0x90000
/* The last page below the canonical hole stays out: SYSRET cannot return to the byte after it. */
#define USER_END 0x7ffffffff000
#define KERNEL_STACK_SIZE 32768

/* The order is what SYSCALL and SYSRET need, and the user values are Linux's. */
#define KERNEL_CS 0x10
#define KERNEL_DS 0x18
#define USER_DS 0x2b
#define USER_CS 0x33
#define TSS_SELECTOR 0x40
#define CPU_NUMBER_SELECTOR 0x7b

/* In struct arch_cpu. */
#define CPU_STACK_TOP 8
#define CPU_SCRATCH 16

/* In struct registers. */
#define REGISTERS_R11 48
#define REGISTERS_VECTOR 120
#define REGISTERS_CS 144
#define REGISTERS_RFLAGS 152
#define REGISTERS_RSP 160

/* Stands in `vector` while a system call has yet to return. */
#define VECTOR_SYSCALL 256
#define VECTOR_FIRST_INTERRUPT 32
#define VECTOR_COUNT 0x50
#define TRAP_STUB_SIZE 16
