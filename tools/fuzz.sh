#!/usr/bin/env bash
# Runs each libFuzzer program in a scratch folder. Its corpus, log and findings stay beside it.
#
#   fuzz.sh SECONDS FUZZER...

# shellcheck source=tools/lib.sh
. "$(dirname "$0")/lib.sh"

[ $# -ge 2 ] || die "no fuzz target matches" "T is a part of a file's path, as in: make fuzz T=container"
seconds=$1
shift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

for fuzzer; do
	fuzzer=$(realpath "$fuzzer")
	mkdir -p "$fuzzer.corpus"
	if ! env --chdir="$scratch" "$fuzzer" -max_total_time="$seconds" -timeout=20 \
		-artifact_prefix="$fuzzer." "$fuzzer.corpus" >"$fuzzer.log" 2>&1; then
		tail -n 60 "$fuzzer.log" >&2
		die "${fuzzer##*/} found a fault" "Give it the file named above to see the fault again."
	fi
	echo "${fuzzer##*/}: $(grep -a '^Done ' "$fuzzer.log")"
done
