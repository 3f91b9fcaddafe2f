#!/usr/bin/env bash
# Prints the licence notices that must go with a build of rbloupe that holds these libraries.
#
#   notices.sh LIBRARY...

# shellcheck source=tools/lib.sh
. "$(dirname "$0")/lib.sh"

# section TITLE FILE
section() {
	printf '\n======== %s\n\n' "$1"
	cat "$2"
}

mapfile -t libraries < <(realpath "$@")
echo "This rbloupe holds code of these works. Each library's source is in the package named."
section rbloupe "$checkout/LICENSE"

# owner LIBRARY: prints its package's source, that source's version, and its copyright file.
owner() {
	local root='' package

	[[ -z ${SYSROOT:-} || $1 != "$SYSROOT"/* ]] || root=$SYSROOT
	export DPKG_ADMINDIR=$root/var/lib/dpkg
	# dpkg knows some of /usr/lib as /lib.
	package=$(dpkg-query --search "$1" 2>/dev/null || dpkg-query --search "${1#/usr}") || return
	# shellcheck disable=SC2016 # dpkg-query expands it
	dpkg-query --show --showformat '${source:Package} ${source:Version} '"$root"'/usr/share/doc/${Package}/copyright\n' \
		"${package%%: *}"
}

if ! owners=$(for library in "${libraries[@]}"; do owner "$library" || exit; done); then
	say "Not all linked libraries are Debian packages: add their notices before you pass it on."
	printf '\nThe notices of these are MISSING:\n'
	printf '%s\n' "${libraries[@]}"
	exit
fi
sort -u -k1,2 <<<"$owners" | while read -r source version copyright; do
	section "$source $version" "$copyright"
done
for licence in Apache-2.0 GPL-2 GPL-3 LGPL-2.1 LGPL-3 MPL-2.0; do
	section "$licence" "/usr/share/common-licenses/$licence"
done
