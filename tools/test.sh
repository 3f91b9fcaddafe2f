#!/usr/bin/env bash
# Runs test programs (cmocka) and test files (minitest, node:test) one after another, and adds up
# the results.
#
#   test.sh TEST...
#
# With ONLY=PATTERN, minitest runs only the tests whose names match. SUITE=basic or SUITE=rest picks
# a part of each file: tests/e2e/support/suite.rb. A test that is skipped has failed.

# shellcheck source=tools/lib.sh
. "$(dirname "$0")/lib.sh"

SECONDS_PER_FILE=900
passed=0 failed=0 failures=()
log=$(mktemp)
trap 'rm -f "$log"' EXIT

# Tests behave alike under sudo, in a root shell and beside a Ruby version manager.
unset "${!SUDO_@}" "${!GEM_@}" "${!BUNDLE_@}" RUBYOPT RUBYLIB MAKEFLAGS MAKELEVEL
export LANG=C.UTF-8

limited() {
	timeout --foreground --kill-after=10 "$SECONDS_PER_FILE" "$@" </dev/null
}

# tally TEST EXIT_STATUS PASSED FAILED SKIPPED
tally() {
	local test=$1 status=$2 good=$3 bad=$4 left_out=$5

	# A crash, a leak or a time-out has no line of its own, and a file with no test proves nothing.
	# With SUITE, suite.rb checks that.
	if [ "$bad" -eq 0 ] && { [ "$status" -ne 0 ] || [ "$((good + left_out))${SUITE:-}" = 0 ]; }; then
		echo "$test: exit status $status after $good passed"
		bad=1
	fi
	if [ "$left_out" -gt 0 ]; then
		echo "$test: $left_out skipped, which is a failure. Some tests need root."
		bad=$((bad + left_out))
	fi
	[ "$bad" -eq 0 ] || failures+=("$test")
	passed=$((passed + good)) failed=$((failed + bad))
}

run_cmocka() {
	local status=0 good bad left_out

	CMOCKA_MESSAGE_OUTPUT=TAP limited "$1" >"$log" 2>&1 || status=$?
	read -r good bad left_out < <(awk '
		/^(not )?ok [0-9]+ .*# SKIP/ { left_out++; next }
		/^ok [0-9]+ / { good++ }
		/^not ok [0-9]+ / { bad++ }
		END { print good + 0, bad + 0, left_out + 0 }' "$log")
	if [ $((status + bad + left_out)) -eq 0 ]; then
		echo "${1##*/}: $good passed"
	else
		cat "$log"
	fi
	tally "$1" "$status" "$good" "$bad" "$left_out"
}

run_minitest() {
	local status=0 good bad left_out

	printf '\n== %s\n' "$1"
	limited /usr/bin/ruby -r "$checkout/tests/e2e/support/suite" "$1" --verbose \
		${ONLY:+--name "/$ONLY/"} 2>&1 | tee "$log" || status=$?
	read -r good bad left_out < <(awk '
		/^[0-9]+ runs, [0-9]+ assertions, / { bad = $5 + $7; left_out = $9; runs = $1 }
		END { print runs - bad - left_out, bad + 0, left_out + 0 }' "$log")
	tally "$1" "$status" "$good" "$bad" "$left_out"
}

run_node() {
	local status=0 good bad left_out

	printf '\n== %s\n' "$1"
	NO_COLOR=1 limited node --test-reporter=spec "$1" 2>&1 | tee "$log" || status=$?
	read -r good bad left_out < <(awk '
		NF == 3 && $1 == "ℹ" { count[$2] = $3 }
		END { print count["pass"] + 0, count["fail"] + count["cancelled"],
			count["skipped"] + count["todo"] }' "$log")
	tally "$1" "$status" "$good" "$bad" "$left_out"
}

[ $# -gt 0 ] || die "no test file matches" "T is a part of a file's path, as in: make test T=container"
for test; do
	case $test in
	*.rb) run_minitest "$test" ;;
	*.mjs) run_node "$test" ;;
	*) run_cmocka "$test" ;;
	esac
done

echo
[ "$failed" -eq 0 ] || printf 'Failed: %s\n' "${failures[@]}"
echo "$passed passed, $failed failed"
[ "$failed" -eq 0 ]
