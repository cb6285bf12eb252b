/*
 * The part of newlib that the kernel uses. Its ABI types (errno values, timespec, sigset_t) are not
 * Linux's, so its headers come in here alone, with everything beyond ISO C hidden.
 */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/tree.h>

size_t strlcpy(char *to, const char *from, size_t size);
char *strchrnul(const char *text, int character);
long strtol(const char *text, char **end, int base);
void qsort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));
void *bsearch(const void *key, const void *items, size_t count, size_t size,
              int (*compare)(const void *, const void *));

/* Integer-only formatting. */
int sniprintf(char *to, size_t size, const char *format, ...) __attribute__((format(printf, 3, 4)));
int vsniprintf(char *to, size_t size, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));
#define snprintf sniprintf
#define vsnprintf vsniprintf
