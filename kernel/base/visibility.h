/* The kernel is one static image: with this, position-independent code needs no GOT. */
#ifndef __ASSEMBLER__
#pragma GCC visibility push(hidden)
#endif
