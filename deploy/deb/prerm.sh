#!/bin/sh
set -eu
if [ "$1" = remove ] && [ -L /etc/apparmor.d/bridle ]; then
	apparmor_parser --remove /etc/apparmor.d/bridle 2>/dev/null || true # it may never have been loaded
	rm /etc/apparmor.d/bridle
fi
