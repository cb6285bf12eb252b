#include "host/broker/ram.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "host/util.h"

struct ram ram;

void ram_map(int fd, uint64_t size)
{
    const int private = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    /* The slack aligns RAM for huge pages, and leaves a guard on both sides. */
    uint8_t *area = mmap(NULL, size + 2ULL * HC_CHUNK, PROT_NONE, private, -1, 0);
    uint8_t *base = area + HC_CHUNK - (uintptr_t)area % HC_CHUNK;

    if (area == MAP_FAILED || mmap(base, size, PROT_READ | PROT_WRITE,
                                   MAP_FIXED | (fd < 0 ? private : MAP_SHARED), fd, 0) != base)
        fail("cannot map %llu MiB of guest RAM: %s", size / MIB, strerror(errno));
    madvise(base, size, MADV_HUGEPAGE);
    madvise(base, size, MADV_DONTDUMP);
    ram = (struct ram){.base = base, .low_size = MIN(size, RAM_LOW_LIMIT), .fd = fd};
    ram.high_size = size - ram.low_size;
}

void *ram_pointer(uint64_t address, uint64_t length)
{
    uint8_t *base = ram.base;
    uint64_t size = ram.low_size;

    if (address >= RAM_HIGH_START) {
        address -= RAM_HIGH_START;
        base += ram.low_size;
        size = ram.high_size;
    }
    return address <= size && length <= size - address ? base + address : NULL;
}

int ram_release(uint64_t address, uint64_t length)
{
    uint8_t *start = ram_pointer(address, length);

    if (!start)
        return -EFAULT;
    if ((address | length) % HC_CHUNK || address < HC_CHUNK)
        return -EINVAL;
    if (ram.fd < 0)
        return (int)or_errno(madvise(start, length, MADV_DONTNEED));
    return (int)or_errno(fallocate(ram.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                                   start - ram.base, (off_t)length));
}
