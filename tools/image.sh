#!/usr/bin/env bash
# Fills a folder with all that the container image holds: the program, the libraries that it links
# and the one that it loads to push, certificates, what `top` needs to draw, and their notices.
#
#   image.sh PROGRAM TRIPLET FOLDER

# shellcheck source=tools/lib.sh
. "$(dirname "$0")/lib.sh"

[ $# -eq 3 ] || die "usage: image.sh PROGRAM TRIPLET FOLDER"
program=$1 triplet=$2 image=$3
copied=()

needs_of() {
	readelf --dynamic "$1" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'
}

add_library() {
	local copy=$image/lib/$triplet/$1 folder need

	[ ! -e "$copy" ] || return 0
	for folder in "${SYSROOT:-}"{,/usr}"/lib/$triplet"; do
		[ -e "$folder/$1" ] || continue
		install -D "$folder/$1" "$copy"
		copied+=("$folder/$1")
		for need in $(needs_of "$copy"); do
			add_library "$need"
		done
		return
	done
	die "$1 is not installed"
}

umask 022
rm -rf "$image"
install -D --strip --strip-program="${STRIP:-strip}" "$program" "$image/rbloupe"
loader=$(readelf --program-headers "$program" | sed -n 's/.*interpreter: \(.*\)\]/\1/p')
for library in "${loader##*/}" $(needs_of "$program") libcurl.so.4; do
	add_library "$library"
done
mkdir -p "$image${loader%/*}"
ln -s "/lib/$triplet/${loader##*/}" "$image$loader"
for data in /etc/ssl/certs/ca-certificates.crt /lib/terminfo /usr/lib/locale/C.utf8; do
	mkdir -p "$image${data%/*}"
	cp -rL "$data" "$image$data"
done
"$checkout/tools/notices.sh" "${copied[@]}" /usr/share/ca-certificates/mozilla >"$image/NOTICES"
