/* What the system says of itself. */
#pragma once

#include <linux/utsname.h>

/* What uname gives. Only the host and domain names change. */
extern struct new_utsname system_name;
