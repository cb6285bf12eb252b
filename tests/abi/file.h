/* What the tests of files share. */
#pragma once

#include "tools.h"

#include <sys/stat.h>

/* A new file that holds `text`, open for reading and writing at its start. */
static inline int open_with(const char *path, const char *text)
{
    write_file(path, text);
    return OK(open(path, O_RDWR));
}

/* Of a link itself. */
static inline struct stat status_of(const char *path)
{
    struct stat status;

    OK(lstat(path, &status));
    return status;
}

static inline struct stat status_of_fd(int fd)
{
    struct stat status;

    OK(fstat(fd, &status));
    return status;
}

/* What one read gives, in a buffer that lasts until the next call. */
static inline const char *take(int fd)
{
    static char text[2 * PAGE];

    text[OK(read(fd, text, sizeof(text) - 1))] = '\0';
    return text;
}

static inline const char *link_text(const char *path)
{
    static char text[4096];

    text[OK(readlink(path, text, sizeof(text) - 1))] = '\0';
    return text;
}

static inline const char *proc_path_of(int fd)
{
    static char path[32];

    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    return path;
}

/* Gives up every capability, so that permissions bind root as they do any owner. */
static inline void drop_capabilities(void)
{
    uint32_t header[2] = {0x20080522, 0}, sets[6] = {0};

    OK(syscall(SYS_capset, header, sets));
}
