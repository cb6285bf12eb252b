# newlib, compiled for ring 0 from Debian's newlib-source.

NEWLIB := $(BUILD)/newlib
NEWLIB_SOURCES := \
	$(addprefix string/,memchr memcmp memmove strchr strchrnul strcmp strcpy strcspn strlcpy \
		strlen strncmp strncpy strrchr strspn strstr) \
	stdlib/strtol ctype/ctype_ search/qsort search/bsearch stdio/sniprintf stdio/vsniprintf \
	stdio/vfprintf
LIBC_OBJECTS := $(NEWLIB_SOURCES:%=$(NEWLIB)/%.o) $(NEWLIB)/glue.o

COMPILER_HEADERS := $(shell $(CC) -print-file-name=include)
$(BUILD)/lint/%: private COMPILER_HEADERS = $(lastword $(wildcard /usr/lib/clang/*/include))

# Ring-0 code never touches the vector registers, which hold the program's state.
RING0_CFLAGS = -O2 -g -ffreestanding -fbuiltin -fpie -fvisibility=hidden -mno-red-zone \
	-mgeneral-regs-only -fno-stack-protector -fno-asynchronous-unwind-tables -fcf-protection=none \
	-fno-strict-aliasing -fno-omit-frame-pointer -fwrapv -ffunction-sections -fdata-sections \
	-nostdinc -isystem libc -isystem $(NEWLIB)/include \
	-isystem $(COMPILER_HEADERS)
NEWLIB_CFLAGS := $(RING0_CFLAGS) -fno-builtin -w -D__SINGLE_THREAD__ -DINTEGER_ONLY -DSTRING_ONLY \
	-DNO_FLOATING_POINT

$(NEWLIB)/unpacked: | need/newlib-source need/xz-utils
	@mkdir -p $(@D)
	@tar -xf /usr/src/newlib/newlib-*.tar.xz -C $(@D) --strip-components=3 --wildcards \
		$(foreach part,include string stdlib ctype search stdio locale,'*/newlib/libc/$(part)')
	@rm $(@D)/include/stdatomic.h # The compiler's own suits _Atomic.
	@touch $@

$(NEWLIB)/glue.o: libc/glue.c $(NEWLIB)/unpacked
	@$(CC) $(NEWLIB_CFLAGS) -c $< -o $@

$(NEWLIB)/%.o: libc/newlib.h $(NEWLIB)/unpacked
	@$(CC) $(NEWLIB_CFLAGS) -c $(NEWLIB)/$*.c -o $@
