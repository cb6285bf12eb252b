# The vDSO, which the kernel's image embeds.

$(BUILD)/vdso.so: arch/x86_64/vdso/vdso.c arch/x86_64/vdso/vdso.ld kernel/base/vdso_data.h \
		| $(KERNEL_GENERATED)
	@echo "CC $<"
	@$(CC) $(KERNEL_CFLAGS) -fpic -fasynchronous-unwind-tables -shared -nostdlib -s $< -o $@ \
		-Wl,-T,arch/x86_64/vdso/vdso.ld,-soname,linux-vdso.so.1,--hash-style=both \
		-Wl,--eh-frame-hdr,--build-id=none,-z,max-page-size=4096

$(BUILD)/obj/arch/x86_64/vdso_image.S.o: $(BUILD)/vdso.so
$(BUILD)/obj/arch/x86_64/vdso_image.S.o: private KERNEL_CFLAGS += -Wa,-I$(BUILD)

# Multiboot2's header file is in no binary package.

KERNEL_GENERATED += $(BUILD)/include/multiboot2.h
$(BUILD)/include/multiboot2.h:
	@mkdir -p $(@D)
	@grub=$$(scripts/fetch source grub2) && cp "$$grub/include/multiboot2.h" $@

$(filter $(BUILD)/obj/arch/x86_64/boot/multiboot2%,$(KERNEL_OBJECTS)): $(BUILD)/include/multiboot2.h

# The UEFI loader, which carries the kernel inside it.

EFI_OBJECTS := $(patsubst %,$(BUILD)/obj/arch/x86_64/%.o,efi/loader.c efi/kernel_image.S boot/info.c)
EFI_CFLAGS := -DGNU_EFI_USE_MS_ABI -fshort-wchar -isystem /usr/include/efi \
	-isystem /usr/include/efi/x86_64 -Wa,-I$(BUILD)

all: $(BUILD)/picket.efi

$(BUILD)/obj/arch/x86_64/efi/% $(BUILD)/lint/arch/x86_64/efi/%: private KERNEL_CFLAGS += $(EFI_CFLAGS)
$(BUILD)/obj/arch/x86_64/efi/loader.c.o $(BUILD)/lint/arch/x86_64/efi/loader.c.tidy: | need/gnu-efi
$(BUILD)/obj/arch/x86_64/efi/kernel_image.S.o: $(BUILD)/picket.bin
-include $(BUILD)/obj/arch/x86_64/efi/loader.c.d

$(BUILD)/picket.bin: $(BUILD)/picket.elf
	@objcopy -O binary --set-section-flags .bss=alloc,load,contents $< $@

$(BUILD)/picket.efi: $(EFI_OBJECTS)
	$(SAY) LD $@
	@$(LD) -shared -Bsymbolic -z nocombreloc -z noexecstack --no-undefined \
		-T /usr/lib/elf_x86_64_efi.lds -o $@.so /usr/lib/crt0-efi-x86_64.o $^ -L/usr/lib -lefi -lgnuefi
	@objcopy $(addprefix -j ,.text .data .dynamic .dynsym .rela .reloc) --strip-all \
		--target efi-app-x86_64 $@.so $@

# make iso|gdb [PROGRAM=FILE | ROOT=DIRECTORY-OR-ARCHIVE] [APPEND=COMMAND-LINE]
# These count only on make's command line, and reach the script as they were typed.

.PHONY: iso gdb
unexport PROGRAM ROOT APPEND
as_typed = $(if $(filter command line,$(origin $1)),$(value $1))
iso gdb: export BOOT_PROGRAM := $(call as_typed,PROGRAM)
iso gdb: export BOOT_ROOT := $(call as_typed,ROOT)
iso gdb: export BOOT_APPEND := $(call as_typed,APPEND)
ISO := $(BUILD)/picket.iso

iso: $(BUILD)/picket.elf
	@scripts/standalone iso $< $(ISO)

gdb: $(BUILD)/picket.elf
	@scripts/standalone gdb $< $(GDBFLAGS)
