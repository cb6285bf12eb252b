#include "kernel/fs/number_name.h"

#include "kernel/base/base.h"

const char *number_to_name(char name[NUMBER_NAME_SIZE], unsigned number)
{
    snprintf(name, NUMBER_NAME_SIZE, "%u", number);
    return name;
}

int name_to_number(const char *name)
{
    size_t digits = strspn(name, "0123456789");

    if (!digits || name[digits] || digits >= NUMBER_NAME_SIZE || (name[0] == '0' && digits > 1))
        return -1;
    long number = strtol(name, NULL, 10);

    return number > INT32_MAX ? -1 : (int)number;
}
