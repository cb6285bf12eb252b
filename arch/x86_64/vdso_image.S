/* The vDSO, in pages of its own. */
    .section .rodata.vdso, "a"
    .globl vdso_start, vdso_end
    .balign 4096
vdso_start:
    .incbin "vdso.so"
    .balign 4096
vdso_end:
