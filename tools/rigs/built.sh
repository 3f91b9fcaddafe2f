# shellcheck shell=bash disable=SC2154 # rigs.sh sets the shared variables
# Rubies built from Debian's source of 3.3.

# build_ruby PREFIX OPTIMISATION DEBUG CONFIGURE_ARGUMENT...
# The two flags are for the files whose machine code or types rbloupe reads. Without them the rest
# compiles in a quarter of the time.
build_ruby() {
	local prefix=$1 objects=$1/objects flags=(optflags="$2" debugflags="$3")
	local vm=({vm,gc,cont,eval,iseq,object,shape,symbol,thread,variable,vm_backtrace,vm_trace}.o)

	shift 3
	[[ " $* " != *" --enable-yjit "* ]] || vm+=(yjit.o)
	mkdir -p "$objects"
	cd "$objects" || return
	# Neither the project's flags nor a toolchain in somebody's home may shape a rig.
	local run=(nice env -i PATH=/usr/bin:/bin LANG=C.UTF-8)
	"${run[@]}" "$cache/source/configure" --prefix="$prefix" --disable-install-doc \
		--disable-rjit --without-gmp --with-baseruby=no optflags=-O0 debugflags=-g0 "$@"
	"${run[@]}" make -j"$(nproc)" "${flags[@]}" "${vm[@]}"
	"${run[@]}" make -j"$(nproc)"
	# Plain `make install` would download the bundled gems.
	"${run[@]}" make install-local install-ext
	cd "$prefix" || return
	rm -rf "$objects"
}

rig_static() {
	build_ruby "$1" -O2 -g --enable-yjit --disable-shared --enable-load-relative \
		--with-out-ext='+,-test-/*,nkf,pty,syslog,coverage,continuation'
	"$1/bin/ruby" --yjit -e 'exit RubyVM::YJIT.enabled?'
}

# The installer needs these few extensions.
rig_musl() {
	build_ruby "$1" -O1 -g0 CC=musl-gcc --build=x86_64-linux-musl --disable-yjit --enable-shared \
		--disable-rubygems --with-ext=etc,monitor,pathname,stringio
	"$1/bin/ruby" -e 'exit File.read("/proc/self/maps").match?(/musl/)'
}
