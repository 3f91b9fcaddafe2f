# shellcheck shell=bash disable=SC2154 # rigs.sh sets the shared variables
# Rubies from conda-forge, and stripped copies of them.

rig_conda() {
	local prefix=$1 version=${1##*/}

	MAMBA_ROOT_PREFIX=$cache/conda CONDA_PKGS_DIRS=$cache/conda/pkgs \
		"$(conda_client)" create -y -q -p "$prefix" -c conda-forge "ruby=$version"
	[ "$("$prefix/bin/ruby" -e 'print RUBY_VERSION')" = "$version" ]
}

rig_stripped() {
	local prefix=$1 library

	cp -a "${prefix%-stripped}" "$prefix"
	library=$(realpath "$prefix/lib/libruby.so")
	strip --strip-all "$prefix/bin/ruby" "$library"
	# A copy that loaded the original's library would test nothing.
	"$prefix/bin/ruby" -e 'print File.read("/proc/self/maps")' | grep -F "$library"
}
