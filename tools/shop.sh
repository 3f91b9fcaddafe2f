#!/usr/bin/env bash
# Sets up what the Rails shop needs, and runs it under load until Ctrl-C.
#
#   shop.sh [SECONDS]       it ends by itself after these, or after an hour

# shellcheck source=tools/lib.sh
. "$(dirname "$0")/lib.sh"

# The gems' extensions are built for Ruby 3.3.
if conda_client >/dev/null; then
	"$checkout/tools/rigs.sh" 3.3.6 || say "Going on without conda-forge's Ruby."
fi
[ -f "$cache/stamps/3.3.6" ] || "$checkout/tools/rigs.sh" static
"$checkout/tools/rigs.sh" gems

cd "$checkout" || exit
program=rbloupe
have rbloupe || program=$(realpath -m "$build/rbloupe")
# Only the set-up needs root.
as_invoker=()
if [ "$EUID" -eq 0 ] && [ -n "${SUDO_UID:-}" ]; then
	as_invoker=(setpriv --reuid "$SUDO_UID" --regid "$SUDO_GID" --init-groups --reset-env)
fi
exec "${as_invoker[@]}" env RBLOUPE_CACHE="$cache" ${SHOP_PROBLEM:+"SHOP_PROBLEM=$SHOP_PROBLEM"} \
	${SHOP_LEAK:+SHOP_LEAK=1} \
	/usr/bin/ruby tools/shop.rb "$program" "${1:-3600}"
