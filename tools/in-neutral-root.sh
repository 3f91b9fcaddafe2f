#!/usr/bin/env bash
# Becomes COMMAND where no name gives this machine away: the checkout is /app, the rigs are
# /opt/rigs, /opt is otherwise empty, and the host is "example". It all ends with the command.
#
#   in-neutral-root.sh COMMAND [ARGUMENT...]

# shellcheck source=tools/lib.sh
. "$(dirname "$0")/lib.sh"

[ $# -ge 1 ] || die "usage: in-neutral-root.sh COMMAND [ARGUMENT...]"
need_root "changing the root"
[ "$1" = --unshared ] || exec unshare --mount --uts "$0" --unshared "$@"
shift

root=$checkout/build/neutral-root
mkdir -p "$root"
mount -t tmpfs -o mode=755 none "$root"
mkdir -p "$root"/{app,opt/rigs}
mkdir -m 1777 "$root/tmp"
for folder in /{bin,dev,etc,lib,lib64,proc,sbin,sys,usr,var}; do
	mkdir "$root$folder"
	mount --rbind "$folder" "$root$folder"
done
mount --bind "$checkout" "$root/app"
mount --bind "$cache" "$root/opt/rigs"
echo example >/proc/sys/kernel/hostname
exec chroot "$root" env --ignore-environment --chdir=/app LANG=C.UTF-8 RBLOUPE_CACHE=/opt/rigs \
	PATH=/usr/bin:/usr/sbin "$@"
