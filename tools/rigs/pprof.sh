# shellcheck shell=bash
# pprof, which reads the `pprof` format in tests. Debian's Go has it ready built, and it needs
# nothing else of Go.

rig_pprof() {
	local go

	mkdir -p "$1"
	cd "$1" || return
	# Debian removes the files that old lists name. Another vendor's source may fail.
	apt-get update || true
	go=$(apt-cache depends golang-go | awk '$1 == "Depends:" && $2 ~ /-go$/ { print $2; exit }')
	apt-get -o APT::Sandbox::User=root download "$go"
	dpkg-deb --fsys-tarfile ./*.deb | tar -x --wildcards --transform 's|.*/||' '*/pkg/tool/*/pprof'
	rm ./*.deb
}
