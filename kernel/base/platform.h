/* Whom the kernel works for: the picket command's broker, or whoever is at the serial port. */
#pragma once

#include "kernel/base/boot_info.h"

/* Wait statuses. */
#define STATUS_EXITED(code) (((code)&0xff) << 8)
#define STATUS_STOPPED(signal) ((signal) << 8 | 0x7f)
#define STATUS_CONTINUED 0xffff

/* Exit codes. */
#define STATUS_PICKET_FAILED 125
#define STATUS_CANNOT_EXECUTE 126
#define STATUS_NOT_FOUND 127

/* In the order of their first use. */
struct platform {
    /* Before memory and CPUs are set up. Sets boot->cpu_count; `panicked` works from here on. */
    void (*attach)(struct boot_info *boot);
    /* After that. Sets the clocks and seeds the random generator. */
    void (*connect)(void);

    /* Process 1 calls these three. This one builds the file system, and its fs_context. */
    void (*mount_all)(void);
    /* Spawns the next program. False if none is waiting. */
    bool (*start_next)(void);
    /* A program has ended or stopped, with this wait status. The end of ID 0 does not return. */
    void (*report)(int launch_id, int status);

    /* For CPU_EVENTS, where a sleep would be safe too. */
    void (*serve_events)(void);
    /* Optional. For an idle CPU, without the lock: whether work came in a brief spin. */
    bool (*poll_briefly)(void);
    void (*log)(const char *line);
    /* `backtrace` ends with 0. The caller stops the machine, if this does not. */
    void (*panicked)(const char *reason, const u64 *backtrace);
};

extern const struct platform *platform;
/* For /proc/cmdline. Empty with a broker. */
extern const char *kernel_command_line;

/* Logs why no program can run, and ends with picket's own failure status. */
_Noreturn void platform_give_up(const char *format, ...) PRINTF_LIKE(1);
