#!/usr/bin/env bash
# Copies the program under a prefix, with the man pages and bash completion that it prints, and the
# systemd unit with its user's description. Or removes them.
#
#   install.sh PROGRAM|--remove PREFIX [DESTDIR]

set -euo pipefail
program=$1 prefix=${2%/} top=${3:-}${2%/}
unit=lib/systemd/system/rbloupe.service
drop_in=$unit.d/sys-admin.conf
user=lib/sysusers.d/rbloupe.conf
deploy=$(dirname "$0")/deploy
completion=share/bash-completion/completions/rbloupe
# Folders that are made on the way must be open to all, whatever root's umask.
umask 022

# put PATH COMMAND...
put() {
	"${@:2}" | install -D -m 644 /dev/stdin "$top/$1"
}

write_unit() {
	local text path=$prefix/bin/rbloupe

	text=$(<"$deploy/rbloupe.service")
	[[ $path != *[[:space:]]* ]] || path=\"$path\"
	printf '%s\n' "${text/\/usr\/bin\/rbloupe/"${path//%/%%}"}"
}

if [ "$program" = --remove ]; then
	# A page may be of a command that this release no longer has.
	rm -f "$top"/{bin/rbloupe,"$unit","$drop_in","$user","$completion"} \
		"$top"/share/man/man1/rbloupe{,-*}.1
	[ ! -d "$top/$unit.d" ] || rmdir --ignore-fail-on-non-empty "$top/$unit.d"
	exit
fi

install -D -m 755 "$program" "$top/bin/rbloupe"
put "$unit" write_unit
put "$user" cat "$deploy/sysusers.conf"
# What is staged in DESTDIR is for another machine, whose kernel is not known.
if [ -z "${3:-}" ] && [ "$(cat /proc/sys/kernel/perf_event_paranoid 2>/dev/null || echo 2)" -gt 2 ]; then
	put "$drop_in" cat "$deploy/sys-admin.conf"
fi
put "$completion" "${RUNNABLE:-$program}" help --bash-completion
put share/man/man1/rbloupe.1 "${RUNNABLE:-$program}" help --man
for command in $("${RUNNABLE:-$program}" help --commands); do
	put "share/man/man1/rbloupe-$command.1" "${RUNNABLE:-$program}" help --man "$command"
done
