/* For assembly files. */
#pragma once

#include "layout.h"

// clang-format off
#define FUNCTION(name) .globl name; .hidden name; .type name, @function; name:
#define OBJECT(name, size) .globl name; .hidden name; name: .skip size
// clang-format on

#define PHYSICAL(symbol) (symbol - DIRECT_MAP)
