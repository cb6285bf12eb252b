#include "kernel/pseudo/text.h"

#include "kernel/fs/vfs.h"
#include "kernel/sched/sched.h"

#define MASK_GROUP_BITS 32

void text_append(struct text *text, const void *bytes, size_t length)
{
    struct iter from = iter_kernel(bytes, length);

    if (!text->error && byte_queue_write(&text->bytes, &from, length) != length)
        text->error = -ENOMEM;
}

int text_print(struct text *text, const char *format, ...)
{
    char line[TEXT_PRINT_MAX + 1];
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(line, sizeof(line), format, arguments);

    va_end(arguments);
    ASSERT(length <= TEXT_PRINT_MAX);
    text_append(text, line, length);
    return length;
}

void text_path(struct text *text, const struct dentry *dentry, const char *special)
{
    char path[PATH_MAX];

    if (dentry_path(dentry, path, sizeof(path)) < 0)
        strlcpy(path, "//toolong", sizeof(path));
    for (const char *rest = path; *rest;) {
        size_t plain = strcspn(rest, special);

        text_append(text, rest, plain);
        rest += plain;
        if (*rest)
            text_print(text, "\\%03o", *rest++);
    }
}

void text_cpu_list(struct text *text, u64 set)
{
    const char *separator = "";

    for (unsigned first = 0; first < MAX_CPUS; first++) {
        unsigned last = first;

        if (!(set & BIT(first)))
            continue;
        while (last + 1 < MAX_CPUS && (set & BIT(last + 1)))
            last++;
        text_print(text, "%s%u", separator, first);
        if (last > first)
            text_print(text, "-%u", last);
        separator = ",";
        first = last;
    }
    text_print(text, "\n");
}

void text_cpu_mask(struct text *text, u64 set)
{
    int digits = (int)(cpu_count + 3) / 4;

    if (cpu_count > MASK_GROUP_BITS)
        text_print(text, "%0*lx,%08x\n", digits - MASK_GROUP_BITS / 4, set >> MASK_GROUP_BITS,
                   (u32)set);
    else
        text_print(text, "%0*lx\n", digits, set);
}
