#!/usr/bin/env bash
# Copies the program under a prefix, with the man pages and bash completion that it prints.
#
#   install.sh PROGRAM PREFIX

set -euo pipefail
program=$1 prefix=$2

# put PATH ARGUMENT...
put() {
	"$program" help "${@:2}" | install -D -m 644 /dev/stdin "$prefix/share/$1"
}

install -D -m 755 "$program" "$prefix/bin/rbloupe"
put bash-completion/completions/rbloupe --bash-completion
put man/man1/rbloupe.1 --man
for command in $("$program" help --commands); do
	put "man/man1/rbloupe-$command.1" --man "$command"
done
