/* --trace. */
#include "hypercall/hostcall.h"
#include "kernel/signal/signal.h"
#include "kernel/syscall/dispatch.h"

#include <asm/unistd.h>

#define SHOWN_CHARACTERS 96

struct line {
    char text[1024];
    size_t length;
};

PRINTF_LIKE(2) static void add(struct line *line, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    line->length +=
        vsnprintf(line->text + line->length, sizeof line->text - line->length, format, arguments);
    line->length = MIN(line->length, sizeof line->text - 1);
    va_end(arguments);
}

static bool add_string(struct line *line, const char *user)
{
    char text[SHOWN_CHARACTERS + 1] = "";
    long length = string_from_user(text, user, SHOWN_CHARACTERS);

    if (length == -EFAULT)
        return false;
    add(line, "\"");
    for (const u8 *at = (u8 *)text; *at; at++) {
        if (*at < ' ' || *at > '~')
            add(line, "\\%o", *at);
        else
            add(line, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    }
    add(line, "\"%s", length < 0 ? "..." : "");
    return true;
}

static void add_number(struct line *line, u64 value)
{
    if (value <= UINT32_MAX)
        add(line, "%lu", value);
    else
        add(line, "%#lx", value);
}

static void add_argument(struct line *line, char format, u64 value)
{
    if (format == 'd' || format == 'l')
        add(line, "%ld", format == 'd' ? (int)value : (long)value);
    else if (format == 'u' || format == 'n')
        add_number(line, format == 'u' ? (u32)value : value);
    else if (!value)
        add(line, "NULL");
    else if (format != 's' || !add_string(line, (const char *)value))
        add(line, "%#lx", value);
}

static void add_result(struct line *line, long result)
{
    if (errno_name(result))
        add(line, "-1 %s", errno_name(result));
    else if (result_asks_restart(result))
        add(line, "? (interrupted)");
    else
        add_number(line, result);
}

static void print(const struct line *line)
{
    host_call(HC_LOG, hc_bytes(line->text, line->length), hc_value(true));
}

long syscall_trace(const struct syscall_slot *slot, const struct registers *registers)
{
    const struct syscall *syscall = slot ? slot->syscall : NULL;
    u32 number = syscall_number(registers);
    struct line line = {0};

    add(&line, "[pid %5d] ", current->pid->number);
    if (slot && slot->name)
        add(&line, "%s(", slot->name);
    else
        add(&line, "syscall_%#x(", number);
    for (unsigned i = 0; syscall && syscall->formats[i]; i++) {
        add(&line, "%s", i ? ", " : "");
        add_argument(&line, syscall->formats[i], syscall_argument(registers, i));
    }
    add(&line, "%s) = ", syscall ? "" : "...");
    if (number == __NR_exit || number == __NR_exit_group) {
        add(&line, "?");
        print(&line);
    }
    long result = syscall ? syscall->call(registers) : -ENOSYS;

    add_result(&line, result);
    print(&line);
    return result;
}
