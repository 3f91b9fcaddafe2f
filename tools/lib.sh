# shellcheck shell=bash
# What the scripts in tools/ share. Source it.

set -euo pipefail

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${RBLOUPE_CACHE:-/var/cache/rbloupe}
# shellcheck disable=SC2034 # for the scripts that source this one
build=${BUILD:-build}
export RBLOUPE_CACHE=$cache
export PATH=$PATH:/usr/sbin:/sbin

say() {
	printf '%s\n' "$*" >&2
}

# die CAUSE [CURE]
die() {
	say "${0##*/}: $1"
	[ $# -lt 2 ] || say "  $2"
	exit 1
}

need_root() {
	[ "$EUID" -eq 0 ] || die "$1 needs root" "Run it with sudo."
}

have() {
	command -v "$1" >/dev/null
}

# Prints the first conda client on PATH, and fails if there is none.
conda_client() {
	command -v micromamba || command -v mamba || command -v conda
}

# Prints the address of the Debian archive that this machine's apt uses.
debian_mirror() {
	# shellcheck disable=SC2016 # apt expands it
	local query=(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian')

	[ -n "$("${query[@]}")" ] || apt-get update -qq >&2
	"${query[@]}" | sed -n 1p | grep . ||
		die "apt has no Debian archive among its sources" "This set-up is for Debian 12."
}

# Under sudo, hands what was made in the checkout to the invoking user, so that their next plain
# `make` can write to it.
give_back() {
	local folder

	[ "$EUID" -eq 0 ] && [ -n "${SUDO_UID:-}" ] || return 0
	for folder in "$build" "$checkout/node_modules"; do
		[ ! -d "$folder" ] || chown -R -h "$SUDO_UID:${SUDO_GID:-}" "$folder"
	done
}
