# make lint [FILES='FILE-OR-FOLDER...']. Each file that passes leaves a stamp, and is not checked again.

.PHONY: lint

LINT := $(BUILD)/lint
ifneq ($(filter lint,$(MAKECMDGOALS)),)
MAKEFLAGS += --keep-going --output-sync=target
LINT_FILES := $(patsubst ./%,%,$(shell find $(or $(FILES),.) \
	\( -name .git -o -path ./build -o -path ./$(BUILD) \) -prune -o -type f -print))
LINT_SCRIPTS := $(sort $(filter %.sh,$(LINT_FILES)) \
	$(shell grep -lE '^\#!/bin/(ba)?sh' /dev/null $(filter-out %.md %.patch,$(LINT_FILES))))
-include $(shell find $(LINT) -name '*.d' 2>/dev/null)
endif

lint: $(patsubst %,$(LINT)/%.format,$(filter %.c %.h,$(LINT_FILES))) \
	$(patsubst %,$(LINT)/%.tidy,$(filter %.c,$(LINT_FILES))) \
	$(patsubst %,$(LINT)/%.shellcheck,$(LINT_SCRIPTS)) \
	$(patsubst %,$(LINT)/%.checkpatch,$(filter host-patches/%.patch,$(LINT_FILES))) \
	$(if $(FILES),,$(LINT)/layers)

LINT_STAMP = mkdir -p $(@D) && touch $@
LINT_MAX_LINES := 500

$(LINT)/%.format: % .clang-format | need/clang-format
	@clang-format --dry-run --Werror $< 2>/dev/null || { echo "$<: run clang-format -i"; false; }
	@test $$(wc -l <$<) -le $(LINT_MAX_LINES) || { echo "$<: over $(LINT_MAX_LINES) lines"; false; }
	@$(LINT_STAMP)

LINT_CFLAGS = $(KERNEL_CFLAGS)
$(LINT)/host/%: LINT_CFLAGS = $(HOST_CFLAGS)
$(LINT)/tests/% $(LINT)/bench/%: LINT_CFLAGS = $(TEST_CFLAGS) -I. -isystem $(BUILD)/include
# Warnings are gcc's business. The analyzer's default budget takes seconds a function.
LINT_CLANG := -w -Qunused-arguments -fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=8000

LINT_NEEDS := $(addprefix need/,clang clang-tidy libjson-c-dev libseccomp-dev libxen-dev zlib1g-dev)

$(LINT)/%.tidy: % .clang-tidy | $(LINT_NEEDS) $(KERNEL_GENERATED) $(HOST_UAPI)
	@mkdir -p $(@D)
	@clang $(LINT_CFLAGS) -w -Qunused-arguments -MM -MP -MT $@ -MF $@.d $<
	@clang-tidy --quiet $< -- $(LINT_CFLAGS) $(LINT_CLANG)
	@$(LINT_STAMP)

$(LINT)/%.shellcheck: % .shellcheckrc | need/shellcheck
	@shellcheck --format=gcc $<
	@$(LINT_STAMP)

$(LINT)/%.checkpatch: % scripts/lint-patch
	@scripts/lint-patch $<
	@$(LINT_STAMP)

$(LINT)/layers: $(KERNEL_OBJECTS) $(HOST_OBJECTS) docs/architecture.md scripts/lint-layers
	@scripts/lint-layers $(KERNEL_OBJECTS) $(HOST_OBJECTS)
	@$(LINT_STAMP)
