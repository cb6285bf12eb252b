# A guest kernel that does what its program says, and the program that sends wrong requests by it.

HOSTILE_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/hostile/*.c))

test-programs: $(BUILD)/picket-hostile.elf $(BUILD)/tests/hostile/requests

$(BUILD)/picket-hostile.elf: $(KERNEL_OBJECTS) $(LIBC_OBJECTS) $(BUILD)/obj/tests/kernel/hostile.c.o
	@$(KERNEL_LINK)

$(BUILD)/tests/hostile/%.o: tests/hostile/%.c $(HOST_UAPI)
	@mkdir -p $(@D)
	@$(CC) $(TEST_CFLAGS) -I. -isystem $(BUILD)/include -MMD -MP -c -o $@ $<

$(BUILD)/tests/hostile/requests: $(HOSTILE_OBJECTS) $(ABI_HARNESS:%=$(BUILD)/%.glibc.o)
	@$(CC) -static -pthread -o $@ $^

-include $(HOSTILE_OBJECTS:.o=.d) $(BUILD)/obj/tests/kernel/hostile.c.d
