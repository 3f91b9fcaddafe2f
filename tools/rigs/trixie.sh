# shellcheck shell=bash disable=SC2154 # rigs.sh sets the shared variables
# What comes from Debian 13: a root with its Ruby, its gems, and the source of its Ruby. Only the
# suites after it have the source of Ruby 3.4.

# apt-get or apt-cache, with lists of its own, so that the machine's packages are never touched.
# A caller may set `release` or `architecture` to take its packages from another.
trixie_apt_tool() {
	local state=$cache/apt

	"$1" -o "Dir::Etc::sourcelist=$state/sources.list" -o Dir::Etc::sourceparts=- \
		-o Dir::Etc::preferences=- -o Dir::Etc::preferencesparts=- \
		-o "Dir::State::lists=$state/lists" -o "Dir::State::status=$state/status" \
		-o "Dir::State::extended_states=$state/extended_states" -o "Dir::Cache=$state/cache" \
		-o "APT::Architecture=${architecture:-$(dpkg --print-architecture)}" \
		-o "APT::Architectures=${architecture:-$(dpkg --print-architecture)}" \
		-o "APT::Default-Release=${release:-trixie}" -o APT::Sandbox::User=root -q "${@:2}"
}

trixie_apt() {
	trixie_apt_tool apt-get "$@"
}

# trixie_update [SUITE...]: the suites are further ones to take sources from.
# The lists are fetched anew for each use: Debian removes the files that old lists name.
trixie_update() {
	local state=$cache/apt archive suite

	archive="[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(debian_mirror)"
	mkdir -p "$state/lists/partial" "$state/cache/archives/partial"
	: >"$state/status"
	echo "deb $archive ${release:-trixie} main" >"$state/sources.list"
	for suite in trixie "$@"; do
		echo "deb-src $archive $suite main"
	done >>"$state/sources.list"
	trixie_apt update
}

rig_trixie() {
	# In its own mount namespace, an interrupted debootstrap leaves nothing mounted.
	unshare --mount debootstrap --variant=minbase --include=ruby trixie "$1" "$(debian_mirror)"
	rm -f "$1"/var/cache/apt/archives/*.deb
}

rig_source() {
	mkdir -p "$1"
	cd "$1" || return
	trixie_update
	trixie_apt source --download-only ruby3.3
	tar -x --strip-components=1 --no-same-owner -f ruby3.3_*.orig.tar.*
	rm ruby3.3_*
}

# Debian may list several releases. The oldest is the likeliest to have reached every mirror.
rig_source_3_4() {
	local version

	mkdir -p "$1"
	cd "$1" || return
	trixie_update sid experimental
	version=$(trixie_apt_tool apt-cache showsrc ruby3.4 | sed -n 's/^Version: //p' | sort -V | sed -n 1p)
	trixie_apt source --download-only "ruby3.4=$version"
	tar -x --strip-components=1 --no-same-owner -f ruby3.4_*.orig.tar.*
	rm ruby3.4_*
}

# unpack_gems ROOT PACKAGE...: they are not installed, so that any Ruby can be run with them.
unpack_gems() {
	local root=$1 packages package

	mkdir -p "$root/debs"
	cd "$root/debs" || return
	trixie_update
	# Each Ruby brings its own RubyGems, json and did_you_mean.
	mapfile -t packages < <(trixie_apt install -s --no-install-recommends "${@:2}" |
		awk '$1 == "Inst" && $2 ~ /^(ruby-.*|rubocop|puma|unicorn|racc|rake)$/ { print $2 }' |
		grep -vxE 'ruby-(rubygems|json|did-you-mean)')
	trixie_apt download "${packages[@]}"
	for package in ./*.deb; do
		dpkg-deb -x "$package" "$root"
	done
	cd "$root" || return
	rm -r debs
}

# Debian 13 lacks it, and Debian 12's needs that release's Rack.
rig_grape() {
	release=bookworm unpack_gems "$1" ruby-grape
}

# tools/with-gems.sh runs any Ruby 3.3 with these.
rig_gems() {
	local extensions newer

	unpack_gems "$1" rubocop puma ruby-railties ruby-actionpack ruby-activerecord ruby-activejob \
		ruby-sqlite3 ruby-stackprof ruby-sinatra ruby-sidekiq unicorn

	extensions=usr/lib/x86_64-linux-gnu/rubygems-integration/3.3.0/extensions
	ln -s x86_64-linux-gnu "$extensions/x86_64-linux"
	ln -s 3.3.0 "$extensions/x86_64-linux/3.3.0-static"
	ln -s ../../share/ruby-unicode-display-width usr/lib/ruby/data
	# Debian's extensions ask for its libruby by name. An empty one satisfies the loader, and
	# their symbols then bind to the Ruby that is running.
	mkdir loader
	cc -shared -x c /dev/null -o loader/libruby-3.3.so.3.3

	# Three that Puma and Unicorn use need glibc 2.38, for C23's forms of three functions. So they
	# are made to ask for libc23.so, a name as long as libc.so.6. That library adds the functions
	# and declares the versions that they need. All other symbols still bind to the real glibc.
	mapfile -t newer < <(find usr -name nio4r_ext.so -o -name raindrops_ext.so -o -name kgio_ext.so)
	grep -ahoE 'GLIBC_[0-9.]+' "${newer[@]}" | sort -u |
		sed 's/$/ {};/; /^GLIBC_2.38 /s/{}/{ __isoc23_*; }/' >loader/libc23.map
	cc -shared -fPIC -Wl,--version-script=loader/libc23.map -x c - -o loader/libc23.so <<-'END'
		#define AS_BEFORE(name) __asm__(".globl __isoc23_" #name "; .type __isoc23_" #name \
					       ", @function; __isoc23_" #name ": jmp " #name "@PLT");
		AS_BEFORE(strtol) AS_BEFORE(strtoul) AS_BEFORE(sscanf)
	END
	LC_ALL=C sed -i 's/libc\.so\.6/libc23.so/' "${newer[@]}"
}

# Debian 12's server, which is not installed so that no service starts, and Debian 13's client gem.
rig_postgres() {
	unpack_gems "$1" ruby-pg
	release=bookworm trixie_update
	release=bookworm trixie_apt download postgresql-15
	dpkg-deb -x postgresql-15_*.deb .
	rm postgresql-15_*.deb
}
