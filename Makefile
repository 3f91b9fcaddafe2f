# Builds build/rbloupe. `make help` lists the targets.

VERSION := 0.1.0
MACHINE := $(patsubst aarch64,arm64,$(shell uname -m))
ARCH    := $(MACHINE)
BUILD   ?= build$(if $(filter-out $(MACHINE),$(ARCH)),/$(ARCH))
CLANG   ?= clang
BPFTOOL ?= $(shell tools/toolchain.sh bpftool)
CFLAGS  ?= -O2 -g
PREFIX  ?= /usr/local

ifeq ($(V),1)
say = @:
else
Q = @
say = @printf '  %-7s %s\n' $(1) $(2)
endif

.DEFAULT_GOAL := all
include tools/cross.mk

LIBRARIES := libbpf libelf libdw capstone libzstd zlib jansson libprotobuf-c ncursesw yaml-0.1 \
	libevent_core libevent_extra libseccomp libutf8proc liblzma
# Only its headers are used: it is loaded when it is needed.
LOADED    := libcurl
WARNINGS  := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wformat=2 $(if $(WERROR),-Werror)
INCLUDES   = -Iinclude -Iinclude/arch/$(ARCH) -Ibpf -Ibpf/arch/$(ARCH)
# With the second and third, every CPU makes the same report of a recording.
C_OPTIONS  = -std=gnu11 -fsigned-char -ffp-contract=off -D_GNU_SOURCE \
	-DRBLOUPE_VERSION='"$(VERSION)"' $(INCLUDES) -Iuser \
	-DRBLOUPE_GENERATED='"$(BUILD)/generated"' \
	-isystem $(BUILD)/generated $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES) $(LOADED)))
LDLIBS     = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -liberty -lresolv -lm -lpthread
# The verifier checks a global function apart from its callers, and knows nothing of its result.
# -fsemantic-interposition keeps clang as ignorant, or it drops checks that the verifier wants.
# Linux 5.15 also refuses a pointer to stack that has not been written, even for an output.
BPF_OPTIONS = -target bpf -mcpu=v3 -fPIC -fsemantic-interposition -ftrivial-auto-var-init=pattern \
	$(INCLUDES) -idirafter /usr/include/$(shell uname -m)-linux-gnu

# These go through user/util/out_of_memory.c, in libraries too. A sanitizer has its own.
CHECKED  := $(if $(findstring -fsanitize,$(CFLAGS)),,malloc calloc realloc)
CHECKING := $(foreach name,$(CHECKED),-Xlinker --defsym=$(name)=__wrap_$(name))

# A folder in an arch/ is for one CPU architecture.
FOR_ARCH    := \( -path '*/arch/$(ARCH)/*' -o ! -path '*/arch/*/*' \)
SOURCES     := $(sort $(shell find user -mindepth 2 -name '*.c' $(FOR_ARCH)))
PROTOS      := user/report/export/pprof.proto $(wildcard user/serve/push/wire/*.proto)
MESSAGES    := $(patsubst %.proto,$(BUILD)/generated/%.pb-c,$(notdir $(PROTOS)))
OBJECTS     := $(SOURCES:%.c=$(BUILD)/%.o) $(MESSAGES:%=%.o)
BPF_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(sort $(shell find bpf -name '*.bpf.c' $(FOR_ARCH))))
SKELETON    := $(if $(BPF_OBJECTS),$(BUILD)/generated/rbloupe.skel.h)
# -MMD leaves out the skeleton, as a system header.
LOADERS     := $(patsubst %.c,%.o,$(shell grep -lF rbloupe.skel.h $(SOURCES)))
ARCHIVE     := $(BUILD)/librbloupe.a
UNIT_TESTS  := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))

.PHONY: all layouts unit-tests clean help always
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/rbloupe ## build build/rbloupe

$(BUILD)/rbloupe: $(BUILD)/user/main.o $(ARCHIVE)
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $(CHECKING) -o $@ $^ $(LDLIBS)

$(ARCHIVE): $(OBJECTS)
	$(call say,AR,$@)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

# build/with-clang-19/rbloupe has that compiler's BPF programs, and the rest from this build.
$(BUILD)/with-%/rbloupe: $(BUILD)/user/main.o $(ARCHIVE) always
	+$(Q)$(MAKE) --no-print-directory --silent BUILD=$(@D) CLANG=$* $(LOADERS:%=$(@D)/%)
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $(CHECKING) -o $@ $< $(LOADERS:%=$(@D)/%) $(ARCHIVE) $(LDLIBS)

# $(BUILD)/CLANG.version changes when $(CLANG) does, so that what it made is made again.
$(BUILD)/CC.version $(BUILD)/CLANG.version $(BUILD)/BPFTOOL.version: $(BUILD)/%.version: always
	$(Q)mkdir -p $(@D)
	$(Q)version=$$($($*) --version 2>&1 | sed -n 1p); \
		[ "$$version" = "$$(cat $@ 2>&1)" ] || echo "$$version" > $@

# Before anything is compiled, so that a missing or unfit package is named once, with its cure.
$(BUILD)/packages.ok: tools/packages.txt tools/toolchain.sh \
	$(BUILD)/CC.version $(BUILD)/CLANG.version $(BUILD)/BPFTOOL.version
	$(Q)export CC='$(if $(TRIPLET),cc,$(CC))' CLANG='$(CLANG)' BPFTOOL='$(BPFTOOL)'; \
		tools/packages.sh check build && tools/toolchain.sh check
	$(Q)touch $@

$(BUILD)/%.o: %.c $(BUILD)/CC.version | $(BUILD)/packages.ok
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(C_OPTIONS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c $(BUILD)/CLANG.version | $(BUILD)/packages.ok
	$(call say,BPF,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_OPTIONS) -O2 -g -Wall -Wextra $(if $(WERROR),-Werror) -MMD -MP -c -o $@ $<

$(BUILD)/generated/rbloupe.skel.h: $(BPF_OBJECTS) $(BUILD)/BPFTOOL.version
	$(call say,SKEL,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(BPFTOOL) gen object $(BUILD)/bpf/rbloupe.o $(BPF_OBJECTS)
	$(Q)echo '#include "map_entries.h"' > $@
	$(Q)$(BPFTOOL) gen skeleton $(BUILD)/bpf/rbloupe.o name rbloupe_bpf >> $@
	$(Q)echo "#define BPF_COMPILER \"clang $$($(CLANG) -dumpversion)\"" >> $@

$(LOADERS:%=$(BUILD)/%): $(SKELETON)

vpath %.proto $(dir $(PROTOS))

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: %.proto | $(BUILD)/packages.ok
	$(call say,PROTO,$<)
	$(Q)mkdir -p $(@D)
	$(Q)protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(MESSAGES:%=%.o): %.o: %.c $(BUILD)/CC.version
	$(call say,CC,$<)
	$(Q)$(CC) $(C_OPTIONS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(addprefix $(BUILD)/,user/report/export/pprof.o user/serve/push/wire/otlp.o \
	user/serve/push/wire/pyroscope.o tests/unit/labels_test.o tests/unit/profile_test.o \
	tests/fuzz/report_fuzz.o): $(MESSAGES:%=%.h)

$(BUILD)/user/serve/server.o: user/serve/index.html
$(BUILD)/user/cli/completion.o: user/cli/completion.bash

$(BUILD)/user/recompile/local_ruby.o: user/recompile/describe_ruby.rb
$(BUILD)/user/recompile/script.o: user/recompile/driver/start.rb $(BUILD)/generated/driver.rb

# The rest of the driver, less each file's magic comment. What others use as they load comes first.
$(BUILD)/generated/driver.rb: $(addprefix user/recompile/driver/,vm.rb jit.rb) \
	user/recompile/arch/$(ARCH)/machine.rb \
	$(filter-out %/start.rb,$(sort $(wildcard user/recompile/driver/*.rb)))
	$(call say,JOIN,$@)
	$(Q)mkdir -p $(@D)
	$(Q)awk 'FNR > 1' $^ > $@

# The script and the style sheet of the page in a folder of user/.
bundled = $(addprefix $(BUILD)/generated/web/$(1)/,main.js style.css)

$(BUILD)/user/report/html/html.o: $(call bundled,report/html) user/report/html/body.html
$(BUILD)/user/report/flamegraph/flamegraph.o: $(call bundled,report/flamegraph)
$(BUILD)/user/history/dashboard.o: $(call bundled,history/dashboard) \
	user/history/dashboard/body.html

# A page's Content-Security-Policy names each by its hash, in Base64.
$(BUILD)/generated/web/%: user/% $(shell find user -name '*.js' -o -name '*.css') | $(BUILD)/packages.ok
	$(call say,BUNDLE,$<)
	$(Q)esbuild $< --bundle --format=iife --log-level=warning --outfile=$@
	$(Q)sha256sum < $@ | head -c 64 | tr a-f A-F | basenc -d --base16 | base64 -w 0 > $@.sha256

unit-tests: $(UNIT_TESTS)

$(BUILD)/tests/unit/%_test: $(BUILD)/tests/unit/%_test.o $(ARCHIVE)
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS) -lcmocka

$(BUILD)/tests/fuzz/%_fuzz: $(BUILD)/tests/fuzz/%_fuzz.o $(ARCHIVE)
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(LDLIBS)

# The readers of arm64's code are fuzzed on any machine.
ARM64_READERS := $(wildcard user/ruby/arch/arm64/*.c user/ruby/code/*.c user/ruby/emulator/*.c)

$(BUILD)/as-arm64/%.o: %.c $(BUILD)/CC.version | $(BUILD)/packages.ok
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) -Iinclude/arch/arm64 $(C_OPTIONS) $(WARNINGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/tests/fuzz/arm64_fuzz: $(patsubst %.c,$(BUILD)/as-arm64/%.o,tests/fuzz/instructions_fuzz.c \
	$(ARM64_READERS)) $(ARCHIVE)
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(LDLIBS)

$(BUILD)/tests/arm64/cpu_check: $(BUILD)/tests/arm64/cpu_check.o $(ARCHIVE)
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/tests/arm64/nested.so: tests/workloads/native/nested.c
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) -shared -fPIC -O2 -fomit-frame-pointer -fno-inline -fno-optimize-sibling-calls \
		-fno-ipa-sra -fno-ipa-icf -mbranch-protection=standard -o $@ $<

$(BUILD)/tests/fuzz/seeds/%_seeds: $(addprefix $(BUILD)/tests/fuzz/seeds/,%_seeds.o main.o) $(ARCHIVE)
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

layouts: $(BUILD)/layouts ## build the generator of the table of Ruby layouts

$(BUILD)/layouts: $(BUILD)/tools/layouts/layouts.o $(ARCHIVE)
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/push-recordings: $(BUILD)/tools/bench/support/push_recordings.o $(ARCHIVE)
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

include tools/checks.mk tools/package.mk

clean: ## remove build/
	$(Q)rm -rf $(BUILD)

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | sort | expand -t 14

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
