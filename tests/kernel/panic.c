/* Linked into picket-panic.elf: a call that Linux leaves unused faults in the kernel. */
#include "kernel/task/syscall.h"

SYSCALL(tuxcall, void)
{
    __builtin_trap();
}
