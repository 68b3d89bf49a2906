#!/bin/sh
# Usage: install.sh NEED...
#
# Installs the system packages that are missing for each NEED (see the end of
# this file). It is silent, and needs no privileges, when none is.
set -eu

packages=''
say() { printf '%s\n' "$@" >&2; }
fail() { say "$@" && exit 1; }
have() { command -v "$1" >/dev/null 2>&1; }

# want PACKAGES CHECK... asks for PACKAGES unless CHECK succeeds.
want() {
	names=$1
	shift
	"$@" >/dev/null 2>&1 || packages="$packages $names"
}

is_ubuntu() { grep -Eqs '^ID(_LIKE)?=.*ubuntu' /etc/os-release; }

# From 1.21 on, Go fetches the toolchain that go.mod asks for.
go_is_recent() { go env GOVERSION 2>/dev/null | grep -Eq 'go1\.(2[1-9]|[3-9][0-9])'; }

have_browser() {
	[ -z "${BRIDLE_BROWSER:-}" ] || return 0
	[ ! -d '/Applications/Google Chrome.app' ] && [ ! -d /Applications/Chromium.app ] || return 0
	have google-chrome || have google-chrome-stable || have chromium-headless-shell || have chrome-headless-shell ||
		{ ! is_ubuntu && { have chromium || have chromium-browser; }; }
}

have_chinese_font() { fc-list :lang=zh | grep -q .; }

need_go() {
	! go_is_recent || return 0
	if have go || ! have apt-get; then
		fail "$get_go"
	fi
	packages="$packages golang-go ca-certificates"
}

need_browser() {
	if ! have_browser; then
		! is_ubuntu || fail "Ubuntu's Chromium is a snap, which cannot run in Bridle's sandbox. Install Google Chrome:" \
			'  wget https://dl.google.com/linux/direct/google-chrome-stable_current_amd64.deb &&' \
			'    sudo apt-get install ./google-chrome-stable_current_amd64.deb' \
			'or set BRIDLE_BROWSER to another Chromium. Then run make again.'
		packages="$packages chromium fonts-liberation"
		optional=chromium-headless-shell # It starts faster, but not every release has it.
	fi
	[ "$(uname)" = Linux ] || return 0
	want bubblewrap have bwrap
}

need_testbed() {
	want npm have npm
	# Without php-cgi, apt would choose Apache to run DokuWiki, and start it.
	want 'php-cgi dokuwiki' test -f /usr/share/dokuwiki/doku.php
	want php-cli have php
	want python3-django /usr/bin/python3 -c 'import django'
	want python3-doc test -f /usr/share/doc/python3/html/library/stdtypes.html
	want xvfb have Xvfb
	want postgresql sh -c 'ls /usr/lib/postgresql/*/bin/initdb'
}

need_test() {
	want 'fontconfig fonts-noto-cjk' have_chinese_font
}

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

install_packages() {
	have apt-get || fail "Missing, by their Debian names:$packages" \
		"Install the same with this system's package manager, then run make again." \
		'DokuWiki, Django and the Python docs are looked for where Debian puts them;' \
		'without them, "go test ./..." runs every other test.'
	if [ "$(id -u)" != 0 ] && ! { have sudo && sudo true; }; then
		fail 'Some packages are missing. Run this as root, then run make again:' \
			"  apt-get update && apt-get install -y --no-install-recommends$packages"
	fi
	say "Installing$packages"
	# A broken third-party source fails the update, but seldom the install.
	as_root apt-get update -qq || say 'apt-get update failed; trying with the lists at hand.'
	if [ -n "$optional" ] && apt-cache show "$optional" >/dev/null 2>&1; then
		packages="$packages $optional"
	fi
	case $packages in *dokuwiki*)
		# Leave alone any web server that the machine already has.
		printf '%s\n' 'dokuwiki dokuwiki/system/configure-webserver multiselect ' \
			'dokuwiki dokuwiki/system/restart-webserver boolean false' | as_root debconf-set-selections
		;;
	esac
	# shellcheck disable=SC2086 # Each package is a word.
	as_root env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 \
		apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=300 $packages
	case $packages in *golang-go*) go_is_recent || fail "$get_go" ;; esac
}

get_go='Bridle needs Go 1.26. Install it from https://go.dev/dl/, then run make again.'
optional=''
for need; do
	case $need in
	go) need_go ;;
	browser) need_browser ;;
	testbed) need_testbed ;;
	test) need_test ;;
	node) want npm have npm ;;
	venv) want python3-venv python3 -c 'import ensurepip' ;;
	shellcheck) want shellcheck have shellcheck ;;
	*) fail "install.sh: unknown need \"$need\"" ;;
	esac
done
[ -z "$packages" ] || install_packages
