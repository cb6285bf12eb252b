# make install [PREFIX=/usr/local] [DESTDIR=], make uninstall, and make deb.

.PHONY: install uninstall deb

PREFIX ?= /usr/local
INSTALL_ROOT = $(DESTDIR)$(PREFIX)
PACKAGE_FILE := $(BUILD)/picket_$(VERSION)_amd64.deb
PACKAGE_TREE := $(BUILD)/package
MANUAL := $(wildcard README.md SECURITY.md docs/*.md docs/*/*)

# $(call install_into,DIRECTORY): the command finds its kernel at ../lib/picket.
define install_into
	install -Ds $(BUILD)/picket -t '$1/bin'
	install -Dm644 $(KERNEL_IMAGES) -t '$1/lib/picket'
	install -Dm644 $(BUILD)/picket.1.gz -t '$1/share/man/man1'
	install -Dm644 package/completion.sh '$1/share/bash-completion/completions/picket'
	install -Dm644 $(BUILD)/copyright -t '$1/share/doc/picket'
	tar -c --mode=u=rwX,go=rX $(MANUAL) | tar -xp --no-same-owner -C '$1/share/doc/picket'
endef
KERNEL_IMAGES := $(BUILD)/picket.elf $(BUILD)/picket.efi
INSTALLED := $(BUILD)/picket $(KERNEL_IMAGES) $(BUILD)/picket.1.gz $(BUILD)/copyright

install: $(INSTALLED)
	$(call install_into,$(INSTALL_ROOT))

uninstall:
	cd '$(INSTALL_ROOT)' && rm -rf bin/picket lib/picket share/doc/picket \
		share/man/man1/picket.1.gz share/bash-completion/completions/picket

deb: $(PACKAGE_FILE)

$(PACKAGE_FILE): $(INSTALLED) $(MANUAL) package/control package/completion.sh
	rm -rf $(PACKAGE_TREE)
	install -d $(PACKAGE_TREE) $(PACKAGE_TREE)/DEBIAN
	$(call install_into,$(PACKAGE_TREE)/usr)
	sed "s/@VERSION@/$(VERSION)/; s/@SIZE@/$$(du -sk $(PACKAGE_TREE) | cut -f1)/" package/control \
		>$(PACKAGE_TREE)/DEBIAN/control
	chmod 644 $(PACKAGE_TREE)/DEBIAN/control
	dpkg-deb --root-owner-group --build $(PACKAGE_TREE) $@

$(BUILD)/picket.1.gz: $(BUILD)/picket package/manual.h2m | need/help2man
	help2man --no-info --include package/manual.h2m --output $(@:.gz=) $<
	gzip -9nf $(@:.gz=)

# The packages whose code is linked into the command or the kernel.
LINKED_PACKAGES := libc6-dev zlib1g-dev libjson-c-dev newlib-source gnu-efi

$(BUILD)/copyright: LICENSE $(BUILD)/picket $(KERNEL_IMAGES)
	cp LICENSE $@
	for package in $(LINKED_PACKAGES); do \
		printf '\n\n======== Notices of %s ========\n\n' $$package && \
		cat /usr/share/doc/$$package/copyright || exit; \
	done >>$@
