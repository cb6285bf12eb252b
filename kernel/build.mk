# The guest kernel: kernel/, arch/ and hypercall/, on newlib.

KERNEL_SOURCES := $(sort $(shell find kernel hypercall arch/x86_64 -name '*.[cS]' \
	-not -path '*/vdso/*' -not -path '*/efi/*'))
KERNEL_OBJECTS := $(KERNEL_SOURCES:%=$(BUILD)/obj/%.o)
KERNEL_GENERATED := $(NEWLIB)/unpacked $(BUILD)/include/syscall_names.h \
	$(BUILD)/include/errno_names.h
KERNEL_CFLAGS = -std=c11 $(RING0_CFLAGS) $(WARNINGS) -Wno-unused-parameter -Wno-sign-compare \
	-Wframe-larger-than=6144 -I. -Iarch/x86_64/include -isystem $(BUILD)/include \
	-isystem $(BUILD)/uapi -include kernel/base/visibility.h -DPICKET_VERSION='"$(VERSION)"'

all: $(BUILD)/picket.elf

# Linux's and Xen's ABI headers, without the rest of /usr/include.
$(BUILD)/uapi/linked: | need/linux-libc-dev need/libxen-dev
	@mkdir -p $(@D)
	@ln -sfn -t $(@D) $(addprefix /usr/include/,linux asm-generic x86_64-linux-gnu/asm xen)
	@touch $@

$(BUILD)/include/syscall_names.h: $(BUILD)/uapi/linked
	@mkdir -p $(@D)
	@sed -n 's/^#define __NR_\([a-z0-9_]*\) .*/SYSCALL_NAME(\1)/p' $(BUILD)/uapi/asm/unistd_64.h >$@

$(BUILD)/include/errno_names.h: $(BUILD)/uapi/linked
	@mkdir -p $(@D)
	@sed -n 's/^#define\s*\(E[A-Z0-9]*\)\s*[0-9].*/ERRNO_NAME(\1)/p' $(BUILD)/uapi/asm-generic/errno*.h >$@

$(BUILD)/obj/%.o: % | $(KERNEL_GENERATED) $(HOST_UAPI)
	@mkdir -p $(@D)
	$(SAY) CC $<
	@$(CC) $(KERNEL_CFLAGS) -MMD -MP -c $< -o $@

KERNEL_LINK = $(LD) -T linker.ld --gc-sections -z max-page-size=4096 -z noexecstack \
	--no-warn-rwx-segments -o $@ $(filter %.o,$^)

$(BUILD)/picket.elf: $(KERNEL_OBJECTS) $(LIBC_OBJECTS) linker.ld
	$(SAY) LD $@
	@$(KERNEL_LINK)

# The same with one more call, which panics.
test-programs: $(BUILD)/picket-panic.elf
$(BUILD)/picket-panic.elf: $(KERNEL_OBJECTS) $(LIBC_OBJECTS) $(BUILD)/obj/tests/kernel/panic.c.o
	@$(KERNEL_LINK)

-include $(KERNEL_OBJECTS:.o=.d)
