/* Every entry that the reader gives lies within the archive, and it always moves on. */
#include "kernel/standalone/cpio.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct cpio_reader reader = {.bytes = bytes, .size = size};
    struct cpio_entry entry;

    for (;;) {
        size_t offset = reader.offset;
        enum cpio_step step = cpio_next(&reader, &entry);

        if (step == CPIO_END || (step == CPIO_REFUSED && strlen(reader.complaint)))
            return 0;
        if (reader.offset <= offset ||
            (step == CPIO_ENTRY && (strlen(entry.name) >= CPIO_PATH_SIZE || entry.data < bytes ||
                                    entry.data + entry.size > bytes + size)))
            __builtin_trap();
    }
}
