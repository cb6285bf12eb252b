#include "kernel/base/clock.h"

#include "kernel/base/page.h"
#include "kernel/base/user.h"

/* Programs map this page, so nothing else may share it. */
static _Alignas(PAGE_SIZE) union {
    struct vdso_data data;
    char page[PAGE_SIZE];
} shared;

struct vdso_data *const clock_data = &shared.data;
static u64 counter_rate;

struct page *clock_page(void)
{
    struct page *page = page_of(&shared);

    /* No allocator set it up, and none must ever get it. */
    *page = (struct page){.references = 1};
    return page;
}

void clock_set_rate(u64 counter_hz)
{
    clock_data->sequence++;
    u64 count = arch_counter();

    /* Some programs take a monotonic time near 0 for "never". */
    clock_data->base_ns = counter_rate ? vdso_monotonic(clock_data, count) : NS_PER_SECOND;
    clock_data->base_count = count;
    clock_data->ns_per_count = (NS_PER_SECOND << 32) / counter_hz;
    clock_data->sequence++;
    counter_rate = counter_hz;
}

u64 clock_counter_hz(void)
{
    return counter_rate;
}

u64 clock_wall(void)
{
    return clock_monotonic() + clock_data->wall_offset;
}

static int combine(long seconds, long fraction, u64 unit, u64 *ns)
{
    if (seconds < 0 || (u64)fraction >= NS_PER_SECOND / unit)
        return -EINVAL;
    *ns =
        seconds >= TIME_MAX / NS_PER_SECOND ? TIME_MAX : seconds * NS_PER_SECOND + fraction * unit;
    return 0;
}

int timespec_to_ns(const struct timespec *time, u64 *ns)
{
    return combine(time->tv_sec, time->tv_nsec, 1, ns);
}

int timeval_to_ns(const struct timeval *time, u64 *ns)
{
    return combine(time->tv_sec, time->tv_usec, NS_PER_US, ns);
}

int timespec_from_user(const struct timespec *user, u64 *ns)
{
    struct timespec time;

    return get_user(&time, user) ? -EFAULT : timespec_to_ns(&time, ns);
}

u64 deadline_after(u64 duration)
{
    u64 deadline = clock_monotonic() + MIN(duration, TIME_MAX);

    return MIN(deadline, TIME_MAX);
}
