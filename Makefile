# Each folder keeps its own rules in a build.mk; this file holds what they share.

BUILD ?= build
VERSION := 0.1.0
CC := gcc
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wundef -Wvla -Wstrict-prototypes \
	-Wmissing-prototypes -Wimplicit-fallthrough -Wwrite-strings

MAKEFLAGS += --no-builtin-rules -j$(shell nproc)
.DELETE_ON_ERROR:
.DEFAULT_GOAL := all
.PHONY: all clean demo docs

# The rules below ask the compiler where its headers are, so it cannot wait for one of them.
$(shell scripts/need gcc libc6-dev)

# One short line for a step, and none under "make -s".
SAY = @$(if $(findstring s,$(firstword -$(MAKEFLAGS))),:,echo)

# A recipe's packages are installed before it runs: "target: | need/PACKAGE".
need/%:
	@scripts/need $*

# Later files use the variables of earlier ones.
FIRST := host-patches/build.mk libc/build.mk kernel/build.mk arch/build.mk
include $(wildcard $(FIRST)) $(filter-out $(FIRST),$(wildcard */build.mk))

demo: all | need/busybox-static need/qemu-system-x86
	$(BUILD)/picket run /bin/busybox sh -c 'echo "Hello from $$(uname -sr)"; ls /'

docs: $(BUILD)/picket.elf
	scripts/list-system-calls $< >docs/system-calls.md

clean:
	rm -rf $(BUILD)
