#!/usr/bin/env bash
# Runs shell commands in turn, even after one fails, and ends with the sum of their test results.
#
#   lanes.sh COMMAND... [--beside COMMAND...]
#
# The commands after --beside run at the same time as the others, and their output comes last.
# Tests that trace would see each other, so only one lane may have them.

# shellcheck source=tools/lib.sh
. "$(dirname "$0")/lib.sh"

TOTALS='^[0-9]+ passed, [0-9]+ failed$'

run() {
	local command status=0

	for command; do
		printf '\n== %s (at %d s)\n' "${command%% tests/*}" "$SECONDS"
		bash -c "$command" </dev/null 2>&1 || status=1
	done
	return $status
}

main=()
while [ $# -gt 0 ] && [ "$1" != --beside ]; do
	main+=("$1")
	shift
done
beside=("${@:2}")
[ -n "${main[*]}${beside[*]}" ] ||
	die "no test file matches" "T is a part of a file's path, as in: make test T=container"

logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT
status=0
# shellcheck disable=SC2260 # Ctrl-C reaches all of a pipeline, and not a job in the background
run "${beside[@]}" >"$logs/beside" | run "${main[@]}" | tee "$logs/main" | sed -uE "/$TOTALS/d" ||
	status=1
sed -E "/$TOTALS/d" "$logs/beside"

# Only the end of a long log may be read, so the failures are repeated there.
awk '/^ +[0-9]+\) (Failure|Error):/ { left = 4; line = "Why:"; next }
	left { line = line " " $0; if (!--left) print substr(line, 1, 330) }
	/^(Why|Failed): /' "$logs"/* | sort -u | tail -n 20
printf '\n== done (at %d s)\n' "$SECONDS"
# A linter or a build that fails has no count of its own.
awk -v status="$status" "/$TOTALS/"'{ passed += $1; failed += $3 }
	END { printf "%d passed, %d failed\n", passed, failed ? failed : status }' "$logs"/*
exit "$status"
