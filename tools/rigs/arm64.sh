# shellcheck shell=bash disable=SC2154,SC2034 # it shares variables with rigs.sh and trixie.sh
# What cross-builds for arm64 and the arm64 guest need. Debian's packages are unpacked, and never
# installed: some would displace the machine's own.

arm64_triplet=aarch64-linux-gnu

# unpack_arm64 ROOT PACKAGE...: with all that they need, from Debian 12.
unpack_arm64() {
	local root=$1 release=bookworm architecture=arm64 packages package

	mkdir -p "$root/debs"
	cd "$root/debs" || return
	trixie_update
	mapfile -t packages < <(trixie_apt install -s --no-install-recommends "${@:2}" |
		awk '$1 == "Inst" { print $2 }')
	trixie_apt download "${packages[@]}"
	for package in ./*.deb; do
		dpkg-deb -x "$package" "$root"
		register "$root" "$package"
	done
	cd "$root" || return
	rm -r debs
}

# register ROOT DEB: dpkg-shlibdeps and tools/notices.sh ask dpkg whose file a library is.
register() {
	local database=$1/var/lib/dpkg name file

	mkdir -p "$database"/{info,updates}
	echo 1 >"$database/info/format"
	# shellcheck disable=SC2016 # dpkg-deb expands it
	name=$(dpkg-deb --show --showformat '${binary:Package}' "$2")
	[ "$(dpkg-deb --field "$2" Multi-Arch)" = same ] || name=${name%:*}
	printf '%s\nStatus: install ok installed\n\n' "$(dpkg-deb --field "$2")" >>"$database/status"
	dpkg-deb --fsys-tarfile "$2" | tar -t | sed "s|^\.|$1|; s|/$||" >"$database/info/$name.list"
	for file in shlibs symbols; do
		dpkg-deb --info "$2" "$file" >"$database/info/$name.$file" 2>/dev/null ||
			rm "$database/info/$name.$file"
	done
}

linked_packages() {
	awk '$1 ~ /^(build|static)$/ && $3 ~ /^(library|header)$/ { print $2 }' \
		"$checkout/tools/packages.txt"
}

rig_sysroot() {
	local packages link

	mapfile -t packages < <(linked_packages)
	unpack_arm64 "$1" "${packages[@]}"
	find . -type l -lname '/*' | while read -r link; do
		ln -sfn "$1$(readlink "$link")" "$link"
	done
}

rig_arm64_root() {
	local packages

	mapfile -t packages < <(linked_packages)
	unpack_arm64 "$1" ruby busybox-static "${packages[@]}"
	rm -r usr/include usr/share/{doc,man}
	find usr/lib -name '*.a' -delete
}

rig_arm64_kernel() {
	local release=bookworm architecture=arm64 meta=linux-image-cloud-arm64 image

	mkdir -p "$1/unpacked"
	cd "$1/unpacked" || return
	trixie_update
	image=$(trixie_apt_tool apt-cache depends "$meta" | awk '$1 == "Depends:" { print $2; exit }')
	trixie_apt download "$image"
	dpkg-deb -x ./*.deb .
	mv boot/vmlinuz-* ../vmlinuz
	cd .. || return
	rm -r unpacked
}

# Rust's library for arm64, which must be of the same version as the machine's rustc.
rig_arm64_rust() {
	local release=bookworm architecture=arm64

	mkdir -p "$1"
	cd "$1" || return
	trixie_update
	trixie_apt download libstd-rust-dev
	dpkg-deb -x ./*.deb .
	rm ./*.deb
}

rig_arm64_objects() {
	mkdir -p "$1"
	cd "$1" || return
	isolated "$cache/source/configure" --host=$arm64_triplet --enable-shared --enable-yjit \
		--enable-load-relative --prefix=/ruby --with-baseruby=/usr/bin/ruby \
		RUSTC="rustc --target aarch64-unknown-linux-gnu --sysroot $cache/arm64-rust/usr" \
		--disable-install-doc --disable-rjit --without-gmp --disable-rubygems \
		--with-ext='etc,fcntl,io/wait,json,json/*,monitor,objspace,pathname,socket,stringio' \
		optflags=-O0 debugflags=-g0
	isolated make -j"$(nproc)"
	isolated make DESTDIR="$1/installed" install-local install-ext
}

# relink_arm64 PREFIX MAKE_ARGUMENT...: in a copy of those, compiles what rbloupe reads again.
relink_arm64() {
	mkdir -p "$1"/{bin,lib}
	cp -a "$cache/arm64-objects" "$1/objects"
	cd "$1/objects" || return
	cp -a installed/ruby/lib/ruby "$1/lib"
	rm "${read_objects[@]}"
	isolated make -j"$(nproc)" --old-file=miniruby --old-file="${yjit_object%.o}.a" "${@:2}"
}

# With Ruby's own defaults, as on Docker Hub. They sign return addresses.
rig_arm64_shared() {
	relink_arm64 "$1" optflags="-O3 -fno-fast-math" debugflags=-g --old-file=libruby-static.a ruby
	cp -a installed/ruby/bin/ruby "$1/bin"
	cp -a libruby.so* "$1/lib"
	cd "$1" || return
	rm -rf objects
}

rig_arm64_stripped() {
	cp -a "$cache/rubies/arm64-shared" "$1"
	$arm64_triplet-strip --strip-unneeded "$(realpath "$1/lib/$ruby_library")"
}

# Its extensions ask for libruby by name, and an empty one satisfies the loader.
rig_arm64_static() {
	relink_arm64 "$1" optflags=-O2 cppflags='-fPIE -mbranch-protection=standard' libruby-static.a
	$arm64_triplet-gcc -shared -Wl,-soname,"$ruby_library" -x c /dev/null -o "$1/lib/$ruby_library"
	# shellcheck disable=SC2016 # the loader expands it
	$arm64_triplet-gcc -pie -rdynamic -Wl,-rpath,'$ORIGIN/../lib' -o "$1/bin/ruby" main.o \
		-Wl,--whole-archive libruby-static.a -Wl,--no-whole-archive,--no-as-needed -lm \
		"$1/lib/$ruby_library"
	cd "$1" || return
	rm -rf objects
}
