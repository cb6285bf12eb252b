/* Segments, the task state and the interrupt table. */
#include "arch/x86_64/cpu.h"

#define CODE_SEGMENT(ring) (0x00af9b000000ffffUL | (u64)(ring) << 45)
#define DATA_SEGMENT(ring) (0x00cf93000000ffffUL | (u64)(ring) << 45)
/* Read-only and expand-down, for ring 3: only its limit matters. */
#define NUMBER_SEGMENT(number) (0x0040f50000000000UL | (number))
#define TSS_TYPE 0x89UL
#define INTERRUPT_GATE(ring) (0x8e | (ring) << 5)

struct task_state_segment {
    u32 reserved;
    u64 ring_stacks[4];
    u64 interrupt_stacks[8];
    u16 unused;
    u16 io_bitmap;
} __attribute__((packed));

struct descriptor_tables {
    u64 gdt[16];
    struct task_state_segment tss;
    _Alignas(16) char double_fault_stack[7168];
};

struct gate {
    u16 offset_low, selector;
    u8 stack, type;
    u16 offset_middle;
    u64 offset_high;
};

struct table_pointer {
    u16 limit;
    const void *base;
} __attribute__((packed));

extern const char trap_stubs[VECTOR_COUNT][TRAP_STUB_SIZE], syscall_entry[];

static struct descriptor_tables boot_tables;
static struct gate idt[VECTOR_COUNT];

static void idt_fill(void)
{
    for (unsigned vector = 0; vector < VECTOR_COUNT; vector++) {
        u64 stub = (u64)trap_stubs[vector];
        bool for_programs = vector == VECTOR_BREAKPOINT || vector == VECTOR_OVERFLOW;

        idt[vector] = (struct gate){
            .offset_low = stub,
            .selector = KERNEL_CS,
            .stack = vector == VECTOR_DOUBLE_FAULT,
            .type = INTERRUPT_GATE(for_programs ? 3 : 0),
            .offset_middle = stub >> 16,
            .offset_high = stub >> 32,
        };
    }
}

static void gdt_fill(struct descriptor_tables *tables, unsigned cpu_number)
{
    u64 tss = (u64)&tables->tss, *gdt = tables->gdt;

    gdt[KERNEL_CS / 8] = CODE_SEGMENT(0);
    gdt[KERNEL_DS / 8] = DATA_SEGMENT(0);
    gdt[USER_DS / 8] = DATA_SEGMENT(3);
    gdt[USER_CS / 8] = CODE_SEGMENT(3);
    gdt[TSS_SELECTOR / 8] = (sizeof tables->tss - 1) | (tss & 0xffffff) << 16 | TSS_TYPE << 40 |
                            (tss >> 24 & 0xff) << 56;
    gdt[TSS_SELECTOR / 8 + 1] = tss >> 32;
    gdt[CPU_NUMBER_SELECTOR / 8] = NUMBER_SEGMENT(cpu_number);

    tables->tss.interrupt_stacks[0] = (u64)(tables + 1);
    /* Past the segment's end: programs get no I/O port, and so no way to the host. */
    tables->tss.io_bitmap = sizeof tables->tss;
}

int descriptors_alloc(struct cpu *cpu)
{
    cpu->arch.tables = kzalloc(sizeof *cpu->arch.tables);
    return cpu->arch.tables ? 0 : -ENOMEM;
}

void descriptors_load(struct cpu *cpu)
{
    if (cpu == cpus) {
        cpu->arch.tables = &boot_tables;
        idt_fill();
    }
    struct table_pointer gdt = {sizeof boot_tables.gdt - 1, cpu->arch.tables->gdt};
    struct table_pointer gates = {sizeof idt - 1, idt};

    gdt_fill(cpu->arch.tables, cpu->id);
    __asm__ volatile("lgdt %0; lidt %1; ltr %w2" ::"m"(gdt), "m"(gates), "r"(TSS_SELECTOR)
                     : "memory");

    cpu->arch.self = cpu;
    msr_write(MSR_GS_BASE, (u64)cpu);
    msr_write(MSR_STAR, (u64)(USER_CS - 16) << 48 | (u64)KERNEL_CS << 32);
    msr_write(MSR_LSTAR, (u64)syscall_entry);
    msr_write(MSR_SYSCALL_MASK, X86_EFLAGS_IF | X86_EFLAGS_TF | X86_EFLAGS_DF | X86_EFLAGS_NT |
                                    X86_EFLAGS_AC | X86_EFLAGS_IOPL);
}

void descriptors_set_stack(struct cpu *cpu, u64 top)
{
    cpu->arch.stack_top = top;
    cpu->arch.tables->tss.ring_stacks[0] = top;
}
