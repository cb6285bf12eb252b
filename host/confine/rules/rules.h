/* The form in which seccomp rules are written. This folder runs at build time. */
#pragma once

#include <seccomp.h>
#include <stddef.h>

#define MAX_CHECKS 3

/* It matches a system call whose arguments pass all of its checks. */
struct rule {
    int call;
    struct scmp_arg_cmp checks[MAX_CHECKS];
};

// clang-format off
/* A list ends at RULES_END. */
#define RULES_END {.call = __NR_SCMP_ERROR}
#define ANY(name) {.call = SCMP_SYS(name)}
#define WHEN(name, ...) {.call = SCMP_SYS(name), .checks = {__VA_ARGS__}}
#define MASKED(index, mask, value) {index, SCMP_CMP_MASKED_EQ, mask, value}
/* Linux ignores the upper half of an int argument, so a check must too. */
#define IS(index, value) MASKED(index, UINT32_MAX, (uint32_t)(value))
#define LACKS(index, bits) MASKED(index, bits, 0)
#define IOCTL(request) WHEN(ioctl, IS(1, request))
// clang-format on

/* What every broker may do, what accepted connections add, and what --net host adds to that. */
extern const struct rule broker_rules[], connection_rules[], host_net_rules[];
/* What libc tries in the broker and can do without: these give ENOSYS. */
extern const struct rule broker_declined_rules[];
/* What QEMU may not do, beyond its own -sandbox: these give EPERM. */
extern const struct rule qemu_denied_rules[];
