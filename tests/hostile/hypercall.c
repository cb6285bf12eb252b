/* Wrong hypercalls. hypercall.sh runs these, since only the patched host has them. */
#include <linux/kvm_hostcall.h>

#include "tests/hostile/raw.h"

static long hypercall(uint64_t operation, struct hc_span handle, struct hc_span data)
{
    const uint64_t registers[6] = {operation, handle.value & ~(uint64_t)HC_HANDLE_REGISTERED,
                                   data.value, data.length};

    return takeover(TAKEOVER_HYPERCALL, (uintptr_t)registers, 0, 0);
}

static long read_vectors(struct hc_span handle, uint64_t address, uint64_t count)
{
    return hypercall(KVM_HOSTCALL_PREAD | KVM_HOSTCALL_F_VECTOR, handle,
                     (struct hc_span){address, count});
}

static struct hc_span open_registered(void)
{
    struct hc_span file = must_open("/fixed", "file", O_RDONLY);

    CHECK_EQ(hypercall(KVM_HOSTCALL_PREAD, file, room(1)), 1);
    return file;
}

static void check_addresses(struct hc_span file)
{
    for (const struct hc_span *bad = outside_ram; bad->value; bad++) {
        CHECK_EQ(hypercall(KVM_HOSTCALL_PREAD, file, *bad), -EFAULT);
        CHECK_EQ(read_vectors(file, vector(*bad).value, 1), -EFAULT);
        CHECK_EQ(read_vectors(file, bad->value, bad->length / sizeof(*bad)), -EFAULT);
    }
    CHECK_RANGE(hypercall(KVM_HOSTCALL_PREAD, file, (struct hc_span){MIB, -MIB + 1}), -PAGE, -1);
    CHECK_EQ(read_vectors(file, MIB, KVM_HOSTCALL_MAX_VECTORS + 1), -EINVAL);
}

static void check_slots(struct hc_span file)
{
    CHECK_EQ(hypercall(KVM_HOSTCALL_PWRITE, file, room(1)), -EACCES);
    CHECK_EQ(hypercall(KVM_HOSTCALL_APPEND, file, room(1)), -EACCES);
    CHECK_RANGE(hypercall(KVM_HOSTCALL_OP_MASK, file, room(1)), -PAGE, -1);
    CHECK_EQ(hypercall(KVM_HOSTCALL_PREAD, share("/fixed"), room(1)), -EBADF);
    CHECK_EQ(hypercall(KVM_HOSTCALL_READ, value(STDIN_FILENO), room(1)), -EBADF);
    CHECK_EQ(hypercall(KVM_HOSTCALL_PREAD, value(file.value | 1ULL << 32), room(1)), -EBADF);
    CHECK_EQ(REQUEST(HC_CLOSE, file), 0);
    CHECK_EQ(hypercall(KVM_HOSTCALL_PREAD, file, room(1)), -EBADF);
}

HELPER(wrong_hypercalls)
{
    struct hc_span file = open_registered();

    check_addresses(file);
    check_slots(file);
}

static struct hc_span raced_file, raced_vector;

static long read_raced_vector(void)
{
    return read_vectors(raced_file, raced_vector.value, 1);
}

HELPER(hypercall_changed_in_flight)
{
    struct hc_span data = room(1);

    raced_file = open_registered();
    raced_vector = vector(data);
    start_flipping(raced_vector.value, data.value, RAM_SIZE);
    race(read_raced_vector, 1, -EFAULT);
}
