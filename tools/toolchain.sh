#!/usr/bin/env bash
# Whether clang, libbpf and bpftool can build the BPF side.
#
#   toolchain.sh check     names each that cannot, with its cure, and then fails
#   toolchain.sh bpftool   prints the bpftool to use

# shellcheck source=tools/lib.sh
. "$(dirname "$0")/lib.sh"

# The first with BPF's compare-and-swap, and with the sizes of the kernel's types.
LEAST_CLANG=12
# The first that reads the 64-bit enums in the BTF of Linux 6.1, and that can name a type of map.
LEAST_LIBBPF=1.0

# bpftool's version numbers have had two schemes, so it is asked for what came in Linux 5.13.
links_objects() {
	[[ $("$1" gen help 2>&1) == *"gen object"* ]]
}

# Ubuntu's bpftool is a script that looks for the running kernel's. Any kernel's will do.
bpftool() {
	local tool tools

	mapfile -t tools < <(
		type -aP bpftool
		printf '%s\n' /usr/lib/linux-tools{/,-}*/bpftool | sort --reverse --version-sort
	)
	for tool in "${tools[@]}"; do
		if links_objects "$tool"; then
			echo "$tool"
			return
		fi
	done
	type -P bpftool || echo bpftool
}

# complain CAUSE CURE
complain() {
	(die "$@") || unfit=1
}

check_clang() {
	local clang=${CLANG:-clang} major
	local cure="On Debian or Ubuntu: sudo apt-get install clang-14, and then make CLANG=clang-14"

	major=$(echo __clang_major__ | "$clang" -E -P -x c - 2>/dev/null | tr -dc 0-9) || true
	if [ -z "$major" ]; then
		complain "$clang is not a clang that runs" "$cure"
	elif [ "$major" -lt "$LEAST_CLANG" ]; then
		complain "$clang is version $major, and rbloupe needs $LEAST_CLANG or later" "$cure"
	elif ! "$clang" -target bpf -c -x c -o - /dev/null >/dev/null 2>&1; then
		complain "$clang was built without the BPF target" "$cure"
	fi
}

check_libbpf() {
	pkg-config --atleast-version "$LEAST_LIBBPF" libbpf ||
		complain "libbpf is version $(pkg-config --modversion libbpf), and rbloupe needs $LEAST_LIBBPF or later" \
			"Build on Debian 12, Ubuntu 24.04 or later, or put a newer libbpf on PKG_CONFIG_PATH."
}

check_bpftool() {
	local tool=${BPFTOOL:-$(bpftool)} said

	! links_objects "$tool" || return 0
	said=$("$tool" version 2>&1) || true
	if [[ $said == *"bpftool not found for kernel"* ]]; then
		complain "$tool is Ubuntu's wrapper script, and has no bpftool behind it" \
			"Run: sudo apt-get install linux-tools-generic. It need not match the kernel."
	else
		complain "$tool has no \`gen object\`, which came in version 5.13. It says: ${said%%$'\n'*}" \
			"Install a newer bpftool, or name one: make BPFTOOL=PATH"
	fi
}

check() {
	local unfit=0

	check_clang
	check_libbpf
	check_bpftool
	return "$unfit"
}

case ${1:-} in
check | bpftool) "$1" ;;
*) die "usage: toolchain.sh check|bpftool" ;;
esac
