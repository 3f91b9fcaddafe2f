#!/usr/bin/env bash
# Becomes RUBY, with Debian 13's RuboCop, Rails, Puma and other gems in reach. Their extensions are
# built for Ruby 3.3; RuboCop needs none, and runs on 3.4 too.
#
#   with-gems.sh RUBY [ARGUMENT...]       for example: with-gems.sh RUBY --yjit -S rubocop FILE
#
# $MORE_GEMS may name the folder of a further rig with gems, such as that of PostgreSQL.

# shellcheck source=tools/lib.sh
. "$(dirname "$0")/lib.sh"

root=$cache/gems
[ $# -gt 0 ] || die "usage: with-gems.sh RUBY [ARGUMENT...]"
[ -f "$cache/stamps/gems" ] || die "the gems are not set up" "Run: sudo tools/rigs.sh gems"

# The last, empty entry stands for the Ruby's own gems.
export GEM_PATH=$root/usr/share/rubygems-integration/all:$root/usr/lib/x86_64-linux-gnu/rubygems-integration/3.3.0:
export RUBYLIB=$root/usr/lib/ruby/vendor_ruby:$root/usr/lib/x86_64-linux-gnu/ruby/vendor_ruby/3.3.0
if [ -n "${MORE_GEMS:-}" ]; then
	GEM_PATH=$MORE_GEMS/usr/share/rubygems-integration/3.3.0:$GEM_PATH
	RUBYLIB+=:$MORE_GEMS/usr/lib/ruby/vendor_ruby:$MORE_GEMS/usr/lib/x86_64-linux-gnu/ruby/vendor_ruby/3.3.0
fi
export RUBYPATH=$root/usr/bin
export LD_LIBRARY_PATH=$root/loader LANG=C.UTF-8
exec "$@"
