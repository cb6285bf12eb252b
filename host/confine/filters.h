/* The seccomp filters. They are compiled from rules/ at build time, which keeps start-up short. */
#pragma once

#include <linux/filter.h>

enum filter_name {
    FILTER_BROKER,
    FILTER_BROKER_PUBLISH,
    FILTER_BROKER_HOST_NET,
    FILTER_QEMU,
    FILTER_COUNT,
};

/* Stands for the process's own ID until a filter is loaded. No real ID is this large. */
#define FILTER_OWN_PID 0x7e57ab1e

extern const struct sock_fprog filters[FILTER_COUNT];
