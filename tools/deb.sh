#!/usr/bin/env bash
# Packs the built program as FOLDER/rbloupe_VERSION_ARCH.deb. It needs no root.
#
#   deb.sh PROGRAM VERSION ARCHITECTURE MAINTAINER FOLDER

# shellcheck source=tools/lib.sh
. "$(dirname "$0")/lib.sh"

[ $# -eq 5 ] || die "usage: deb.sh PROGRAM VERSION ARCHITECTURE MAINTAINER FOLDER"
program=$(realpath -e "$1") version=$2 architecture=$3 maintainer=$4 folder=$(realpath -e "$5")
[[ $maintainer == ?*" <"?*@?*">" ]] ||
	die "the maintainer has no address: $maintainer" "Write MAINTAINER='Name <address>'."
# Two builds of one commit give the same bytes.
: "${SOURCE_DATE_EPOCH:=$(git -C "$checkout" log -1 --format=%ct 2>/dev/null || date +%s)}"
export SOURCE_DATE_EPOCH
umask 022
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# dpkg-shlibdeps works only in this layout.
root=$scratch/debian/rbloupe
documents=$root/usr/share/doc/rbloupe

fill() {
	"$checkout/tools/install.sh" "$program" /usr "$root"
	"${STRIP:-strip}" --remove-section=.comment "$root/usr/bin/rbloupe"
	install -D -m 644 -t "$root/usr/lib/systemd/system/rbloupe.service.d" \
		"$checkout/tools/deploy/sys-admin.conf"
	# Until Debian 13, whose packages may have nothing in /lib, that is where units go.
	[ "$(pkg-config --variable=systemdsystemunitdir systemd)" = /usr/lib/systemd/system ] ||
		{ mkdir "$root/lib" && mv "$root/usr/lib/systemd" "$root/lib"; }
	install -D -m 644 -t "$documents" "$checkout"/{README,SECURITY}.md
	(cd "$checkout" && find docs -type f -exec install -D -m 644 {} "$documents/{}" \;)
	cp "$checkout/LICENSE" "$documents/copyright"
	chmod 644 "$documents/copyright"
	cat >"$documents/changelog" <<-TEXT
		rbloupe ($version) unstable; urgency=medium

		  * Build of version $version. The git history lists the changes.

		 -- $maintainer  $(date -uR -d "@$SOURCE_DATE_EPOCH")
	TEXT
	gzip -9n "$documents/changelog" "$root"/usr/share/man/man1/*
}

describe() {
	local depends triplet options=()

	triplet=$(dpkg-architecture -a"$architecture" -qDEB_HOST_MULTIARCH 2>/dev/null)
	[ -z "${SYSROOT:-}" ] ||
		options=(--admindir="$SYSROOT/var/lib/dpkg" -l"$SYSROOT"/{lib,usr/lib}/"$triplet" -l"$SYSROOT/lib")

	install -D -t "$root/DEBIAN" "$checkout"/tools/deb/*
	echo 'Source: rbloupe' >"$scratch/debian/control"
	depends=$(cd "$scratch" && DEB_HOST_ARCH=$architecture DPKG_ADMINDIR=${SYSROOT:-}/var/lib/dpkg \
		dpkg-shlibdeps "${options[@]}" -O "$root/usr/bin/rbloupe")
	cat >"$root/DEBIAN/control" <<-TEXT
		Package: rbloupe
		Version: $version
		Architecture: $architecture
		Maintainer: $maintainer
		Installed-Size: $(du -sk --apparent-size --exclude=DEBIAN "$root" | cut -f1)
		Depends: ${depends#shlibs:Depends=}
		Recommends: libcurl4, ca-certificates
		Section: devel
		Priority: optional
		Description: eBPF tracer of Ruby processes and their JIT
		 rbloupe shows where every Ruby process on a host spends its time, and where
		 and why its JIT exits to the interpreter. It needs no gem, flag or restart,
		 never pauses a process, and sees into containers.
		 .
		 It needs Linux 5.15 or later with BTF. The systemd unit for "rbloupe serve"
		 is installed, but neither enabled nor started.
	TEXT
	(cd "$root" && find . -path ./DEBIAN -prune -o -type f -printf '%P\0' | sort -z |
		xargs -0 md5sum >DEBIAN/md5sums)
}

fill
describe
dpkg-deb --root-owner-group -z1 --build "$root" "$folder/rbloupe_${version}_$architecture.deb" >/dev/null
