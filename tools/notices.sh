#!/usr/bin/env bash
# Prints the licence notices that must go with the static binary, from its link map.
#
#   notices.sh MAP

# shellcheck source=tools/lib.sh
. "$(dirname "$0")/lib.sh"

# section TITLE FILE
section() {
	printf '\n======== %s\n\n' "$1"
	cat "$2"
}

mapfile -t archives < <(grep -oE '^/[^ (]+\.a\(' "$1" | tr -d '(' | sort -u | xargs realpath)
echo "The static rbloupe holds code of these works. Each library's source is in the package named."
section rbloupe "$checkout/LICENSE"
if ! owners=$(dpkg-query --search "${archives[@]}" 2>/dev/null); then
	say "Not all linked libraries are Debian packages: add their notices before you pass it on."
	printf '\nThe notices of these are MISSING:\n'
	printf '%s\n' "${archives[@]}"
	exit
fi
mapfile -t packages < <(cut -d' ' -f1 <<<"$owners" | sed 's/:$//')
# shellcheck disable=SC2016 # dpkg-query expands it
dpkg-query --show --showformat '${Package} ${source:Package} ${source:Version}\n' "${packages[@]}" |
	sort -u -k2 | while read -r package source; do
	section "$source" "/usr/share/doc/$package/copyright"
done
for licence in LGPL-2.1 LGPL-3 GPL-3; do
	section "$licence" "/usr/share/common-licenses/$licence"
done
