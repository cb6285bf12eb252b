/* The kernel's own words. */
#include "hypercall/hostcall.h"

void log_line(const char *format, ...)
{
    char text[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    host_call(HC_LOG, hc_string(text), hc_value(false));
}

/* It makes no host call, since that may be what broke. The host looks when the machine stops. */
void panic(const char *format, ...)
{
    static _Atomic int panics;
    va_list arguments;

    if (host_shared && !panics++) {
        struct hc_panic *report = &host_shared->panic;

        va_start(arguments, format);
        vsnprintf(report->text, sizeof report->text, format, arguments);
        va_end(arguments);
        arch_backtrace(report->backtrace, ARRAY_SIZE(report->backtrace));
    }
    arch_stop_machine();
}
