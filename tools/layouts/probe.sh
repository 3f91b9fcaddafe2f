#!/bin/sh
# Compiles the three files of a Ruby source tree that between them see every type in the layout,
# into BUILD/probe/probe.so. A BUILD that is already configured is used as it is.
set -eu

if [ $# -lt 2 ] || [ ! -f "$1/vm_core.h" ]; then
	echo "usage: $0 RUBY-SOURCE BUILD [CONFIGURE-OPTION]..." >&2
	exit 2
fi
tools=$(cd "$(dirname "$0")" && pwd)
source=$(cd "$1" && pwd)
mkdir -p "$2/probe"
cd "$2"
shift 2

if [ ! -f Makefile ]; then
	if [ ! -x "$source/configure" ]; then
		echo "$0: $source has no configure script: run autoconf there" >&2
		exit 1
	fi
	"$source/configure" --disable-install-doc "$@" >&2
fi

# Never configures again, so that one BUILD can serve the next patch release too.
run_make() {
	make -s -o Makefile -o GNUmakefile -o config.status "$@" >&2
}

units="gc iseq symbol"
rm -f probe/*
for unit in $units; do
	printf '#include "%s"\n' "$source/$unit.c" "$tools/macros.h" >"probe/$unit.c"
	# With no compiler, this makes just the generated headers that the file needs.
	run_make CC=true "$unit.o"
done
run_make -f GNUmakefile -f "$tools/probe.mk" PROBE_UNITS="$units" probe/probe.so
echo "$PWD/probe/probe.so"
