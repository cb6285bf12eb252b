# The vDSO, which the kernel's image embeds.

$(BUILD)/vdso.so: arch/x86_64/vdso/vdso.c arch/x86_64/vdso/vdso.ld kernel/time/vdso_data.h \
		| $(KERNEL_GENERATED)
	@echo "CC $<"
	@$(CC) $(KERNEL_CFLAGS) -fpic -fasynchronous-unwind-tables -shared -nostdlib -s $< -o $@ \
		-Wl,-T,arch/x86_64/vdso/vdso.ld,-soname,linux-vdso.so.1,--hash-style=both \
		-Wl,--eh-frame-hdr,--build-id=none,-z,max-page-size=4096

$(BUILD)/obj/arch/x86_64/vdso_image.S.o: $(BUILD)/vdso.so
$(BUILD)/obj/arch/x86_64/vdso_image.S.o: private KERNEL_CFLAGS += -Wa,-I$(BUILD)
