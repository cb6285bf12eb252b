#include "host/path.h"

#include <string.h>

#include "host/util.h"

char *path_resolve(const char *directory, const char *path)
{
    char *result = format_text("/%s/%s", path[0] == '/' ? "" : directory, path);
    size_t used = 0;

    for (const char *name = result; *name;) {
        size_t length = strcspn(++name, "/");

        if (length == 2 && strncmp(name, "..", length) == 0) {
            while (used && result[--used] != '/')
                continue;
        } else if (length > 1 || (length == 1 && name[0] != '.')) {
            result[used++] = '/';
            memmove(result + used, name, length);
            used += length;
        }
        name += length;
    }
    result[used ? used : 1] = '\0';
    return result;
}

const char *path_inside(const char *directory, const char *path)
{
    size_t length = strcmp(directory, "/") == 0 ? 0 : strlen(directory);

    if (strncmp(path, directory, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path + length + (path[length] == '/');
}
