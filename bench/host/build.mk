# Benchmarks of the host patches by themselves. Each runs in the lab and prints a table.
HOST_BENCHMARKS := $(addprefix $(BUILD)/,$(basename $(wildcard bench/host/*.c)))

$(HOST_BENCHMARKS): $(BUILD)/%: %.c bench/host/measure.h tests/lab/tiny_vm.c tests/lab/tiny_vm.h
	$(LINK_WITH_TINY_VM)
$(HOST_BENCHMARKS): $(addprefix $(BUILD)/include/linux/kvm_,hostcall.h hardened_ram.h user_exit.h)

bench-programs: $(HOST_BENCHMARKS)
