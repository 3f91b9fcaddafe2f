# shellcheck shell=bash disable=SC2154 # rigs.sh sets the shared variables
# Rubies from conda-forge, stripped copies of them, rbspy as a peer for the benchmarks, and a
# Kubernetes control plane.

# conda_create PREFIX PACKAGE...
conda_create() {
	conda_client >/dev/null || die "none of micromamba, mamba and conda is on PATH" \
		"With one in your home, run: sudo env PATH=\"\$PATH\" make ..."
	MAMBA_ROOT_PREFIX=$cache/conda CONDA_PKGS_DIRS=$cache/conda/pkgs \
		"$(conda_client)" create -y -q -p "$1" -c conda-forge "${@:2}"
}

rig_conda() {
	local prefix=$1 version=${1##*/}

	conda_create "$prefix" "ruby=$version"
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

rig_rbspy() {
	conda_create "$1" rbspy=0.45
}

# Debian's Prometheus is built without Kubernetes discovery.
rig_kubernetes() {
	conda_create "$1" kubernetes-server=1.34 kubernetes-client=1.34 etcd prometheus
}
