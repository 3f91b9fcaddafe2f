# `make ARCH=arm64` on another machine. Its libraries are Debian's, unpacked by tools/rigs.sh.

PKG_CONFIG ?= pkg-config

ifeq ($(wildcard user/ruby/arch/$(ARCH)/),)
$(error rbloupe builds for $(notdir $(patsubst %/,%,$(wildcard user/ruby/arch/*/))), and not for $(ARCH))
endif

ifneq ($(ARCH),$(MACHINE))
TRIPLET    := $(subst arm64,aarch64,$(ARCH))-linux-gnu
SYSROOT    ?= $(or $(RBLOUPE_CACHE),/var/cache/rbloupe)/sysroot-$(ARCH)
CC         := $(TRIPLET)-gcc --sysroot=$(SYSROOT)
AR         := $(TRIPLET)-ar
PKG_CONFIG := env PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
	PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/$(TRIPLET)/pkgconfig:$(SYSROOT)/usr/share/pkgconfig pkg-config
# Debian's cross compiler would take its own, older C library first.
override LDFLAGS += -B$(SYSROOT)/usr/lib/$(TRIPLET) \
	-Wl,-rpath-link,$(SYSROOT)/lib/$(TRIPLET):$(SYSROOT)/usr/lib/$(TRIPLET)
# For the scripts that pack the program. Man pages come from one that runs here.
RUNNABLE   := build/rbloupe
FOR_TARGET := SYSROOT=$(SYSROOT) STRIP=$(TRIPLET)-strip RUNNABLE=$(CURDIR)/$(RUNNABLE)

$(RUNNABLE): always
	+$(Q)$(MAKE) --no-print-directory ARCH=$(MACHINE) BUILD=build

ifeq ($(wildcard $(SYSROOT)/usr)$(filter clean help,$(MAKECMDGOALS)),)
$(error $(SYSROOT) is not set up. Run: sudo make setup-cross)
endif
endif
