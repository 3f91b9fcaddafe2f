# The targets that install what they need, and then build in a second make that can see it.

FUZZ_SECONDS ?= 60
# How many states clang's analyzer visits in a function. This is clang's own default.
ANALYZER_NODES ?= 225000
LINT_BUILD     ?= $(BUILD)/lint
SANITIZE := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined,fuzzer-no-link \
	-fno-sanitize-recover=all
AGAIN     = $(MAKE) --no-print-directory
JOBS      = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
SUBMAKE   = tools/build.sh $(AGAIN) $(JOBS)
SANITIZED = $(SUBMAKE) BUILD=$(BUILD)/sanitized CC=$(CLANG) CFLAGS='$(SANITIZE)'

# The files among $(1) whose paths hold a word of T, or all of them.
selected = $(if $(T),$(sort $(foreach file,$(1),$(foreach word,$(T),\
	$(if $(findstring $(word),$(file)),$(file))))),$(sort $(1)))

UNIT_PROGRAMS := $(patsubst %.c,$(BUILD)/sanitized/%,$(call selected,$(wildcard tests/unit/*_test.c)))
E2E_FILES     := $(call selected,$(wildcard tests/e2e/*/*_test.rb))
BROWSER_FILES := $(call selected,$(wildcard tests/browser/*_test.mjs))
KERNEL_FILES  := $(call selected,$(wildcard tests/kernels/*_test.rb))
ARM64_FILES   := $(call selected,$(wildcard tests/arm64/*_test.rb))
FUZZ_PROGRAMS := $(patsubst %.c,$(BUILD)/sanitized/%,\
	$(call selected,$(wildcard tests/fuzz/*_fuzz.c) tests/fuzz/arm64_fuzz.c))
# Rubies as others build them, but for `hardened`, which `make test` covers.
MORE_BUILDS   := $(foreach name,o3 lto clang musl-yjit,$(name) $(name)-stripped)
BUILDS_FILES  := $(call selected,$(shell grep -l Rubies::BUILT tests/e2e/*/*_test.rb))

.PHONY: bench soak setup demo shop test setup-kernels test-kernels unit sanitized fuzz lint format
.PHONY: setup-all test-all test-rest setup-browser test-browser test-builds replay-add replay-refresh
.PHONY: setup-cross setup-arm64 test-arm64
.PHONY: lint-build lint-format lint-tidy lint-shell lint-ruby lint-js lint-structure

setup: ## install the packages and set up the Rubies that `make test` needs (root)
	$(Q)tools/packages.sh install build ruby rigs test static deb
	$(Q)tools/rigs.sh

setup-all: setup
	$(Q)tools/rigs.sh conda
	+$(Q)$(AGAIN) setup-kernels setup-arm64

demo: ## trace RDoc and show the reports (root)
	$(Q)tools/packages.sh install build
	+$(Q)$(SUBMAKE) all
	$(Q)tools/demo.sh

shop: ## run a Rails application under load, to try rbloupe on, until Ctrl-C (root)
	$(Q)tools/packages.sh install build ruby rigs shop
	+$(Q)$(SUBMAKE) all
	$(Q)tools/shop.sh

test: $(if $(E2E_FILES),setup) $(if $(BROWSER_FILES),setup-browser) ## test every feature on Debian's Rubies; T=WORD picks files (root)
	+$(Q)$(if $(E2E_FILES)$(BROWSER_FILES),$(SUBMAKE) all layouts $(if $(E2E_FILES),static))
	+$(Q)tools/lanes.sh $(if $(E2E_FILES),'SUITE=basic tools/test.sh $(E2E_FILES)') --beside \
		$(if $(UNIT_PROGRAMS),'nice $(AGAIN) unit') \
		$(if $(BROWSER_FILES),'nice tools/test.sh $(BROWSER_FILES)')

test-all: setup-all ## those, the slow ones, and every Ruby, kernel and CPU; needs a conda client (root)
	+$(Q)tools/lanes.sh $(if $(UNIT_PROGRAMS)$(BROWSER_FILES)$(E2E_FILES),'$(AGAIN) test') \
		$(if $(E2E_FILES)$(KERNEL_FILES)$(ARM64_FILES),'$(AGAIN) test-rest')

test-rest: setup-all ## only what test-all adds to test (root)
	+$(Q)$(SUBMAKE) all layouts static
	$(Q)tools/lanes.sh $(if $(E2E_FILES),'SUITE=rest tools/test.sh $(E2E_FILES)') --beside \
		$(if $(KERNEL_FILES),'tools/test.sh $(KERNEL_FILES)') \
		$(if $(ARM64_FILES),'nice $(AGAIN) test-arm64')

test-builds: setup ## test Rubies built with -O3, LTO, clang and musl (root)
	$(Q)tools/rigs.sh $(MORE_BUILDS)
	+$(Q)$(SUBMAKE) all
	$(Q)MORE_BUILDS='$(MORE_BUILDS)' ONLY='_on_(hardened|o3|lto|clang|musl-yjit)' \
		tools/test.sh $(BUILDS_FILES)

bench: setup setup-browser ## run the benchmarks, or with T=WORD those so named (root)
	$(Q)tools/rigs.sh conda rbspy
	+$(Q)$(SUBMAKE) all
	$(Q)for bench in $(call selected,$(wildcard tools/bench/*.rb)); do ruby $$bench || exit; done
	$(Q)for bench in $(call selected,$(wildcard tools/bench/*.mjs)); do node $$bench || exit; done

soak: setup ## run the soaks, or with T=WORD those so named (root)
	+$(Q)$(SUBMAKE) all
	$(Q)for soak in $(call selected,$(wildcard tools/soak/*.rb)); do ruby $$soak || exit; done

replay-add: all ## add FILE=x.rbl to tests/replay, as NAME if that is given
	$(Q)tools/replay-cases.sh add '$(FILE)' '$(if $(filter command line,$(origin NAME)),$(NAME))'

replay-refresh: all ## write the expected reports in tests/replay again
	$(Q)tools/replay-cases.sh refresh

setup-browser:
	$(Q)tools/packages.sh install build browser
	+$(Q)$(SUBMAKE) --silent node_modules/.package-lock.json

test-browser: setup-browser ## run the tests in Chromium and Firefox, which need no root
	+$(Q)$(SUBMAKE) all
	$(Q)tools/test.sh $(BROWSER_FILES)

setup-kernels:
	$(Q)tools/packages.sh install build ruby rigs test kernels
	$(Q)tools/rigs.sh linux-6.1 linux-6.12 yjit

setup-cross: ## install what `make ARCH=arm64` needs (root)
	$(Q)tools/packages.sh install build cross
	$(Q)tools/rigs.sh sysroot-arm64

setup-arm64: setup-cross
	$(Q)tools/packages.sh install ruby rigs test arm64
	$(Q)tools/rigs.sh arm64

test-arm64: setup-arm64 ## cross-build, and run the checks in an arm64 guest under QEMU (root)
	+$(Q)$(SUBMAKE) all
	+$(Q)$(SUBMAKE) ARCH=arm64 BUILD=$(BUILD)/arm64 all static image deb \
		$(addprefix $(BUILD)/arm64/tests/arm64/,cpu_check nested.so)
	$(Q)tools/test.sh $(ARM64_FILES)

test-kernels: setup-kernels ## run the checks on Linux 6.1 and 6.12 under QEMU (root)
	+$(Q)$(SUBMAKE) all
	$(Q)tools/test.sh $(KERNEL_FILES)

unit: sanitized ## run the unit tests, which need no root
	$(Q)tools/test.sh $(UNIT_PROGRAMS)

sanitized:
	$(Q)tools/packages.sh install build unit
	+$(Q)$(if $(UNIT_PROGRAMS),$(SANITIZED) $(UNIT_PROGRAMS))

fuzz: ## run each fuzz target for FUZZ_SECONDS, or with T=WORD those so named
	$(Q)tools/packages.sh install build unit
	+$(Q)$(if $(FUZZ_PROGRAMS),$(SANITIZED) $(FUZZ_PROGRAMS))
	$(Q)tools/build.sh tools/fuzz.sh $(FUZZ_SECONDS) $(FUZZ_PROGRAMS)

SEEDED := elf dwarf instructions unwind
RUBIES  = $(or $(RBLOUPE_CACHE),/var/cache/rbloupe)/rubies

.PHONY: fuzz-seeds
fuzz-seeds: $(SEEDED:%=$(BUILD)/tests/fuzz/seeds/%_seeds) ## cut seeds for `make fuzz` out of the test Rubies
	$(Q)for name in $(SEEDED); do \
		corpus=$(BUILD)/sanitized/tests/fuzz/$${name}_fuzz.corpus; mkdir -p $$corpus; \
		$(BUILD)/tests/fuzz/seeds/$${name}_seeds $$corpus \
			$(filter-out $(RUBIES)/arm64-%,$(wildcard $(RUBIES)/*/bin/ruby $(RUBIES)/*/lib/libruby.so)) || exit; \
	done

C_FILES     = $(shell find bpf include tests tools user -name '*.[ch]' 2>/dev/null)
SHELL_FILES = .ci/run user/cli/completion.bash $(wildcard tools/deb/*) $(shell find tools -name '*.sh')
TIDY_FILES  = $(filter-out tests/arm64/%,$(filter %.c,$(C_FILES)))

lint: ## run every linter, and build with warnings as errors
	$(Q)tools/packages.sh install build unit ruby lint
	+$(Q)$(SUBMAKE) --keep-going --output-sync BUILD=$(LINT_BUILD) WERROR=1 \
		lint-build lint-format lint-tidy lint-structure lint-shell lint-ruby lint-js

format: ## format the C files
	$(Q)clang-format -i $(C_FILES)

lint-build: all layouts

lint-format:
	$(call say,FORMAT,'C')
	$(Q)clang-format --dry-run --Werror $(C_FILES)

lint-tidy: $(TIDY_FILES:%.c=$(BUILD)/%.tidy)

# Each architecture's files are checked on any machine.
$(foreach arch,$(notdir $(wildcard bpf/arch/*)),$(foreach side,bpf user/ruby,\
	$(eval $(BUILD)/$(side)/arch/$(arch)/%: INCLUDES = $(subst /$(ARCH),/$(arch),$(INCLUDES)))))

# The object stands for the source and every header that it includes. clang-tidy's count of the
# warnings that it hid is shown only with a finding.
$(BUILD)/%.tidy: $(BUILD)/%.o $(wildcard .clang-tidy */.clang-tidy */*/.clang-tidy)
	$(call say,TIDY,$*.c)
	$(Q)clang-tidy --quiet $*.c -- $(if $(filter bpf/%,$*),$(BPF_OPTIONS) -O2,$(C_OPTIONS)) \
		-Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES) >$@ 2>&1 || { cat $@; false; }

lint-structure: $(BUILD)/user/main.o $(SOURCES:%.c=$(BUILD)/%.o) $(BPF_OBJECTS) ## check for circles, crowded folders and broken layers
	$(call say,SHAPE,'bpf include user')
	$(Q)BUILD=$(BUILD) tools/structure/check.sh tools/structure/layers.txt $^

lint-shell:
	$(call say,SHELL,'scripts')
	$(Q)shellcheck --external-sources $(SHELL_FILES)

lint-ruby:
	$(call say,RUBY,'rubocop rbs')
	$(Q)/usr/bin/rubocop --format quiet --cache false
	$(Q)/usr/bin/ruby -e 'load Gem.bin_path("rbs", "rbs")' -- -I user/recompile/driver validate --silent

node_modules/.package-lock.json: package-lock.json
	$(call say,NPM,'package-lock.json')
	$(Q)npm ci --ignore-scripts --no-audit --no-fund --loglevel=error

lint-js: node_modules/.package-lock.json
	$(call say,JS,'eslint tsc')
	$(Q)node_modules/.bin/eslint --max-warnings 0 .
	$(Q)node_modules/.bin/tsc --project jsconfig.json
