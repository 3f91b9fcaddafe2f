#!/usr/bin/env bash
# Boots another kernel under QEMU, with no network, and runs a command there as root.
#
#   in-kernel.sh 6.1|6.12 COMMAND [ARGUMENT...]
#
# The guest has BusyBox, one Ruby with YJIT and minitest, and copies of rbloupe and tests/ at their
# paths here. The command starts in the checkout, and its output and status become this script's.

# shellcheck source=tools/lib.sh
. "$(dirname "$0")/lib.sh"

[ $# -ge 2 ] || die "usage: in-kernel.sh 6.1|6.12 COMMAND [ARGUMENT...]"
rig=linux-$1
shift
[ -e "$cache/stamps/$rig" ] || die "$rig is not set up" "Run: sudo tools/rigs.sh $rig"
ruby=3.4.8
[ -e "$cache/stamps/$ruby" ] || ruby=static
prefix=$cache/rubies/$ruby
rbloupe=$(cd "$checkout" && realpath -e "$build/rbloupe")
minitest=$(/usr/bin/ruby -e 'print File.dirname(Gem.find_files("minitest.rb").first)')
# Ruby 3.4 has this dependency of minitest as a gem, and RubyGems is slow to load in the guest.
libraries=$minitest:$(compgen -G "$prefix/lib/ruby/gems/*/gems/mutex_m-*/lib" || true)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
root=$scratch/root

fill_root() {
	mkdir -p "$root"/{bin,dev,proc,sys,tmp}
	cp "$cache/$rig/busybox" "$root/bin"
	(cd / && cp -a --parents "$rbloupe" "$checkout/tests" "$minitest" "$prefix"/{bin,lib} \
		"$cache/stamps/$ruby" "$root")
	ldd "$rbloupe" "$prefix/bin/ruby" | grep -o '/[^ ]* (' | tr -d '(' | grep -vF "$prefix/" |
		sort -u | xargs cp -L --parents -t "$root"
}

# The status leaves by the second serial port, so that no output can be taken for it.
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
		echo \$? >/dev/ttyS1
		stty onlcr # waits until the console has sent everything
		reboot -f
	INIT
	chmod +x "$root/init"
}

fill_root
write_init "$@"
mke2fs -q -t ext4 -d "$root" "$scratch/disk" 1G >/dev/null
# NVMe and ext4 are built into these kernels, so they need no initramfs.
nice qemu-system-x86_64 -accel tcg -cpu max -smp 2 -m 1G -nodefaults -nic none -display none \
	-serial stdio -serial "file:$scratch/status" -no-reboot -kernel "$cache/$rig/vmlinuz" \
	-append 'console=ttyS0 loglevel=1 panic=-1 no_timer_check root=/dev/nvme0n1 rootwait rw init=/init' \
	-drive "file=$scratch/disk,format=raw,if=none,id=disk,cache=unsafe" \
	-device nvme,drive=disk,serial=1 </dev/null &
# A time-out ends only this script.
trap 'kill $! 2>/dev/null || true; rm -rf "$scratch"' EXIT
wait $!
trap 'rm -rf "$scratch"' EXIT
status=$(tr -dc 0-9 <"$scratch/status")
[ -n "$status" ] || die "$rig stopped before the command had ended"
exit "$status"
