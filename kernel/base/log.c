/* The kernel's own words. */
#include "kernel/base/machine.h"
#include "kernel/base/platform.h"

#define LINE_SIZE 1024
#define BACKTRACE_DEPTH 32
/* A second or so: the clock itself cannot be trusted then. */
#define FIRST_PANIC_COUNTS BIT(31)

/* Fills the array `text` from the calling function's arguments. */
#define FORMAT_ARGUMENTS(text, format)                   \
    do {                                                 \
        va_list arguments;                               \
        va_start(arguments, format);                     \
        vsnprintf(text, sizeof text, format, arguments); \
        va_end(arguments);                               \
    } while (0)

const struct platform *platform;
const char *kernel_command_line = "";

const char *errno_name(long error)
{
#define ERRNO_NAME(name) [name] = #name,
    static const char *const names[] = {
#include <errno_names.h>
    };

    return error < 0 && -error < (long)ARRAY_SIZE(names) ? names[-error] : NULL;
}

void log_line(const char *format, ...)
{
    char text[LINE_SIZE];

    FORMAT_ARGUMENTS(text, format);
    platform->log(text);
}

void platform_give_up(const char *format, ...)
{
    char text[LINE_SIZE];

    FORMAT_ARGUMENTS(text, format);
    platform->log(text);
    platform->report(0, STATUS_EXITED(STATUS_PICKET_FAILED));
    arch_stop_machine();
}

void panic(const char *format, ...)
{
    static _Atomic int panics;
    char text[LINE_SIZE];
    u64 backtrace[BACKTRACE_DEPTH];

    if (panics++) {
        /* The first may be on another CPU, and still writing; or it may be what has just failed. */
        for (u64 start = arch_counter(); arch_counter() - start < FIRST_PANIC_COUNTS;)
            arch_relax();
    } else {
        FORMAT_ARGUMENTS(text, format);
        arch_backtrace(backtrace, ARRAY_SIZE(backtrace));
        platform->panicked(text, backtrace);
    }
    arch_stop_machine();
}
