.PHONY: test test-programs

TEST_CFLAGS := -std=gnu11 -O1 -g -D_GNU_SOURCE -pthread $(WARNINGS) -Wno-unused-parameter
ABI_CC_glibc := $(CC)
ABI_CC_musl := musl-gcc -isystem $(BUILD)/tests/uapi
ABI_TESTS := $(basename $(wildcard tests/abi/*.c))
ABI_HARNESS := $(basename $(wildcard tests/abi/harness/*.c))
TEST_PROGRAMS := $(addprefix $(BUILD)/,$(basename $(wildcard tests/programs/*.c)))

# musl comes without Linux's headers, and must not see the rest of /usr/include.
$(BUILD)/tests/uapi: | need/linux-libc-dev need/musl-tools
	@mkdir -p $@
	@ln -sf /usr/include/linux /usr/include/asm-generic /usr/include/x86_64-linux-gnu/asm $@

define ABI_RULES
$(BUILD)/tests/abi/%.$1.o: tests/abi/%.c | $(BUILD)/tests/uapi
	@mkdir -p $$(@D)
	$(ABI_CC_$1) $$(TEST_CFLAGS) -MMD -MP -c -o $$@ $$<

$(ABI_TESTS:%=$(BUILD)/%.$1): %: %.o $(ABI_HARNESS:%=$(BUILD)/%.$1.o)
	$(ABI_CC_$1) -static -pthread -o $$@ $$^ -lm
endef
$(foreach libc,glibc musl,$(eval $(call ABI_RULES,$(libc))))
-include $(wildcard $(BUILD)/tests/abi/*.d $(BUILD)/tests/abi/harness/*.d)

$(TEST_PROGRAMS): $(BUILD)/%: %.c
	@mkdir -p $(@D)
	$(CC) $(TEST_CFLAGS) -static -o $@ $< -lm

ELF_KINDS := $(addprefix $(BUILD)/tests/programs/elf_kind.,static-pie pie no-pie)
$(ELF_KINDS): $(BUILD)/tests/programs/elf_kind.%: tests/programs/elf_kind.c
	@mkdir -p $(@D)
	$(CC) $(TEST_CFLAGS) -$* -o $@ $< -lm

test-programs: $(TEST_PROGRAMS) $(ELF_KINDS)

test: all
	@BUILD=$(BUILD) tests/run

include scripts/lint.mk $(wildcard tests/*/build.mk)
