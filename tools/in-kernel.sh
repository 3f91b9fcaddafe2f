#!/usr/bin/env bash
# Boots another kernel under QEMU, with no network, and runs a command there as root.
#
#   in-kernel.sh 6.1|6.12|arm64 COMMAND [ARGUMENT...]
#
# The guest has BusyBox, a Ruby with minitest, Rubies with YJIT, and copies of rbloupe and tests/ at
# their paths here. The command starts in the checkout, and its output and status become this
# script's.

# shellcheck source=tools/lib.sh
. "$(dirname "$0")/lib.sh"

[ $# -ge 2 ] || die "usage: in-kernel.sh 6.1|6.12|arm64 COMMAND [ARGUMENT...]"
rig=linux-$1
shift
[ -e "$cache/stamps/$rig" ] || die "$rig is not set up" "Run: sudo tools/rigs.sh $rig"
minitest=$(/usr/bin/ruby -e 'print File.dirname(Gem.find_files("minitest.rb").first)')
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
root=$scratch/root

copy_in() {
	(cd / && cp -a --parents "$@" "$root")
}

# Each of these two sets `rbloupe`, `prefix`, `libraries`, `console` and `machine`.
fill_x86_64() {
	local ruby=3.4.8

	[ -e "$cache/stamps/$ruby" ] || ruby=static
	prefix=$cache/rubies/$ruby
	rbloupe=$(cd "$checkout" && realpath -e "$build/rbloupe")
	# Ruby 3.4 has this dependency of minitest as a gem, and RubyGems is slow to load in the guest.
	libraries=$minitest:$(compgen -G "$prefix/lib/ruby/gems/*/gems/mutex_m-*/lib" || true)
	console=ttyS0 machine=(qemu-system-x86_64 -cpu max)
	cp "$cache/$rig/busybox" "$root/bin"
	copy_in "$prefix"/{bin,lib} "$cache/stamps/$ruby"
	ldd "$rbloupe" "$prefix/bin/ruby" | grep -o '/[^ ]* (' | tr -d '(' | grep -vF "$prefix/" |
		sort -u | xargs cp -L --parents -t "$root"
}

# QEMU's own way to sign pointers is many times as fast as the standard's.
fill_arm64() {
	prefix=/usr libraries=$minitest
	rbloupe=$(cd "$checkout" && realpath -e "$build/arm64/rbloupe")
	console=ttyAMA0 machine=(qemu-system-aarch64 -M virt -cpu "max,pauth-impdef=on,sve=off")
	cp -a "$cache/arm64-root"/{bin,lib,usr} "$root"
	copy_in "$cache"/{rubies,stamps}/arm64-* "$rbloupe-static" "${rbloupe%/*}/tests/arm64"
}

# The status leaves in a file, so that no output can be taken for it.
write_init() {
	cat >"$root/init" <<-INIT
		#!/bin/busybox sh
		/bin/busybox mount -t proc proc /proc
		/bin/busybox --install -s /bin
		mount -t sysfs sysfs /sys
		mount -t devtmpfs devtmpfs /dev
		ifconfig lo up
		stty -onlcr
		export PATH=${prefix@Q}/bin:/bin LANG=C.UTF-8 RUBYLIB=${libraries@Q}
		export MT_NO_PLUGINS=1 RBLOUPE=${rbloupe@Q} RBLOUPE_CACHE=${cache@Q}
		cd ${checkout@Q}
		${*@Q} </dev/null
		echo \$? >/status
		sync
		stty onlcr # waits until the console has sent everything
		reboot -f
	INIT
	chmod +x "$root/init"
}

mkdir -p "$root"/{bin,dev,proc,sys,tmp}
if [ "$rig" = linux-arm64 ]; then fill_arm64; else fill_x86_64; fi
copy_in "$rbloupe" "$checkout/tests" "$minitest"
write_init "$@"
# Without a journal, what the guest has synced can be read with no recovery.
mke2fs -q -t ext4 -O ^has_journal -d "$root" "$scratch/disk" 1G >/dev/null
# NVMe and ext4 are built into these kernels, so they need no initramfs.
nice "${machine[@]}" -accel tcg -smp 2 -m 1G -nodefaults -nic none -display none \
	-serial stdio -no-reboot -kernel "$cache/$rig/vmlinuz" \
	-append "console=$console loglevel=1 panic=-1 no_timer_check root=/dev/nvme0n1 rootwait rw init=/init" \
	-drive "file=$scratch/disk,format=raw,if=none,id=disk,cache=unsafe" \
	-device nvme,serial=1,drive=disk </dev/null &
# A time-out ends only this script.
trap 'kill $! 2>/dev/null || true; rm -rf "$scratch"' EXIT
wait $!
trap 'rm -rf "$scratch"' EXIT
status=$(debugfs -R 'cat /status' "$scratch/disk" 2>/dev/null)
[ -n "$status" ] || die "$rig stopped before the command had ended"
exit "$status"
