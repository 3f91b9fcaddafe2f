# shellcheck shell=bash disable=SC2154 # rigs.sh sets the shared variables
# Rubies built from Debian's sources. All but one are 3.3.

# Neither the project's flags nor a toolchain in somebody's home may shape a rig.
isolated() {
	nice env -i PATH=/usr/bin:/bin LANG=C.UTF-8 "$@"
}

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
	isolated "$cache/source/configure" --prefix="$prefix" --disable-install-doc \
		--disable-rjit --without-gmp --with-baseruby=no optflags=-O0 debugflags=-g0 "$@"
	isolated make -j"$(nproc)" "${flags[@]}" "${vm[@]}"
	isolated make -j"$(nproc)"
	# Plain `make install` would download the bundled gems.
	isolated make install-local install-ext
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

# Most tests run on this one, so all of it is optimised, as the Rubies that people install are.
rig_3_4() {
	local prefix=$1

	mkdir -p "$prefix/objects"
	cd "$prefix/objects" || return
	isolated "$cache/source-3.4/configure" --prefix="$prefix" --enable-shared --enable-yjit \
		--enable-load-relative --disable-install-doc --disable-rjit --without-gmp \
		--with-baseruby=no --with-out-ext='+,-test-/*,pty,coverage,continuation' \
		optflags=-O2 debugflags=-g0
	isolated make -j"$(nproc)"
	isolated make install-local install-ext
	cd "$prefix" || return
	rm -rf objects
	"$prefix/bin/ruby" --yjit -rfiddle -rjson -ryaml -rzlib -e 'exit RubyVM::YJIT.enabled?'
}

# The Rubies below are built as others build theirs. They share what no flag changes: the Rust of
# YJIT, which `static` has compiled, and on glibc also its extensions and an -O0 build of the rest.

# The objects whose machine code or types rbloupe reads.
read_objects=({vm,gc,cont,eval,iseq,object,shape,symbol,thread,variable,yjit}.o
	vm_{backtrace,sync,trace}.o)
# The others that fill or use a __builtin_setjmp buffer, whose layout -fcf-protection changes.
jumping_objects=({load,ractor,signal}.o)
yjit_object=yjit/target/release/libyjit.o
ruby_library=libruby.so.3.3

hardening="-O2 -fcf-protection -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer \
-fstack-clash-protection -fstack-protector-strong"
fortification="-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3"
hardened_linking="-Wl,-z,relro -Wl,-z,now"

# configure_shared CONFIGURE_ARGUMENT...: in the current folder, with YJIT's object in place.
configure_shared() {
	isolated "$cache/source/configure" --enable-shared --enable-load-relative --enable-yjit \
		--disable-install-doc --disable-rjit --without-gmp --with-baseruby=no \
		optflags=-O0 debugflags=-g0 "$@"
	mkdir -p "${yjit_object%/*}"
	touch "${yjit_object%.o}.a"
	ar p "$cache/rubies/static/lib/libruby-static.a" libyjit.o >"$yjit_object"
	# The linker's plugins would take it for their own input.
	objcopy --remove-section=.llvmbc "$yjit_object"
}

# A Ruby that loaded another's library, or has no YJIT, would test nothing.
check_shared_ruby() {
	"$1/bin/ruby" --yjit -rjson -e 'exit RubyVM::YJIT.enabled?'
	"$1/bin/ruby" -e 'print File.read("/proc/self/maps")' | grep -F "$1/lib/$ruby_library"
}

rig_objects() {
	mkdir -p "$1"
	cd "$1" || return
	configure_shared
	isolated make -j"$(nproc)" ruby
}

# Goes into a copy of the -O0 build.
copy_objects() {
	mkdir -p "$1"/{bin,lib}
	cp -a "$cache/objects" "$1/objects"
	cd "$1/objects" || return
}

# What miniruby has generated stays as it is, and nothing needs the static library.
remake() {
	isolated make -j"$(nproc)" --old-file=miniruby --old-file=libruby-static.a "$@"
}

# link_ruby PREFIX MAKE_VARIABLE=VALUE...: compiles the objects that are missing, and installs.
link_ruby() {
	local prefix=$1

	remake "${@:2}" ruby
	cp -a ruby "$prefix/bin"
	cp -a libruby.so* "$cache/rubies/static/lib/ruby" "$prefix/lib"
	cd "$prefix" || return
	rm -rf objects
	check_shared_ruby "$prefix"
}

# relink_ruby PREFIX MAKE_VARIABLE=VALUE...
relink_ruby() {
	copy_objects "$1"
	rm "${read_objects[@]}" "${jumping_objects[@]}" main.o
	link_ruby "$@"
}

# Docker Hub and ruby-build leave Ruby's own defaults.
rig_o3() {
	relink_ruby "$1" optflags="-O3 -fno-fast-math" debugflags=-ggdb3
}

rig_clang() {
	relink_ruby "$1" CC=clang optflags="-O3 -fno-fast-math" debugflags=-ggdb3 warnflags=-w
}

# Ubuntu and Fedora.
rig_hardened_unstripped() {
	relink_ruby "$1" optflags="$hardening" cppflags="$fortification" EXTLDFLAGS="$hardened_linking"
}

rig_hardened() {
	cp -a "$1-unstripped" "$1"
	strip --strip-unneeded --remove-section={.comment,.note} "$1/bin/ruby" \
		"$(realpath "$1/lib/$ruby_library")"
	check_shared_ruby "$1"
}

# Any file's code may end up in a function that rbloupe reads, so all of them take part. The link
# discards the machine code of fat objects, so most are spared the time that it takes.
rig_lto() {
	local options="$hardening -flto=auto" variables=(debugflags=-g cppflags="$fortification")

	copy_objects "$1"
	rm ./*.o
	remake optflags="$options -ffat-lto-objects" "${variables[@]}" "${read_objects[@]}"
	link_ruby "$1" optflags="$options" "${variables[@]}" EXTLDFLAGS="$options -g $hardened_linking"
}

# Debian's Rust library is for glibc. Of that, YJIT uses only what musl has too, and libgcc's
# unwinder, which it reaches only in a panic.
stub_unwinder() {
	readelf --syms --wide "$yjit_object" |
		awk '$7 == "UND" && $8 ~ /^_Unwind_/ { print "void " $8 "(void) { __builtin_trap(); }" }' |
		isolated musl-gcc -x c -c -fPIC -fvisibility=hidden -o unwinder.o -
	ld -r -o stubbed.o "$yjit_object" unwinder.o
	mv stubbed.o "$yjit_object"
}

# Alpine.
rig_musl_yjit() {
	local prefix=$1 objects=$1/objects
	local options="-O2 -fno-omit-frame-pointer -fno-plt -fno-strict-aliasing -fstack-clash-protection"

	mkdir -p "$objects"
	cd "$objects" || return
	configure_shared --prefix="$prefix" CC=musl-gcc --build=x86_64-linux-musl \
		LDFLAGS="$hardened_linking" \
		--with-ext='date,etc,json,json/*,monitor,objspace,pathname,stringio,strscan'
	stub_unwinder
	isolated make -j"$(nproc)" optflags="$options" "${read_objects[@]}"
	isolated make -j"$(nproc)"
	isolated make install-local install-ext
	cd "$prefix" || return
	rm -rf "$objects"
	check_shared_ruby "$prefix"
}
