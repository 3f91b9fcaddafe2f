# shellcheck shell=bash disable=SC2154 # rigs.sh sets the shared variables
# What comes from Debian 13: a root with its Ruby, its gems, and the source of its Ruby. Only the
# suites after it have the source of Ruby 3.4.

# apt-get or apt-cache, with lists of its own, so that the machine's packages are never touched.
trixie_apt_tool() {
	local state=$cache/apt

	"$1" -o "Dir::Etc::sourcelist=$state/sources.list" -o Dir::Etc::sourceparts=- \
		-o Dir::Etc::preferences=- -o Dir::Etc::preferencesparts=- \
		-o "Dir::State::lists=$state/lists" -o "Dir::State::status=$state/status" \
		-o "Dir::State::extended_states=$state/extended_states" -o "Dir::Cache=$state/cache" \
		-o APT::Default-Release=trixie -o APT::Sandbox::User=root -q "${@:2}"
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
	echo "deb $archive trixie main" >"$state/sources.list"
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

# The gems are unpacked, not installed: tools/with-gems.sh runs any Ruby 3.3 with them.
rig_gems() {
	local root=$1 packages package extensions nio4r
	local wanted=(rubocop puma ruby-railties ruby-actionpack ruby-activerecord ruby-activejob
		ruby-sqlite3 ruby-stackprof)

	mkdir -p "$root/debs"
	cd "$root/debs" || return
	trixie_update
	# Each Ruby brings its own RubyGems, json and did_you_mean.
	mapfile -t packages < <(trixie_apt install -s --no-install-recommends "${wanted[@]}" |
		awk '$1 == "Inst" && $2 ~ /^(ruby-.*|rubocop|puma|racc|rake)$/ { print $2 }' |
		grep -vxE 'ruby-(rubygems|json|did-you-mean)')
	trixie_apt download "${packages[@]}"
	for package in ./*.deb; do
		dpkg-deb -x "$package" "$root"
	done
	cd "$root" || return
	rm -r debs

	extensions=usr/lib/x86_64-linux-gnu/rubygems-integration/3.3.0/extensions
	ln -s x86_64-linux-gnu "$extensions/x86_64-linux"
	ln -s 3.3.0 "$extensions/x86_64-linux/3.3.0-static"
	ln -s ../../share/ruby-unicode-display-width usr/lib/ruby/data
	# Debian's extensions ask for its libruby by name. An empty one satisfies the loader, and
	# their symbols then bind to the Ruby that is running.
	mkdir loader
	cc -shared -x c /dev/null -o loader/libruby-3.3.so.3.3

	# nio4r, which is Puma's event loop, needs one function of glibc 2.38: C23's strtol. So it is
	# made to ask for libc23.so, a name as long as libc.so.6. That library adds the function and
	# declares the versions that nio4r needs. All other symbols still bind to the real glibc.
	nio4r=$(echo "$extensions"/x86_64-linux-gnu/3.3.0/nio4r-*/nio4r_ext.so)
	grep -aoE 'GLIBC_[0-9.]+' "$nio4r" | sort -u |
		sed 's/$/ {};/; /^GLIBC_2.38 /s/{}/{ __isoc23_strtol; }/' >loader/libc23.map
	cc -shared -fPIC -Wl,--version-script=loader/libc23.map -x c - -o loader/libc23.so <<-'END'
		long strtol(const char *text, char **end, int base);
		long __isoc23_strtol(const char *text, char **end, int base)
		{
			return strtol(text, end, base);
		}
	END
	LC_ALL=C sed -i 's/libc\.so\.6/libc23.so/' "$nio4r"
}
