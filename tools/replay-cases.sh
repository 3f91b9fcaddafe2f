#!/usr/bin/env bash
# Keeps the recordings in tests/replay/, and their expected reports.
#
#   replay-cases.sh add FILE [NAME]     adds a recording, or replaces the one of that name
#   replay-cases.sh refresh             writes every expected report again

# shellcheck source=tools/lib.sh
. "$(dirname "$0")/lib.sh"

FORMATS=(summary exits stats json collapsed compiles)
MAX_RECORDING_KB=200
MAX_REPORT_KB=40

cases=$checkout/tests/replay
rbloupe=${RBLOUPE:-$checkout/build/rbloupe}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fits() {
	[ "$(stat -c %s "$1")" -le $(($2 * 1024)) ]
}

# Reports too large to review are left out. The stored result still covers every stack.
write_reports() {
	local folder=$1 format

	for format in "${FORMATS[@]}"; do
		"$rbloupe" report "$folder/recording.rbl" --format "$format" >"$scratch/report"
		if [ "$format" = summary ] || fits "$scratch/report" "$MAX_REPORT_KB"; then
			cp "$scratch/report" "$folder/$format.txt"
		else
			rm -f "$folder/$format.txt"
		fi
	done
}

refuse_local_names() {
	local events=$1 host

	host=$(uname -n)
	if grep -qF -e "$checkout/" -e '"/home/' -e '"/root/' -e "\"host\":\"$host\"" "$events"; then
		die "the recording holds this machine's name, or a path in a home or this checkout" \
			"Record under tools/in-neutral-root.sh."
	fi
}

add() {
	local file=$1 name=${2:-}

	[ -n "$name" ] || name=$(basename "${file%.*}")
	[[ $name =~ ^[[:alnum:]][[:alnum:]._-]*$ ]] ||
		die "\"$name\" cannot name a case" "Use letters, digits, dots and dashes."
	"$rbloupe" replay --compare --strict -- "$file"
	"$rbloupe" convert -- "$file" "$scratch/events.jsonl"
	refuse_local_names "$scratch/events.jsonl"
	"$rbloupe" convert -- "$file" "$scratch/recording.rbl"
	fits "$scratch/recording.rbl" "$MAX_RECORDING_KB" ||
		die "$file takes more than $MAX_RECORDING_KB KiB" "Record for less time, or at a lower --rate."
	install -D -m 644 "$scratch/recording.rbl" "$cases/$name/recording.rbl"
	write_reports "$cases/$name"
	say "Added tests/replay/$name."
}

case ${1:-}:$#:${2:+file} in
add:[23]:file) add "${@:2}" ;;
refresh:1:)
	for recording in "$cases"/*/recording.rbl; do
		write_reports "${recording%/*}"
	done
	say "Review the change with: git diff tests/replay"
	;;
*) die "usage: replay-cases.sh add FILE [NAME] | refresh" "With make: make replay-add FILE=web.rbl" ;;
esac
