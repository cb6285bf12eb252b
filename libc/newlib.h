/* newlib's configuration for ring 0: one thread at a time, no wide characters or floats. */
#pragma once

#define _WANT_IO_C99_FORMATS 1
#define _WANT_IO_LONG_LONG 1
#define _WANT_REENT_SMALL 1
#define _MB_LEN_MAX 1
#define _HAVE_CC_INHIBIT_LOOP_TO_LIBCALL 1
#define HAVE_INITFINI_ARRAY 1
