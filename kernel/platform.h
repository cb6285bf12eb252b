/* Whom the kernel works for: the picket command's broker, or whoever is at the serial port. */
#pragma once

#include "kernel/boot_info.h"

struct hc_launch;
struct task;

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

    /* For CPU_CONSOLE, where a sleep would be safe too. NULL if there is no console. */
    void (*serve_console)(void);
    void (*log)(const char *line);
    /* `backtrace` ends with 0. The caller stops the machine, if this does not. */
    void (*panicked)(const char *reason, const u64 *backtrace);
};

extern const struct platform broker_platform, standalone_platform;
extern const struct platform *platform;
/* For /proc/cmdline. Empty with a broker. */
extern const char *kernel_command_line;

/* Chooses the platform and attaches it. The kernel's first act. */
void platform_attach(struct boot_info *boot);
/* Logs why no program can run, and ends with picket's own failure status. */
_Noreturn void platform_give_up(const char *format, ...) PRINTF_LIKE(1);

/*
 * For `start_next`: a child of process 1 that runs `prologue` on `launch`, which is from kmalloc.
 * NULL after a failure, which it has reported.
 */
struct task *init_spawn(void (*prologue)(void *launch), struct hc_launch *launch);
