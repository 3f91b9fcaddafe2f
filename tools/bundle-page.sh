#!/usr/bin/env bash
# Prints FOLDER/page.html with the folder's style sheets and scripts inside it, and their hashes in
# its Content-Security-Policy. The modules are joined into one, so their top-level names must
# differ, and only main.js, which comes last, may use another while it loads.
#
#   bundle-page.sh FOLDER

set -euo pipefail
export LC_ALL=C
cd "$1"

digest() {
	printf '\n%s\n' "$1" | sha256sum | cut -d ' ' -f 1 | tr a-f A-F | basenc --decode --base16 | base64
}

modules=()
for module in *.js; do
	[ "$module" = main.js ] || modules+=("$module")
done
style=$(cat ./*.css)
script=$(sed -e '/^import .*;$/d' -e '/^import /,/;$/d' -e 's/^export //' "${modules[@]}" main.js)

sed -e "s|@STYLE_HASH@|$(digest "$style")|" -e "s|@SCRIPT_HASH@|$(digest "$script")|" page.html |
	while IFS= read -r line; do
		case $line in
		@STYLE@) printf '%s\n' "$style" ;;
		@SCRIPT@) printf '%s\n' "$script" ;;
		*) printf '%s\n' "$line" ;;
		esac
	done
