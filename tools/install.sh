#!/usr/bin/env bash
# Copies the program under a prefix, with the man pages and bash completion that it prints, and the
# systemd unit. Or removes them.
#
#   install.sh PROGRAM|--remove PREFIX [DESTDIR]

set -euo pipefail
program=$1 prefix=${2%/} top=${3:-}${2%/}
unit=lib/systemd/system/rbloupe.service
completion=share/bash-completion/completions/rbloupe
# Folders that are made on the way must be open to all, whatever root's umask.
umask 022

# put PATH COMMAND...
put() {
	"${@:2}" | install -D -m 644 /dev/stdin "$top/$1"
}

write_unit() {
	local text path=$prefix/bin/rbloupe

	text=$(<"$(dirname "$0")/deploy/rbloupe.service")
	[[ $path != *[[:space:]]* ]] || path=\"$path\"
	printf '%s\n' "${text/\/usr\/bin\/rbloupe/"${path//%/%%}"}"
}

if [ "$program" = --remove ]; then
	# A page may be of a command that this release no longer has.
	rm -f "$top"/{bin/rbloupe,"$unit","$completion"} "$top"/share/man/man1/rbloupe{,-*}.1
	exit
fi

install -D -m 755 "$program" "$top/bin/rbloupe"
put "$unit" write_unit
put "$completion" "$program" help --bash-completion
put share/man/man1/rbloupe.1 "$program" help --man
for command in $("$program" help --commands); do
	put "share/man/man1/rbloupe-$command.1" "$program" help --man "$command"
done
