# The fuzzers and property tests. `make test` gives them seconds, and `make fuzz` minutes.

.PHONY: fuzz

FUZZ_SECONDS ?= 600
SANITIZED := $(BUILD)/sanitized
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -O1
SANITIZED_BROKER := $(patsubst %.c,$(SANITIZED)/%.o,$(wildcard host/broker/*.c) host/path.c host/util.c \
	tests/fuzz/broker_fixture.c)

test-programs: $(SANITIZED)/broker_requests $(SANITIZED)/ring_properties

$(SANITIZED)/%.o: %.c $(HOST_UAPI) | need/clang need/libclang-rt-dev
	@mkdir -p $(@D)
	$(SAY) CC $<
	@clang $(filter -std% -I% -D_GNU% -g,$(HOST_CFLAGS)) -isystem $(BUILD)/include $(SANITIZE) \
		-fsanitize=fuzzer-no-link -MMD -MP -c $< -o $@

$(SANITIZED)/broker_requests: $(SANITIZED_BROKER) $(SANITIZED)/tests/fuzz/broker_requests.o
	@clang $(SANITIZE) -fsanitize=fuzzer -Wl,--wrap=event_post -o $@ $^

$(SANITIZED)/ring_properties: $(SANITIZED_BROKER) $(SANITIZED)/tests/fuzz/ring_properties.o
	@clang $(SANITIZE) -o $@ $^

fuzz: all
	@BUILD=$(BUILD) FUZZ_SECONDS=$(FUZZ_SECONDS) STRESS_SECONDS=$(FUZZ_SECONDS) \
		PROPERTY_SEEDS=100 STARTS=1000 KILLS=100 \
		tests/run fuzz/ cli/load hostile/kills kernel/stress kernel/properties

-include $(wildcard $(SANITIZED)/host/*.d $(SANITIZED)/*/*/*.d)
