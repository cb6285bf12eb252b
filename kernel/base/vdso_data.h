/* The clock as the kernel and the vDSO both read it. Programs have this page read-only. */
#pragma once

#include <stdint.h>

struct vdso_data {
    _Atomic uint32_t sequence; /* Odd while the rest changes. */
    uint64_t base_count, base_ns;
    uint64_t ns_per_count; /* With 32 bits of fraction. */
    uint64_t wall_offset;
};

static inline uint64_t vdso_duration(const struct vdso_data *data, uint64_t counts)
{
    return (uint64_t)((unsigned __int128)counts * data->ns_per_count >> 32);
}

static inline uint64_t vdso_monotonic(const struct vdso_data *data, uint64_t count)
{
    /* Another CPU's counter can be a shade behind the one that set the base. */
    uint64_t elapsed = count > data->base_count ? count - data->base_count : 0;

    return data->base_ns + vdso_duration(data, elapsed);
}
