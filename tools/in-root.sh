#!/usr/bin/env bash
# Becomes COMMAND inside the root ROOT, where the checkout, /tmp, /dev, /proc and /sys are the
# host's. The mounts are private, and end with the command.
#
#   in-root.sh ROOT COMMAND [ARGUMENT...]

# shellcheck source=tools/lib.sh
. "$(dirname "$0")/lib.sh"

[ $# -ge 2 ] || die "usage: in-root.sh ROOT COMMAND [ARGUMENT...]"
need_root "changing the root"
[ "$1" = --unshared ] || exec unshare --mount "$0" --unshared "$@"
root=$2
shift 2

# Bound onto itself, the root is a mount point, as it is on a real system.
mount --bind "$root" "$root"
for folder in /dev /proc /sys /tmp "$checkout"; do
	mkdir -p "$root$folder"
	mount --rbind "$folder" "$root$folder"
done
[ -d "$root$PWD" ] || cd /
exec chroot "$root" env --chdir="$PWD" "$@"
