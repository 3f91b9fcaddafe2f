#!/usr/bin/env bash
# Runs the README's commands as a new user would: on a minimal Debian 12 that has only make, sudo
# and a copy of the checkout. Each target gets a root of its own, which is removed afterwards.
#
#   check-fresh.sh [TARGET...]     demo and test unless named; quote a target with its variables

# shellcheck source=tools/lib.sh
. "$(dirname "$0")/lib.sh"

HOME_CHECKOUT=/home/user/rbloupe

make_root() {
	debootstrap --variant=minbase --include=make,sudo bookworm "$1" "$(debian_mirror)" \
		>"$1.log" 2>&1 || die "debootstrap failed: $(tail -n 3 "$1.log")"
	# It reaches the registries as this machine does, which may be through a mirror.
	cp /etc/hosts "$1/etc/hosts"
	[ ! -d /usr/local/share/ca-certificates ] || cp -rL /usr/local/share/ca-certificates "$1/usr/local/share"
	chroot "$1" useradd --create-home --shell /bin/bash user
	echo 'user ALL=(ALL) NOPASSWD: ALL' >"$1/etc/sudoers.d/user"
	# Packages must not start their services on this machine.
	printf '#!/bin/sh\nexit 101\n' >"$1/usr/sbin/policy-rc.d"
	chmod +x "$1/usr/sbin/policy-rc.d"

	mkdir "$1$HOME_CHECKOUT"
	git -c safe.directory="$checkout" -C "$checkout" ls-files -z --cached --others --exclude-standard |
		tar -c -C "$checkout" --null --ignore-failed-read -T - | tar -x -C "$1$HOME_CHECKOUT"
	chroot "$1" chown -R user: "$HOME_CHECKOUT"
}

# Container runtimes do not work under chroot, so the root is pivoted to.
enter() {
	local root=$1 folder

	mount --bind "$root" "$root"
	for folder in dev proc sys; do
		mount --rbind "/$folder" "$root/$folder"
	done
	mount -t tmpfs -o mode=755 tmpfs "$root/run"
	mount -t tmpfs tmpfs "$root/dev/shm"
	cd "$root" || exit
	pivot_root . mnt
	cd / || exit
	umount --lazy /mnt
	exec env -i /usr/sbin/runuser --login user --command "set -e; cd $HOME_CHECKOUT
		sudo make $2
		! find . ! -user user | grep . || { echo 'These belong to root.'; exit 1; }"
}

need_root "making a root"
[ "${1:-}" != --enter ] || enter "$2" "$3"
[ $# -gt 0 ] || set -- demo test
have debootstrap || die "debootstrap is missing" "On Debian: sudo apt-get install debootstrap"

umask 022
mkdir -p "$cache"
scratch=$(mktemp -d "$cache/fresh.XXXXXX")
trap 'rm -rf --one-file-system "$scratch"' EXIT
say "Making a fresh Debian 12 root"
make_root "$scratch/clean"
for target; do
	say "== sudo make $target"
	SECONDS=0
	rm -rf --one-file-system "$scratch/root"
	cp -a "$scratch/clean" "$scratch/root"
	unshare --mount "$0" --enter "$scratch/root" "$target" </dev/null ||
		die "sudo make $target failed on a fresh Debian 12"
	say "== sudo make $target passed in $SECONDS s"
done
