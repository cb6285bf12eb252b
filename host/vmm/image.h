/* The guest kernel's ELF file. */
#pragma once

#include <stdint.h>

/* Opens PICKET_KERNEL, or else the kernel beside the command or installed with it. */
void image_open(void);
int image_fd(void);
const char *image_path(void);

/* Copies the kernel to guest RAM, and gives its PVH entry point. */
uint32_t image_load(void);

/* Gives the function that holds `address` and the offset in it, or NULL. */
const char *image_symbol(uint64_t address, uint64_t *offset);
