/* The PC's devices and tables, which a broker's guest never touches. */
#pragma once

#define SERIAL_PORT 0x3f8
#define SERIAL_LINE_STATUS (SERIAL_PORT + 5)
#define SERIAL_CAN_SEND 0x20
#define SERIAL_IRQ 4
/* QEMU's isa-debug-exit device: a write of N ends QEMU with the status 2N + 1. */
#define DEBUG_EXIT_PORT 0x501

#ifndef __ASSEMBLER__
#include "arch/x86_64/cpu.h"
#include "kernel/base/bare_machine.h"

/* What a port reads as when no device is behind it. */
#define NO_DEVICE 0xff
#define LEAF_HYPERVISOR 0x40000000

static inline u8 port_read8(u16 port)
{
    u8 value;

    __asm__ volatile("inb %1, %0" : "=a"(value) : "d"(port));
    return value;
}

static inline void port_write8(u16 port, u8 value)
{
    __asm__ volatile("outb %0, %1" ::"a"(value), "d"(port));
}

static inline void port_write16(u16 port, u16 value)
{
    __asm__ volatile("outw %0, %1" ::"a"(value), "d"(port));
}

/* acpi.c */
struct pc_layout {
    unsigned cpu_count;
    u8 apic_ids[MAX_CPUS]; /* The boot CPU's is first. */
    u64 io_apic;           /* The one whose first input is interrupt 0. */
    u32 serial_input;      /* Of that. */
};
extern struct pc_layout pc_layout;

/* Takes all that is needed from the tables, whose memory may then be reused. */
void acpi_read(u64 root_pointer);
/* Whether the tables told how. The power may take a moment to go. */
bool acpi_power_off(void);

/* serial.c */
void serial_init(void);
/* Waits until the last byte has left. */
void serial_drain(void);

/* clocks.c */
void clocks_calibrate(void);

/* machine.c */
bool hypervisor_is(const char *signature);
/* Sends an input of the I/O APIC, edge-triggered, to the boot CPU. */
void interrupt_route(u32 input, enum vector vector);

/* entropy.c */
void entropy_gather(void);
#endif
