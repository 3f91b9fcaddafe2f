#!/usr/bin/env bash
# Boots Debian 12 with systemd under QEMU, with no network, installs the .deb there, and runs a
# command as root. CI leaves it out. $DEBIAN_ROOT names a folder that keeps the root for next time.
#
#   in-systemd.sh 6.1|6.12 COMMAND [ARGUMENT...]
#
# The guest has runc, Debian's Ruby, one with YJIT, and copies of tests/ and tools/ at their paths
# here. The command starts in the checkout, and its output and status become this script's.

# shellcheck source=tools/lib.sh
. "$(dirname "$0")/lib.sh"

[ $# -ge 2 ] || die "usage: in-systemd.sh 6.1|6.12 COMMAND [ARGUMENT...]"
need_root "making a root"
rig=linux-$1
shift
ruby=3.4.8
[ -e "$cache/stamps/$ruby" ] || ruby=static
for name in "$rig" "$ruby" trixie; do
	[ -e "$cache/stamps/$name" ] || die "$name is not set up" "Run: sudo make setup setup-kernels"
done
deb=$(cd "$checkout" && realpath -e "$build"/rbloupe_*.deb) || die "no package" "Run: make deb"
scratch=$(mktemp -d)
trap 'rm -rf --one-file-system "$scratch"' EXIT
base=${DEBIAN_ROOT:-$scratch/base} root=$scratch/root

make_base() {
	local depends

	depends=$(dpkg-deb --field "$deb" Depends | sed 's/([^)]*)//g; s/ //g')
	debootstrap --variant=minbase --include="systemd,runc,ruby,ruby-minitest,$depends" bookworm \
		"$base" "$(debian_mirror)" >"$scratch/log" 2>&1 ||
		die "debootstrap failed: $(tail -n 3 "$scratch/log")"
}

# Containers need overlayfs, which is a module.
add_overlay_module() {
	local release

	release=$(grep -aom1 '[0-9]\.[^ ]*-cloud-amd64' "$cache/$rig/vmlinuz" | sed -n 1p)
	(cd "$scratch" && apt-get -qq -o APT::Sandbox::User=root download "linux-image-$release")
	dpkg-deb --fsys-tarfile "$scratch"/linux-image-*.deb | tar -xO --wildcards '*/overlay.ko*' |
		xz -dcf >"$root/overlay.ko"
}

fill_root() {
	cp -a "$base" "$root"
	cp "$cache/$rig/busybox" "$root"
	cp "$deb" "$root/rbloupe.deb"
	(cd / && cp -a --parents "$checkout"/{tests,tools} "$cache/rubies/$ruby"/{bin,lib} \
		"$cache"/{trixie,stamps/trixie,"stamps/$ruby"} "$root")
	# The checkout may be in /tmp, which this file has emptied at boot.
	ln -s /dev/null "$root/etc/tmpfiles.d/tmp.conf"
	cat >"$root/command" <<-SCRIPT
		export LANG=C.UTF-8 RBLOUPE=/usr/bin/rbloupe RBLOUPE_CACHE=${cache@Q}
		exec >/dev/ttyS0 2>&1
		stty -F /dev/ttyS0 -onlcr
		cd ${checkout@Q}
		/busybox insmod /overlay.ko && dpkg -i /rbloupe.deb >/dev/null && ${*@Q}
		echo \$? >/dev/ttyS1
		stty -F /dev/ttyS0 onlcr # waits until the console has sent everything
	SCRIPT
	printf '%s\n' '[Unit]' {Success,Failure}Action=reboot-immediate \
		'[Service]' 'ExecStart=/bin/bash /command' >"$root/etc/systemd/system/command.service"
}

[ -x "$base/lib/systemd/systemd" ] || make_base
fill_root "$@"
add_overlay_module
mke2fs -q -t ext4 -d "$root" "$scratch/disk" 3G >/dev/null
rm -rf --one-file-system "$root"
qemu-system-x86_64 -accel tcg -cpu max -smp 2 -m 1G -nodefaults -nic none -display none \
	-serial stdio -serial "file:$scratch/status" -no-reboot -kernel "$cache/$rig/vmlinuz" \
	-append 'console=ttyS0 loglevel=1 panic=-1 root=/dev/nvme0n1 rootwait rw
		init=/lib/systemd/systemd systemd.unit=command.service systemd.show_status=no' \
	-drive "file=$scratch/disk,format=raw,if=none,id=disk,cache=unsafe" \
	-device nvme,drive=disk,serial=1 </dev/null &
trap 'kill $! 2>/dev/null || true; rm -rf --one-file-system "$scratch"' EXIT
wait $!
trap 'rm -rf --one-file-system "$scratch"' EXIT
status=$(tr -dc 0-9 <"$scratch/status")
[ -n "$status" ] || die "$rig stopped before the command had ended"
exit "$status"
