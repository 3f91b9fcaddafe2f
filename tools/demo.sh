#!/usr/bin/env bash
# Traces RDoc on a Ruby with YJIT, which it sets up if there is none, and shows the reports.

# shellcheck source=tools/lib.sh
. "$(dirname "$0")/lib.sh"

# rbloupe runs the workload as the user who called sudo, so a Ruby is tried as that user too.
as_invoker() {
	if [ -n "${SUDO_USER:-}" ]; then
		runuser --user "$SUDO_USER" -- "$@"
	else
		"$@"
	fi
}

has_yjit() {
	local test='exit RUBY_VERSION.to_f.between?(3.3, 4.0) && RubyVM::YJIT.enabled?'

	as_invoker "$1" --yjit -rrdoc -e "$test" >/dev/null 2>&1
}

# sudo replaces PATH, and with it the user's version manager.
ruby_on_invokers_path() {
	[ -z "${SUDO_USER:-}" ] ||
		runuser --login "$SUDO_USER" --command 'command -v ruby' </dev/null 2>/dev/null | tail -n 1
}

choose_ruby() {
	local conda=3.4.8 candidates

	mapfile -t candidates < <(type -aP ruby || true; ruby_on_invokers_path)
	for ruby in "${candidates[@]}"; do
		has_yjit "$ruby" && return
	done

	if conda_client >/dev/null; then
		"$checkout/tools/rigs.sh" "$conda" || say "Going on without conda-forge's Ruby."
	fi
	for name in "$conda" static; do
		ruby=$cache/rubies/$name/bin/ruby
		[ -f "$cache/stamps/$name" ] && has_yjit "$ruby" && return
	done

	say "No Ruby 3.3 or later with YJIT was found, so one is built. That takes some minutes, once."
	"$checkout/tools/packages.sh" install ruby rigs
	"$checkout/tools/rigs.sh" static
}

show() {
	printf '\n$ %s\n' "$*"
	"$@"
}

need_root "the demo"
cd "$checkout" || exit
trap give_back EXIT
choose_ruby
say "Using $(as_invoker "$ruby" --version)"

show "$build/rbloupe" record --exits exact --raw-file "$build/demo.rbl" --silent \
	-- "$ruby" --yjit tests/workloads/document.rb
show "$build/rbloupe" report "$build/demo.rbl" -o "$build/demo.svg"
show "$build/rbloupe" report "$build/demo.rbl"
printf '\nThe report is %s, and the flamegraph is %s. Open them in a browser.\n' \
	"$(realpath "$build/demo.html")" "$(realpath "$build/demo.svg")"
show "$build/rbloupe" report "$build/demo.rbl" --format exits
