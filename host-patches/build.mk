# The series' new UAPI headers, taken from the patches so that they are written once.
# Depend on $(HOST_UAPI) and compile with -I$(BUILD)/include.
HOST_PATCHES := $(sort $(wildcard host-patches/*.patch))
HOST_UAPI := $(patsubst %,$(BUILD)/include/linux/kvm_%.h,hostcall hardened_ram user_exit)

define EXTRACT_UAPI
@mkdir -p $(@D)
@sed -n '\|^+++ b/include/uapi/linux/$(@F)$$|,/^diff /{/^+++ /d;s/^+//p}' $^ >$@
@test -s $@
endef

$(HOST_UAPI): $(HOST_PATCHES)
	$(EXTRACT_UAPI)
