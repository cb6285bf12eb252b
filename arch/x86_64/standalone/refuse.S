/* Turning away a CPU that cannot run the kernel's C, and so cannot read ACPI's tables either. */
#include "arch/x86_64/standalone/pc.h"
#include "asm.h"

#define STATUS_PICKET_FAILED 125
/* Where QEMU's machines have their sleep registers: by SeaBIOS, by OVMF on `pc`, and microvm. */
#define CONTROL_PORT 0x604
#define OVMF_CONTROL_PORT 0xb004
#define CONTROL_SOFT_OFF 0x2000
#define MICROVM_SLEEP_ADDRESS 0xfea00200
#define MICROVM_SOFT_OFF 0x34

.macro print
1:  mov $SERIAL_LINE_STATUS, %dx
    in %dx, %al
    test $SERIAL_CAN_SEND, %al
    jz 1b
    mov $SERIAL_PORT, %dx
    outsb
    cmpb $0, (%esi)
    jne 1b
.endm

    .text
    .code32
/* %ebx: the physical address of the missing feature's name. There is no stack. */
FUNCTION(refuse_cpu)
    mov $PHYSICAL(before_name), %esi
    print
    mov %ebx, %esi
    print
    mov $PHYSICAL(after_name), %esi
    print

    mov $STATUS_PICKET_FAILED, %al
    mov $DEBUG_EXIT_PORT, %dx
    out %al, %dx
    mov $CONTROL_SOFT_OFF, %ax
    .irp port, CONTROL_PORT, OVMF_CONTROL_PORT
    mov $\port, %dx
    out %ax, %dx
    .endr
    movb $MICROVM_SOFT_OFF, MICROVM_SLEEP_ADDRESS
2:  hlt
    jmp 2b

    .section .rodata
before_name:
    .asciz "\r\npicket: the CPU lacks a needed feature: "
after_name:
    .asciz "\r\npicket: exit status 125\r\n"
