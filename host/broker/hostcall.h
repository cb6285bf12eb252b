/* The patched host's table of files that the guest may read and write by hypercall. */
#pragma once

#include "host/broker/handle.h"

/* Gives the VM a table. Call it before any handle exists. Gives 0 or a negative errno. */
int hostcall_attach(int kvm_fd, int vm_fd);

/* Puts a handle in the slot of its descriptor's number. Gives false if it can have none. */
bool hostcall_register(const struct handle *handle);
void hostcall_unregister(int fd);
