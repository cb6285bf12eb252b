/* The kernel is loaded at 2 MiB, and runs at that place in the direct map. */

DIRECT_MAP = 0xffff800000000000;
LOAD_ADDRESS = 0x200000;

ENTRY(pvh_entry_physical)

PHDRS
{
    text PT_LOAD FLAGS(5);
    rodata PT_LOAD FLAGS(4);
    data PT_LOAD FLAGS(6);
    note PT_NOTE;
}

SECTIONS
{
    . = DIRECT_MAP + LOAD_ADDRESS;
    image_start = .;

    .text : AT(ADDR(.text) - DIRECT_MAP) {
        KEEP(*(.boot_start))
        KEEP(*(.boot_header))
        *(.text .text.*)
    } :text

    /* Each part has pages of its own, for its own protection. */
    . = ALIGN(4096);
    rodata_start = .;
    .note : AT(ADDR(.note) - DIRECT_MAP) { KEEP(*(.note.pvh)) } :rodata :note
    .rodata : AT(ADDR(.rodata) - DIRECT_MAP) {
        *(.rodata .rodata.* .data.rel.ro .data.rel.ro.* .got .got.plt)
    } :rodata

    . = ALIGN(4096);
    data_start = .;
    .data : AT(ADDR(.data) - DIRECT_MAP) { *(.data .data.*) } :data
    /* Multiboot2 loads up to here in one piece, so the file must have no gaps of its own. */
    data_end = .;
    .bss : AT(ADDR(.bss) - DIRECT_MAP) { *(.bss .bss.* COMMON) } :data
    . = ALIGN(4096);
    image_end = .;

    /DISCARD/ : { *(.eh_frame .note.* .comment) }
}

pvh_entry_physical = pvh_entry - DIRECT_MAP;
ASSERT(image_end - image_start <= 0x200000, "the image must fit the one page table that maps it")
ASSERT(uefi_entry == image_start, "the UEFI loader jumps to the image's first byte")
