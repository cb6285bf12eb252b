/* The hypercall transport: data operations that KVM serves itself. */
#include "hypercall/transport.h"

#include <linux/kvm_hostcall.h>

_Static_assert(sizeof(struct hc_span) == sizeof(struct kvm_hostcall_vector) &&
                   HC_MAX_SPANS <= KVM_HOSTCALL_MAX_VECTORS,
               "KVM takes the broker's vectors");

static u64 operation_of(const struct host_transfer *transfer)
{
    switch (transfer->op) {
    case HC_READ:
        return transfer->offset == HC_AT_POSITION ? KVM_HOSTCALL_READ : KVM_HOSTCALL_PREAD;
    case HC_WRITE:
        if (transfer->offset == HC_AT_END)
            return KVM_HOSTCALL_APPEND;
        return transfer->offset == HC_AT_POSITION ? KVM_HOSTCALL_WRITE : KVM_HOSTCALL_PWRITE;
    default:
        return transfer->op == HC_RECEIVE ? KVM_HOSTCALL_RECV : KVM_HOSTCALL_SEND;
    }
}

long hypercall_transfer(const struct host_transfer *transfer, const struct hc_span *spans,
                        size_t count)
{
    bool on_socket = transfer->op == HC_RECEIVE || transfer->op == HC_SEND;
    bool has_message = transfer->sender || transfer->destination_length;
    struct kvm_hostcall_message message;

    if (has_message) {
        if (transfer->destination_length > sizeof message.address)
            return -ENOSYS;
        message = (struct kvm_hostcall_message){.address_length = transfer->destination_length};
        memcpy(message.address, transfer->destination, transfer->destination_length);
    }
    const u64 arguments[] = {
        operation_of(transfer) | (count == 1 ? 0 : KVM_HOSTCALL_F_VECTOR) |
            (transfer->options & HOST_AWAIT ? KVM_HOSTCALL_F_WAIT : 0) |
            (has_message ? KVM_HOSTCALL_F_MESSAGE : 0),
        transfer->handle & HC_HANDLE_INDEX,
        count == 1 ? spans->value : virtual_to_physical(spans),
        count == 1 ? spans->length : count,
        on_socket ? transfer->message_flags : transfer->offset,
        virtual_to_physical(&message),
    };
    long result = arch_host_hypercall(KVM_HC_HOSTCALL, arguments);

    if (transfer->sender && result >= 0) {
        transfer->sender->flags = message.flags;
        transfer->sender->length = MIN(message.address_length, sizeof message.address);
        memcpy(transfer->sender->address, message.address, sizeof message.address);
    }
    /* A file that pins pages cannot use hardened memory, and KVM takes fewer flags than the broker.
     */
    if (result == -EFAULT || (result == -EINVAL && transfer->message_flags))
        return -ENOSYS;
    return result == -EINTR ? -EAGAIN : result;
}
