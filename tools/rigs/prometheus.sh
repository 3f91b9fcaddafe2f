# shellcheck shell=bash
# Prometheus and promtool. The package is unpacked, since installing it would start a service.

rig_prometheus() {
	mkdir -p "$1"
	cd "$1" || return
	apt-get update || true
	apt-get -o APT::Sandbox::User=root download prometheus
	dpkg-deb --fsys-tarfile ./*.deb |
		tar -x --transform 's|.*/||' ./usr/bin/prometheus ./usr/bin/promtool
	rm ./*.deb
}
