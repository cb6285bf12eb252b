/* The entry that QEMU's -kernel and the built-in VMM use. %ebx points to struct hvm_start_info. */
#include "asm.h"

#define XEN_ELFNOTE_PHYS32_ENTRY 18

    .section .note.pvh, "a", @note
    .balign 4
    .long 4, 8, XEN_ELFNOTE_PHYS32_ENTRY
    .asciz "Xen"
    .quad PHYSICAL(pvh_entry)

    .text
    .code32
FUNCTION(pvh_entry)
    mov $PHYSICAL(pvh_main), %ebp
    jmp enter_long_mode
