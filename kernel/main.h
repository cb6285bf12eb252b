/* What the machine calls to start the kernel, in this order. */
#pragma once

#include "kernel/base/boot_info.h"

/* Chooses the platform and attaches it. */
void platform_attach(struct boot_info *boot);
_Noreturn void kernel_main(const struct boot_info *boot);
