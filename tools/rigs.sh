#!/usr/bin/env bash
# Sets up the Rubies, gems and roots that tests run, in $RBLOUPE_CACHE.
#
#   rigs.sh           all that `make test` needs, which comes from Debian alone
#   rigs.sh conda     the Rubies from conda-forge, which `make test-all` adds
#   rigs.sh NAME...   some: a Ruby's version, 3.4-debian, static, musl, hardened, o3, lto, clang,
#                     musl-yjit, RUBY-stripped, trixie, gems, grape, postgres, pprof, prometheus,
#                     rbspy, kubernetes, linux-6.1, linux-6.12, sysroot-arm64, arm64 for its guest,
#                     or yjit for any one Ruby that has it

# shellcheck source=tools/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tools/rigs/conda.sh
. "$checkout/tools/rigs/conda.sh"
# shellcheck source=tools/rigs/trixie.sh
. "$checkout/tools/rigs/trixie.sh"
# shellcheck source=tools/rigs/built.sh
. "$checkout/tools/rigs/built.sh"
# shellcheck source=tools/rigs/kernels.sh
. "$checkout/tools/rigs/kernels.sh"
# shellcheck source=tools/rigs/arm64.sh
. "$checkout/tools/rigs/arm64.sh"
# shellcheck source=tools/rigs/pprof.sh
. "$checkout/tools/rigs/pprof.sh"
# shellcheck source=tools/rigs/prometheus.sh
. "$checkout/tools/rigs/prometheus.sh"

conda_rubies=(2.5.7 2.6.6 2.7.2 3.1.2 3.2.2 3.3.3 3.3.6 3.4.1 3.4.8 4.0.2 4.0.6
	3.3.6-stripped 3.4.8-stripped 4.0.6-stripped)

checksum() {
	declare -f "$1" | cat - <([[ $(declare -f "$1") != *linked_packages* ]] || linked_packages) | cksum
}

# A stamp is written last and holds a checksum of its recipe, so a rig that was interrupted, or
# whose recipe changed, is made again.
is_made() {
	local recipe=$1 folder=$2

	[ -d "$cache/$folder" ] &&
		[ "$(cat "$cache/stamps/${folder##*/}" 2>/dev/null)" = "$(checksum "$recipe")" ]
}

# make_rig RECIPE FOLDER LOCK: rigs that name the same lock are never made at the same time.
make_rig() (
	local recipe=$1 folder=$2 name=${2##*/}
	local log=$cache/logs/$name.log

	is_made "$recipe" "$folder" && return
	need_root "setting up $name"
	mkdir -p "$cache"/{locks,logs,rubies,stamps}
	exec 9>"$cache/locks/$3"
	flock 9
	is_made "$recipe" "$folder" && return

	say "Setting up $name"
	SECONDS=0
	rm -rf --one-file-system "$cache/stamps/$name" "${cache:?}/$folder"
	# Waiting for it, where `||` would not, keeps `set -e` in force inside the recipe.
	"$recipe" "$cache/$folder" >"$log" 2>&1 </dev/null &
	wait $! || {
		tail -n 20 "$log" >&2
		die "could not set up $name" "The whole output is in $log."
	}
	checksum "$recipe" >"$cache/stamps/$name"
	say "Set up $name in $SECONDS s"
)

yjit_ruby() {
	if conda_client >/dev/null || is_made rig_conda rubies/3.4.8; then
		echo 3.4.8
	else
		echo static
	fi
}

set_up() {
	local name

	for name; do
		case $name in
		conda) set_up "${conda_rubies[@]}" ;;
		arm64) set_up linux-arm64 arm64-{root,static,stripped} ;;
		arm64-stripped)
			set_up arm64-shared
			make_rig rig_arm64_stripped "rubies/$name" "$name"
			;;
		*-stripped)
			set_up "${name%-stripped}"
			make_rig rig_stripped "rubies/$name" "$name"
			;;
		3.4-debian)
			make_rig rig_source_3_4 source-3.4 apt
			make_rig rig_3_4 "rubies/$name" "$name"
			;;
		[0-9]*) make_rig rig_conda "rubies/$name" conda ;;
		static | musl)
			make_rig rig_source source apt
			make_rig "rig_$name" "rubies/$name" "$name"
			;;
		hardened-unstripped | o3 | lto | clang)
			set_up static
			make_rig rig_objects objects objects
			make_rig "rig_${name/-/_}" "rubies/$name" "$name"
			;;
		hardened)
			set_up hardened-unstripped
			make_rig rig_hardened rubies/hardened hardened
			;;
		musl-yjit)
			set_up static
			make_rig rig_musl_yjit rubies/musl-yjit musl-yjit
			;;
		rbspy | kubernetes) make_rig "rig_$name" "$name" conda ;;
		yjit) set_up "$(yjit_ruby)" ;;
		gems | grape | postgres | pprof | prometheus) make_rig "rig_$name" "$name" apt ;;
		trixie) make_rig rig_trixie trixie trixie ;;
		linux-6.1 | linux-6.12) make_rig rig_kernel "$name" apt ;;
		sysroot-arm64) make_rig rig_sysroot "$name" apt ;;
		arm64-root | arm64-rust) make_rig "rig_${name/-/_}" "$name" apt ;;
		linux-arm64) make_rig rig_arm64_kernel "$name" apt ;;
		arm64-shared | arm64-static)
			set_up arm64-objects
			make_rig "rig_${name/-/_}" "rubies/$name" "$name"
			;;
		arm64-objects)
			make_rig rig_source source apt
			set_up arm64-rust
			make_rig rig_arm64_objects "$name" "$name"
			;;
		*) die "there is no rig named $name" ;;
		esac
	done
}

set_up_all() {
	local lanes=() lane status=0

	set_up pprof prometheus 3.4-debian-stripped &
	lanes+=($!)
	set_up static hardened &
	lanes+=($!)
	set_up gems grape postgres trixie musl &
	lanes+=($!)
	for lane in "${lanes[@]}"; do
		wait "$lane" || status=1
	done
	return $status
}

# Tests run the rigs as other users too.
umask 022
if [ $# -gt 0 ]; then
	set_up "$@"
else
	set_up_all
fi
