# shellcheck shell=bash
# Debian's cloud kernels, for tools/in-kernel.sh. They are unpacked, never installed.

rig_kernel() {
	local series=${1##*linux-} meta image package

	meta=linux-image-$series-cloud-amd64
	# Debian 12's own series has no number in its name.
	[ "$series" != 6.1 ] || meta=linux-image-cloud-amd64
	mkdir -p "$1/unpacked"
	cd "$1/unpacked" || return
	# Debian removes the kernels that old lists name. Another vendor's source may fail.
	apt-get update || true
	image=$(apt-cache depends "$meta" | awk '$1 == "Depends:" { print $2; exit }')
	apt-get -o APT::Sandbox::User=root download "$image" busybox-static
	for package in ./*.deb; do
		dpkg-deb -x "$package" .
	done
	mv "boot/vmlinuz-$series".* ../vmlinuz
	mv bin/busybox ..
	cd .. || return
	rm -r unpacked
}
