/* What the kernel needs of the machine, beyond kernel/base/machine.h, when there is no broker. */
#pragma once

#include "kernel/base/boot_info.h"

/*
 * Before memory is set up: readies the console and power-off, and gives the number of CPUs. It
 * gives up on a CPU that the kernel cannot run on.
 */
unsigned machine_discover(const struct boot_info *boot);
/* After arch_init: sets the clocks, and seeds the random generator. */
void machine_start(void);
/* Passes the exit code to the hypervisor, if that has a device for it. */
_Noreturn void machine_power_off(unsigned exit_code);

void machine_console_write(const char *bytes, size_t length);
/* The next byte that has come, or -1. */
int machine_console_read(void);
/* From now on, a byte that comes when none was waiting raises CPU_EVENTS on the boot CPU. */
void machine_console_listen(void);
