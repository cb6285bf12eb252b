/* The values of options. Each parser fails with a line that names `option` and what it takes. */
#pragma once

#include "host/config.h"

uint64_t parse_number(const char *option, const char *text, uint64_t least, uint64_t most);

/* Bytes, with an optional unit, rounded up to whole chunks. */
uint64_t parse_memory(const char *option, const char *text);

/* Gives nanoseconds. */
uint64_t parse_seconds(const char *option, const char *text);

/* Gives the position of `text` among choices such as "none|host". */
unsigned parse_choice(const char *option, const char *text, const char *choices);

struct config_publish parse_publish(const char *option, const char *text);
