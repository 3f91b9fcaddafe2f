#!/usr/bin/env bash
# Runs a build command. Under sudo, what it made in the checkout then belongs to the invoking user.
#
#   build.sh COMMAND [ARGUMENT...]

# shellcheck source=tools/lib.sh
. "$(dirname "$0")/lib.sh"

trap give_back EXIT
"$@"
