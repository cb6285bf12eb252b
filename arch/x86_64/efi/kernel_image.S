/* The kernel, as it is to lie in memory. */
#include "asm.h"

    .section .rodata
FUNCTION(kernel_image_start)
    .incbin "picket.bin"
FUNCTION(kernel_image_end)

    .section .note.GNU-stack, "", @progbits
