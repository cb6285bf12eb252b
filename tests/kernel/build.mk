# Parts of the kernel, built for this machine with sanitizers: property tests and fuzzers.

HOSTED := $(BUILD)/tests/kernel
HOSTED_MEMORY := tests/kernel/hosted/machine.c kernel/lib/iter.c kernel/lib/radix.c \
	$(addprefix kernel/base/,page.c kmalloc.c user.c) \
	$(filter-out %/vdso.c,$(wildcard kernel/mm/*.c kernel/mman/*.c))
HOSTED_CFLAGS = -std=c11 -O1 -g -w -fwrapv -fno-strict-aliasing -fno-pie -nostdlibinc \
	-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all \
	-fno-sanitize=pointer-overflow -DDIRECT_MAP=0x200000000000 -I. -Iarch/x86_64/include \
	-isystem libc -isystem $(NEWLIB)/include -isystem $(BUILD)/include -isystem $(BUILD)/uapi
HOSTED_LINK = clang -no-pie -Wl,--unresolved-symbols=ignore-all -o $@ $^ -fsanitize=address,undefined
hosted_objects = $(patsubst %.c,$(HOSTED)/obj/%.o,$1)

$(HOSTED)/obj/%.o: %.c | $(KERNEL_GENERATED) need/clang need/libclang-rt-dev
	@mkdir -p $(@D)
	@clang $(HOSTED_CFLAGS) -MMD -MP -c $< -o $@

$(HOSTED)/properties: $(call hosted_objects,tests/kernel/hosted/properties.c $(HOSTED_MEMORY))
	@$(HOSTED_LINK)

$(HOSTED)/fuzz_elf: $(call hosted_objects,$(HOSTED_MEMORY) kernel/proc/elf.c kernel/proc/exec_stack.c)
$(HOSTED)/fuzz_cpio: $(call hosted_objects,kernel/standalone/cpio.c)
$(HOSTED)/fuzz_command_line: $(call hosted_objects,kernel/standalone/command_line.c)
$(HOSTED)/fuzz_%: $(HOSTED)/obj/tests/kernel/hosted/fuzz_%.o
	@$(HOSTED_LINK),fuzzer

test-programs: $(addprefix $(HOSTED)/,properties fuzz_elf fuzz_cpio fuzz_command_line)
$(LINT)/tests/kernel/%: LINT_CFLAGS = $(KERNEL_CFLAGS)
.SECONDARY: $(call hosted_objects,$(wildcard tests/kernel/hosted/*.c))
-include $(shell find $(HOSTED) -name '*.d' 2>/dev/null)
