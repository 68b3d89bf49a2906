#!/bin/sh
# AppArmor before version 4 cannot read the profile, and does not need it.
set -eu
if [ "$1" = configure ] && [ -f /etc/apparmor.d/abi/4.0 ]; then
	ln -sf /usr/share/bridle/bridle.apparmor /etc/apparmor.d/bridle
	if aa-enabled --quiet 2>/dev/null; then
		apparmor_parser --replace --skip-cache /etc/apparmor.d/bridle || echo 'bridle: its AppArmor profile did not load; run bridle doctor' >&2
	fi
fi
