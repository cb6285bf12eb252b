.PHONY: conformance

conformance: all | need/qemu-system-x86
	@export BUILD=$(BUILD); tests/conformance/run posix; posix=$$?; \
		tests/conformance/run --on picket --on gvisor go busybox python && exit $$posix
