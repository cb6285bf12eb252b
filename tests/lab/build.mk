.PHONY: test-patches test-patches-debug test-patches-kicks test-patches-leaks test-patches-builds

define LINK_WITH_TINY_VM
@mkdir -p $(@D)
$(CC) $(TEST_CFLAGS) -O2 -I. -I$(BUILD)/include -static -o $@ $(filter %.c,$^)
endef

$(BUILD)/include/linux/lab_probe.h: tests/lab/probe.patch
	$(EXTRACT_UAPI)

$(BUILD)/tests/lab/probe: tests/lab/probe.c tests/lab/tiny_vm.c tests/lab/tiny_vm.h $(HOST_UAPI) \
		$(BUILD)/include/linux/lab_probe.h
	$(LINK_WITH_TINY_VM)

test-programs: $(BUILD)/tests/lab/probe
$(BUILD)/lint/tests/lab/probe.c.tidy: $(BUILD)/include/linux/lab_probe.h

# The checks of the series that take too long for `make test`.
test-patches:
	$(MAKE) -j1 test-patches-debug test-patches-kicks test-patches-leaks test-patches-builds

test-patches-debug:
	tests/lab/run --debug --append kvm_amd.nested=1 -- tests/lab/selftests </dev/null

# 200,000 kicks in each of five states.
test-patches-kicks:
	tests/lab/run -- sh -c '"$$LAB_KERNEL/user_exit_test" 200000' </dev/null

test-patches-leaks: all
	KILL_ROUNDS=200 BUILD=$(BUILD) tests/run --verbose lab/hardened:kills_leak_nothing

test-patches-builds:
	tests/lab/build-each-patch
