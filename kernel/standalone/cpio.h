/* Reading cpio archives of the "newc" and "crc" kinds. It needs nothing of the kernel. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* With the NUL, for a name or a link's text. */
#define CPIO_PATH_SIZE 4096

/* Set `bytes` and `size`, and zero the rest. */
struct cpio_reader {
    const uint8_t *bytes;
    size_t size;
    size_t offset; /* Of the next entry, or of the one that is at fault. */
    size_t archive_start;
    bool in_archive;
    const char *complaint; /* After CPIO_REFUSED. */
};

/* It points into the reader's bytes. */
struct cpio_entry {
    const char *name;
    const uint8_t *data;
    uint32_t size;
    uint32_t mode, uid, gid, links, modified;
    uint32_t identity[3]; /* The same for a file's hard links, within one archive. */
    uint32_t device_major, device_minor;
};

enum cpio_step {
    CPIO_ENTRY,
    CPIO_TRAILER, /* One archive has ended, and another may follow. */
    CPIO_END,
    CPIO_REFUSED,
};

enum cpio_step cpio_next(struct cpio_reader *reader, struct cpio_entry *entry);
