# The targets that put rbloupe on another machine: docs/guide/production.md.

MAINTAINER ?= The rbloupe authors <rbloupe@example.invalid>
DEB_DIR    ?= $(BUILD)
DEB_ARCH   := $(subst x86_64,amd64,$(ARCH))

# user/static/wrap.h says why these are replaced.
REPLACED = $(shell sed -n 's/^REPLACES.\([a-z_]*\),.*/\1/p' user/static/*.h) $(CHECKED)

.PHONY: static image deb install uninstall

static: $(BUILD)/rbloupe-static ## build build/rbloupe-static, one file for any distribution

# glibc warns of each function that would load a shared object, so a warning is an error.
$(BUILD)/rbloupe-static: $(BUILD)/user/main.o $(ARCHIVE)
	$(Q)$(if $(TRIPLET),,tools/packages.sh check static)
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -static-pie -s -Wl,--fatal-warnings,-z,now,-Map=$@.map \
		$(REPLACED:%=-Wl,--wrap=%) -o $@ -Wl,--start-group $^ \
		$(shell $(PKG_CONFIG) --static --libs $(LIBRARIES)) -liberty -lresolv -lm -lc -Wl,--end-group
	$(Q)$(FOR_TARGET) tools/notices.sh $$(sed -n 's|^\(/[^ (]*\.a\)(.*|\1|p' $@.map | sort -u) > $@.notices

image: $(BUILD)/image/NOTICES ## fill build/image with the files of the container image

$(BUILD)/image/NOTICES: $(BUILD)/rbloupe tools/image.sh
	$(Q)tools/packages.sh check image
	$(call say,IMAGE,$(@D))
	$(Q)$(FOR_TARGET) tools/image.sh $< $(subst arm64,aarch64,$(ARCH))-linux-gnu $(@D)

deb: $(BUILD)/rbloupe $(RUNNABLE) ## build build/rbloupe_VERSION_ARCH.deb, which needs no root
	$(Q)tools/packages.sh check deb
	$(call say,DEB,$(DEB_DIR)/rbloupe_$(VERSION)_$(DEB_ARCH).deb)
	$(Q)$(FOR_TARGET) tools/deb.sh $< $(VERSION) $(DEB_ARCH) "$(MAINTAINER)" '$(DEB_DIR)'

install: $(BUILD)/rbloupe $(RUNNABLE) ## copy it, its man pages, completion and systemd unit to DESTDIR/PREFIX
	$(Q)$(FOR_TARGET) tools/install.sh $< '$(PREFIX)' '$(DESTDIR)'

uninstall: ## remove what install has copied
	$(Q)tools/install.sh --remove '$(PREFIX)' '$(DESTDIR)'
