#!/usr/bin/env bash
# shellcheck disable=SC2016 # awk expands them
# Checks the shape of bpf/, include/ and user/ in the current folder. It finds:
#
#   - modules that use each other in a circle
#   - a folder that uses one that the table of layers does not allow
#   - a folder with too many modules
#   - two structs of one name, unless they are for different CPUs
#
#   check.sh LAYERS OBJECT...     the objects are those of the sources, under $BUILD
#
# A module is the files of one name in one folder, such as table.c and table.h.

# shellcheck source=tools/lib.sh
. "$(dirname "$0")/../lib.sh"

MOST_MODULES=15
export LC_ALL=C

sources() {
	find bpf include user -type f \( -name '*.[ch]' -o -name '*.js' \) | sort
}

# The next three print "FILE OTHER_FILE HOW" for each use of one file by another.

symbol_uses() {
	nm --print-file-name --portability --extern-only "$@" | awk -v prefix="$build/" '
		{ file = substr($1, length(prefix) + 1); symbol = (file ~ /^bpf\//) SUBSEP $2 }
		$3 == "U" { users[++count] = file; wanted[count] = symbol; names[count] = $2 }
		# Every user of a weak symbol defines it too.
		$3 !~ /[UVvWw]/ { owners[symbol] = file }
		END {
			for (i = 1; i <= count; i++)
				if (wanted[i] in owners)
					print users[i], owners[wanted[i]], "uses", names[i]
		}'
}

include_uses() {
	local file header path

	sources | xargs awk -F '"' '/^# *include "/ { print FILENAME, $2 }' |
		while read -r file header; do
			for path in {"${file%/*}",include,user,bpf}/"$header"; do
				[ -f "$path" ] || continue
				[[ $path != */../* ]] || path=$(realpath -s --relative-to=. "$path")
				echo "$file $path includes ${header##*/}"
				break
			done
		done
}

import_uses() {
	local file path

	sources | xargs awk -F '"' '/^(import|(import |export |}).* from) "\./ { print FILENAME, $2 }' |
		while read -r file path; do
			echo "$file $(realpath -ms --relative-to=. "${file%/*}/$path") imports ${path##*/}"
		done
}

# Turns the files into modules, and keeps the first use of each module by each other one. A script
# keeps its extension, since it shares nothing with the C file that embeds it.
between_modules() {
	awk 'function module(file) { sub(/(\.bpf)?\.(c|h|inc|o:)$/, "", file); return file }
		{ $1 = module($1); $2 = module($2) }
		$1 != $2 && !seen[$1, $2]++'
}

# tsort names the modules of each circle in order, after a line of its own.
circles() {
	{ cut -d ' ' -f 1,2 "$1" | tsort >/dev/null || true; } 2>&1 | awk '
		function show(i) {
			if (size)
				print "These modules use each other in a circle:"
			for (i = 0; i < size; i++)
				print "  " circle[i], how[circle[i], circle[(i + 1) % size]]
			size = 0
		}
		FILENAME != "-" { how[$1, $2] = $3 " " $4 " of " $2; next }
		NF > 2 { show(); next }
		{ circle[size++] = $2 }
		END { show() }' size=0 "$1" -
}

forbidden_uses() {
	awk 'function layer(path) {
			while (!(path in allowed) && sub(/\/[^\/]*$/, "", path))
				continue
			return path
		}
		function may_use(user, used,    folders, i) {
			if (user == used)
				return 1
			for (i = split(allowed[user], folders); i > 0; i--)
				if (may_use(folders[i], used))
					return 1
			return 0
		}
		FILENAME == ARGV[1] { if (/^[^#]/) { folder = $1; $1 = ""; allowed[folder] = $0 }; next }
		!may_use(layer($1), layer($2)) {
			print layer($1) "/ may not use " layer($2) "/: " $1, $3, $4, "of", $2
		}' "$1" "$2"
}

crowded_folders() {
	sources | sed 's/\.[^/]*$//' | sort -u | sed 's|[^/]*$||' | sort | uniq -c |
		awk -v most=$MOST_MODULES '$1 > most { print $2, "holds", $1, "modules, and the limit is", most }'
}

shared_struct_names() {
	sources | { xargs grep -HoE '\bstruct \w+ \{' || true; } | awk -F '[: ]' '
		function cpu(file) { return match(file, "/arch/[^/]+/") ? substr(file, RSTART, RLENGTH) : "" }
		$3 in last && !(cpu($1) && cpu(last[$3]) && cpu($1) != cpu(last[$3])) {
			print "struct", $3, "is defined in both", last[$3], "and", $1
		}
		{ last[$3] = $1 }'
}

[ $# -ge 2 ] || die "usage: check.sh LAYERS OBJECT..."
uses=$(mktemp) faults=$(mktemp)
trap 'rm -f "$uses" "$faults"' EXIT
{
	symbol_uses "${@:2}"
	include_uses
	import_uses
} | between_modules >"$uses"
{
	circles "$uses"
	forbidden_uses "$1" "$uses"
	crowded_folders
	shared_struct_names
} | tee "$faults"
[ ! -s "$faults" ] || die "the structure has the faults above" "The table of layers is $1."
