/* Checks the running kernel against the options and boot parameters in host-patches/. */
#pragma once

/* Prints each setting that differs, with its reason. */
void hardening_print(void);
