#!/usr/bin/env bash
# Checks for, or installs, the groups of packages in packages.txt.
#
#   packages.sh check GROUP...     names what is missing, and fails if anything is
#   packages.sh install GROUP...   installs what is missing

# shellcheck source=tools/lib.sh
. "$(dirname "$0")/lib.sh"

present() {
	case $1:$2 in
	command:cc) have "${CC:-cc}" ;;
	command:clang) have "${CLANG:-clang}" ;;
	command:bpftool) have "${BPFTOOL:-bpftool}" ;;
	command:*) have "$2" ;;
	library:*) pkg-config --exists "$2" ;;
	header:*) echo "#include <$2>" | ${CC:-cc} -E -x c - ;;
	file:*) compgen -G "$2" ;;
	esac >/dev/null 2>&1
}

missing() {
	local group package kind what

	while read -r group package kind what; do
		if [[ -n $group && " $* " == *" $group "* ]] && ! present "$kind" "$what"; then
			echo "$package"
		fi
	done <"$checkout/tools/packages.txt" | sort -u
}

check() {
	local packages

	packages=$(missing "$@" | xargs)
	[ -z "$packages" ] || die "missing: $packages" \
		"On Debian: sudo apt-get install --no-install-recommends $packages"
}

install() {
	local packages log

	mapfile -t packages < <(missing "$@")
	if [ ${#packages[@]} -gt 0 ] && [ "$EUID" -eq 0 ] && have apt-get; then
		say "Installing ${packages[*]}"
		log=$cache/logs/packages.log
		mkdir -p "${log%/*}"
		# One unreachable source of another vendor must not stop this; install says what it lacks.
		apt-get update >"$log" 2>&1 || true
		DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
			-o DPkg::Lock::Timeout=300 "${packages[@]}" >>"$log" 2>&1 </dev/null || {
			tail -n 20 "$log" >&2
			die "apt-get could not install them" "Its output is in $log."
		}
	fi
	check "$@"
}

case ${1:-} in
check | install) "$@" ;;
*) die "usage: packages.sh check|install GROUP..." ;;
esac
