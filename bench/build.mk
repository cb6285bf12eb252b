.PHONY: bench bench-programs

BENCH_TOOLS := $(addprefix $(BUILD)/bench/,measure nothing udp_echo)
BENCH_LINK = mkdir -p $(@D) && $(CC) $(TEST_CFLAGS) -O2 -static -o $@ $(filter %.c,$^)

$(BENCH_TOOLS): $(BUILD)/%: %.c bench/workloads/workloads.h
	$(BENCH_LINK)

$(BUILD)/bench/workload: $(wildcard bench/workloads/*)
	$(BENCH_LINK)

$(BUILD)/bench/read-only/project/Makefile: bench/make-inputs
	$< $(BUILD)/bench/read-only

bench-programs: $(BENCH_TOOLS) $(BUILD)/bench/workload $(BUILD)/bench/read-only/project/Makefile

# make bench [ROWS='ROW...']
bench:
	@BUILD=$(BUILD) bench/run $(ROWS)

include $(wildcard bench/*/build.mk)
