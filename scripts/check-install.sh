#!/bin/sh
# Usage: check-install.sh dist/bridle_*_linux_amd64.deb
#
# Installs Bridle from that package, then from this repository's git URL, and has each do the demo's task
# in an empty folder as an ordinary user. The package is removed at the end. It needs root or sudo.
set -eu
package=$(realpath "$1")
checkout=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }
as_user() { if [ "$(id -u)" = 0 ]; then setpriv --reuid nobody --regid nogroup --clear-groups "$@"; else "$@"; fi; }

if dpkg -s bridle >/dev/null 2>&1; then
	echo 'The package bridle is installed already, and this check would remove it.' >&2
	exit 1
fi
work=$(mktemp -d)
trap 'rm -rf "$work"; as_root dpkg --purge bridle' EXIT
chmod 755 "$work"

git clone --quiet "file://$checkout" "$work/clone"
(cd "$work/clone" && GOBIN="$work/bin" CGO_ENABLED=0 go install -trimpath ./cmd/bridle ./internal/demo/tour)
rm -rf "$work/clone"
as_root apt-get install -y -qq --no-install-recommends "$package"

for bridle in /usr/bin/bridle "$work/bin/bridle"; do
	home=$(mktemp -d "$work/home.XXXXXX")
	chmod 777 "$home"
	cd "$home"
	as_user env -i PATH=/usr/bin:/bin HOME="$home" "$bridle" version
	as_user env -i PATH=/usr/bin:/bin HOME="$home" "$work/bin/tour" "$bridle"
	grep -q '"status": "succeeded"' "$home"/.local/share/bridle/runs/*/result.json
	grep -q '"isolation": "namespaces"' "$home"/.local/share/bridle/runs/*/result.json
done
echo 'Both installs work.'
