.PHONY: conformance

conformance: all | need/qemu-system-x86
	@BUILD=$(BUILD) tests/conformance/run posix
	@BUILD=$(BUILD) tests/conformance/run --on picket --on gvisor go busybox python
