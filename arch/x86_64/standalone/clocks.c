/* The rates of the TSC and the APIC's timer, and the time of day. */
#include "arch/x86_64/standalone/pc.h"
#include "kernel/base/platform.h"
#include "kernel/time/clock.h"

#include <asm/kvm_para.h>

#define PIT_HZ 1193182
#define PIT_COUNT_PORT 0x40
#define PIT_COMMAND_PORT 0x43
#define PIT_COUNT_DOWN_ONCE 0x30
#define PIT_LATCH_STATUS_AND_COUNT 0xc2
#define PIT_EXPIRED 0x80
/* A third of the counter's range, or 18 ms. */
#define PIT_WINDOW (UINT16_MAX / 3)
#define PIT_ATTEMPTS 200
#define APIC_WINDOW (2 * NS_PER_MS)
#define READINGS 8

#define RTC_INDEX_PORT 0x70
#define RTC_DATA_PORT 0x71
#define RTC_UPDATING 0x80
#define RTC_BINARY 0x04

enum rtc_register {
    RTC_SECOND = 0,
    RTC_MINUTE = 2,
    RTC_HOUR = 4,
    RTC_DAY = 7,
    RTC_MONTH,
    RTC_YEAR,
    RTC_STATUS,
    RTC_FORMAT,
};

/* As in Linux's Documentation/virt/kvm/x86/msr.rst. A version is odd while the rest changes. */
struct kvm_time {
    u32 version, unused;
    u64 counter, uptime_ns;
    u32 multiplier;
    int8_t shift;
    u8 flags, padding[2];
};

struct kvm_boot_time {
    u32 version, seconds, nanoseconds;
};

/* A falling count, and the TSC at that moment. */
struct reading {
    u64 count, counter;
};

/* The host can pause us at any point, so this keeps the quickest of several. */
static struct reading take_reading(u64 (*read)(void))
{
    struct reading best = {0};
    u64 least = UINT64_MAX;

    for (int i = 0; i < READINGS; i++) {
        u64 before = arch_counter(), count = read(), spent = arch_counter() - before;

        if (spent < least) {
            least = spent;
            best = (struct reading){count, before + spent / 2};
        }
    }
    return best;
}

/* 0 once it has run out, and so always where there is no such timer. */
static u64 pit_remaining(void)
{
    port_write8(PIT_COMMAND_PORT, PIT_LATCH_STATUS_AND_COUNT);
    u8 status = port_read8(PIT_COUNT_PORT), low = port_read8(PIT_COUNT_PORT);
    u8 high = port_read8(PIT_COUNT_PORT);

    return status & PIT_EXPIRED ? 0 : high << 8 | low;
}

static u64 counter_rate_by_pit(void)
{
    for (int attempt = 0; attempt < PIT_ATTEMPTS; attempt++) {
        port_write8(PIT_COMMAND_PORT, PIT_COUNT_DOWN_ONCE);
        port_write8(PIT_COUNT_PORT, UINT8_MAX);
        port_write8(PIT_COUNT_PORT, UINT8_MAX);
        struct reading first = take_reading(pit_remaining);

        if (first.count <= PIT_WINDOW)
            continue;
        while (pit_remaining() > first.count - PIT_WINDOW) {
        }
        struct reading last = take_reading(pit_remaining);

        if (last.count)
            return (last.counter - first.counter) * PIT_HZ / (first.count - last.count);
    }
    platform_give_up("the machine has neither KVM's clock nor a PIT to measure time by");
}

static u8 rtc_read(enum rtc_register number)
{
    port_write8(RTC_INDEX_PORT, number);
    return port_read8(RTC_DATA_PORT);
}

static u64 rtc_number(enum rtc_register number)
{
    u8 value = rtc_read(number);

    return rtc_read(RTC_FORMAT) & RTC_BINARY ? value : (value >> 4) * 10 + (value & 0xf);
}

/* For 2000 to 2099, in which every fourth year is a leap year. */
static u64 rtc_seconds(void)
{
    static const u16 days_before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334};
    const u64 days_to_2000 = 10957;
    u64 year = rtc_number(RTC_YEAR), month = (rtc_number(RTC_MONTH) - 1) % 12;
    u64 leap_days = (year + 3 + (month >= 2)) / 4;
    u64 days = days_to_2000 + year * 365 + leap_days + days_before[month] + rtc_number(RTC_DAY) - 1;

    return ((days * 24 + rtc_number(RTC_HOUR)) * 60 + rtc_number(RTC_MINUTE)) * 60 +
           rtc_number(RTC_SECOND);
}

static void set_clocks_by_devices(void)
{
    u64 seconds;

    clock_set_rate(counter_rate_by_pit());
    if (rtc_read(RTC_STATUS) == NO_DEVICE)
        return;
    do
        seconds = rtc_seconds();
    while (rtc_read(RTC_STATUS) & RTC_UPDATING || seconds != rtc_seconds());
    clock_set_wall(seconds * NS_PER_SECOND, clock_monotonic());
}

/* KVM knows the rate exactly, and its smallest machines have neither PIT nor RTC. */
static void set_clocks_by_kvm(void)
{
    static _Alignas(sizeof(struct kvm_time)) volatile struct kvm_time time;
    static volatile struct kvm_boot_time boot_time;

    /* KVM fills each in before the next instruction, and leaves them alone after the last. */
    msr_write(MSR_KVM_SYSTEM_TIME_NEW, virtual_to_physical((void *)&time) | KVM_MSR_ENABLED);
    msr_write(MSR_KVM_WALL_CLOCK_NEW, virtual_to_physical((void *)&boot_time));
    msr_write(MSR_KVM_SYSTEM_TIME_NEW, 0);

    u64 hz = (NS_PER_SECOND << 32) / time.multiplier;

    clock_set_rate(time.shift < 0 ? hz << -time.shift : hz >> time.shift);
    struct vdso_data wall = {
        .base_count = time.counter,
        .base_ns = boot_time.seconds * NS_PER_SECOND + boot_time.nanoseconds + time.uptime_ns,
        .ns_per_count = clock_data->ns_per_count,
    };

    clock_set_wall(vdso_monotonic(&wall, arch_counter()), clock_monotonic());
}

static void measure_apic_timer(void)
{
    arch_set_timer(TIME_MAX);
    struct reading first = take_reading(apic_timer_remaining);

    for (u64 end = deadline_after(APIC_WINDOW); clock_monotonic() < end;) {
    }
    struct reading last = take_reading(apic_timer_remaining);
    u64 khz =
        (first.count - last.count) * (clock_counter_hz() / 1000) / (last.counter - first.counter);

    apic_timer_hz = khz * 1000;
}

void clocks_calibrate(void)
{
    if (hypervisor_is("KVMKVMKVM") &&
        cpuid(KVM_CPUID_FEATURES, 0).eax & BIT(KVM_FEATURE_CLOCKSOURCE2))
        set_clocks_by_kvm();
    else
        set_clocks_by_devices();
    measure_apic_timer();
}
