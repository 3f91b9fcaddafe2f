# shellcheck shell=bash disable=SC2154 # rigs.sh sets the shared variables
# Rubies built from Debian's source of 3.3.

# build_ruby PREFIX CONFIGURE_ARGUMENT...
build_ruby() {
	local prefix=$1 objects=$1/objects

	shift
	mkdir -p "$objects"
	cd "$objects" || return
	# Neither the project's flags nor a toolchain in somebody's home may shape a rig.
	local run=(nice env -i PATH=/usr/bin:/bin LANG=C.UTF-8)
	"${run[@]}" "$cache/source/configure" --prefix="$prefix" --disable-install-doc \
		--disable-rjit --without-gmp --with-baseruby=no "$@"
	"${run[@]}" make -j"$(nproc)"
	# Plain `make install` would download the bundled gems.
	"${run[@]}" make install-local install-ext
	cd "$prefix" || return
	rm -rf "$objects"
}

rig_static() {
	build_ruby "$1" --enable-yjit --disable-shared --with-out-ext='+,-test-/*' \
		--enable-load-relative optflags=-O2 debugflags=-g
	"$1/bin/ruby" --yjit -e 'exit RubyVM::YJIT.enabled?'
}

# The installer needs these few extensions.
rig_musl() {
	build_ruby "$1" CC=musl-gcc --build=x86_64-linux-musl --disable-yjit --enable-shared \
		--disable-rubygems --with-ext=etc,monitor,pathname,stringio optflags=-O1 debugflags=-g0
	"$1/bin/ruby" -e 'exit File.read("/proc/self/maps").match?(/musl/)'
}
