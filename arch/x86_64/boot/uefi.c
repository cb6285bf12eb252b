/* Takes the boot information that the UEFI loader has filled in. */
#include "arch/x86_64/cpu.h"

_Noreturn void uefi_main(u64 information);

void uefi_main(u64 information)
{
    static struct boot_info boot;
    struct boot_info *original = physical_to_virtual(information);

    /* The loader's memory is about to be free. */
    boot = *original;
    memset(original->seed, 0, sizeof original->seed);
    arch_main(&boot);
}
