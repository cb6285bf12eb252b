/* What newlib expects of the system below it. */
#include <errno.h>
#include <locale.h>
#include <reent.h>
#include <stdlib.h>

static struct _reent state;
struct _reent *_impure_ptr = &state;

/* Formatting links against the heap for asprintf's sake, and never uses it with a given buffer. */
void *_malloc_r(struct _reent *reent, size_t size)
{
    __builtin_trap();
}

void *_realloc_r(struct _reent *reent, void *memory, size_t size)
{
    __builtin_trap();
}

void _free_r(struct _reent *reent, void *memory)
{
    __builtin_trap();
}

int *__errno(void)
{
    return &state._errno;
}

/* Only the ' flag asks for the locale. */
struct lconv *_localeconv_r(struct _reent *reent)
{
    __builtin_trap();
}
