/* The system call of picket-hostile.elf, which gives a program what a taken-over kernel has. */
#pragma once

#define TAKEOVER_WINDOW_SIZE 0x20000

/* The first argument of tuxcall. Addresses are guest-physical. */
enum takeover_action {
    TAKEOVER_WINDOW,    /* Gives the address of memory that the kernel does not use. */
    TAKEOVER_PEEK,      /* Address, buffer, length. */
    TAKEOVER_POKE,      /* Address, buffer, length. */
    TAKEOVER_REQUEST,   /* Operation, six struct hc_span. Gives the broker's result. */
    TAKEOVER_HYPERCALL, /* Six registers. Gives KVM's result. */
    TAKEOVER_FLIP,      /* Address, two words: stores each in turn for a while, without the lock. */
    TAKEOVER_EXIT,      /* Slot. */
    /* These never return, and keep interrupts off. */
    TAKEOVER_POKE_AND_HANG, /* As POKE, and then rings the doorbell for ever. */
    TAKEOVER_SCRIBBLE,      /* Seed: writes small random numbers all over the request slots. */
};
