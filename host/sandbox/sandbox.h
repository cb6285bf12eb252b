/* One sandbox, from start to end. A process can run only one. */
#pragma once

#include "host/config.h"

/* Exits with the program's status, or with the contract's for a failure or a timeout. */
_Noreturn void sandbox_run(const struct config *config);
