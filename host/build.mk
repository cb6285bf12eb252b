# The picket command. It is a static PIE because the dynamic loader would add to every start.

HOST_CFLAGS := -std=gnu11 -O2 -g -I. -isystem $(BUILD)/include -D_GNU_SOURCE -D_FORTIFY_SOURCE=2 \
	-pthread -fPIE -fstack-protector-strong -fstack-clash-protection $(WARNINGS) \
	-DPICKET_VERSION='"$(VERSION)"'
HOST_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard host/*.c host/*/*.c))
HOST_RULE_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard host/confine/rules/*.c))
HOST_FILTERS := $(BUILD)/host/confine/filters
HOST_CALL_NAMES := $(BUILD)/include/system_call_names.h

all: $(BUILD)/picket

$(BUILD)/picket: $(HOST_OBJECTS) $(HOST_FILTERS).o
	$(SAY) LD $@
	@$(CC) -static-pie -pthread -Wl,-z,relro,-z,now -o $@ $^ -lz -ljson-c

$(BUILD)/host/%.o: host/%.c $(HOST_UAPI) | need/libseccomp-dev need/libxen-dev need/zlib1g-dev need/libjson-c-dev
	@mkdir -p $(@D)
	$(SAY) CC $<
	@$(CC) $(HOST_CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/host/cli/hardening.o: host-patches/hardening.config host-patches/hardening.cmdline

# The system calls below number 400, for the check of a container's seccomp profile.
$(BUILD)/host/oci/policy_seccomp.o $(BUILD)/lint/host/oci/policy_seccomp.c.tidy: $(HOST_CALL_NAMES)
$(HOST_CALL_NAMES):
	@mkdir -p $(@D)
	@$(CC) -E -dM -include asm/unistd_64.h -xc /dev/null | \
		awk '/ __NR_/ && $$3 < 400 { print "\"" substr($$2, 6) "\"," }' | sort >$@

$(HOST_FILTERS)-compiler: $(HOST_RULE_OBJECTS)
	@$(CC) -o $@ $^ -lseccomp

$(HOST_FILTERS).o: $(HOST_FILTERS)-compiler
	@$< >$(HOST_FILTERS).c
	@$(CC) $(HOST_CFLAGS) -c $(HOST_FILTERS).c -o $@

-include $(HOST_OBJECTS:.o=.d) $(HOST_RULE_OBJECTS:.o=.d)
