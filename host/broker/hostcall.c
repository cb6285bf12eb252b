#include "host/broker/hostcall.h"

#include <linux/kvm_hostcall.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "host/util.h"

static int table_fd = -1;

int hostcall_attach(int kvm_fd, int vm_fd)
{
    int fd = ioctl(kvm_fd, KVM_CREATE_HOSTCALL_TABLE, 0);

    if (fd < 0)
        return -errno;
    int error = (int)or_errno(ioctl(fd, KVM_HOSTCALL_ATTACH, (unsigned long)vm_fd));

    if (error)
        close(fd);
    else
        table_fd = fd;
    return error;
}

bool hostcall_register(const struct handle *handle)
{
    struct kvm_hostcall_file file = {
        .slot = (uint32_t)handle->fd,
        .fd = handle->fd,
        .rights = (handle->rights & RIGHT_READ ? KVM_HOSTCALL_RIGHT_READ : 0) |
                  (handle->rights & RIGHT_WRITE ? KVM_HOSTCALL_RIGHT_WRITE : 0) |
                  (handle->rights & RIGHT_ADDRESS ? KVM_HOSTCALL_RIGHT_ADDRESS : 0),
    };

    if (table_fd < 0 || !file.rights || handle->kind == HANDLE_PATH)
        return false;
    return ioctl(table_fd, KVM_HOSTCALL_SET_FILE, &file) == 0;
}

void hostcall_unregister(int fd)
{
    ioctl(table_fd, KVM_HOSTCALL_CLEAR_FILE, (unsigned long)fd);
}
