/* The entry that GRUB uses. %ebx points to the boot information's tags. */
#include "asm.h"

#define ASM_FILE
#include <multiboot2.h>

.macro tag type, words:vararg
    .balign MULTIBOOT_TAG_ALIGN
1:  .short \type, 0
    .long 2f - 1b
    .long \words
2:
.endm

    .section .boot_header, "a"
    .balign MULTIBOOT_HEADER_ALIGN
header:
    .long MULTIBOOT2_HEADER_MAGIC, MULTIBOOT2_ARCHITECTURE_I386, header_size
    .long (1 << 32) - MULTIBOOT2_HEADER_MAGIC - MULTIBOOT2_ARCHITECTURE_I386 - header_size
    /* The ELF headers have PVH's entry, and GRUB would load the debugging sections too. */
    tag MULTIBOOT_HEADER_TAG_ADDRESS, PHYSICAL(header), PHYSICAL(image_start), PHYSICAL(data_end), \
        PHYSICAL(image_end)
    tag MULTIBOOT_HEADER_TAG_ENTRY_ADDRESS, PHYSICAL(multiboot2_entry)
    tag MULTIBOOT_HEADER_TAG_END
header_size = . - header

    .text
    .code32
FUNCTION(multiboot2_entry)
    mov $PHYSICAL(multiboot2_main), %ebp
    jmp enter_long_mode
