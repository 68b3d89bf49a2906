#!/bin/sh
# Usage: sudo check-container.sh BIN
#
# Does the demo's task as deploy/docker/compose.yaml would confine it: the same seccomp profile and user,
# no capability, a read-only root. It needs runc and jq but no Docker engine, so the machine's own /usr stands
# in for the image. BIN is the folder in which `make demo` left bridle and tour.
set -eu
bin=$(realpath "$1")
profile=$(realpath "$(dirname "$0")/../deploy/docker/seccomp.json")
bundle=$(mktemp -d)
trap 'rm -rf "$bundle"' EXIT
cd "$bundle"
mkdir -m 755 rootfs
for link in bin lib lib64; do ln -s "usr/$link" "rootfs/$link"; done

runc spec
jq --slurpfile seccomp "$profile" --arg bin "$bin" '
	def shown($from; $to): {source: $from, destination: $to, type: "bind", options: ["rbind", "ro"]};
	.process += {
		terminal: false, user: {uid: 10001, gid: 10001}, capabilities: {}, noNewPrivileges: true, rlimits: [],
		env: ["PATH=/usr/bin", "HOME=/tmp"], args: ["/opt/tour", "/opt/bridle"]
	}
	| .mounts += [shown("/usr"; "/usr"), shown("/etc"; "/etc"), shown("/var/cache/fontconfig"; "/var/cache/fontconfig"), shown($bin; "/opt")]
	| .mounts += [{source: "tmpfs", destination: "/tmp", type: "tmpfs", options: ["nosuid", "nodev", "noexec", "mode=1777"]}]
	| .linux += {seccomp: $seccomp[0], maskedPaths: [], readonlyPaths: []}
' config.json >confined.json
mv confined.json config.json
runc --root "$bundle/state" run "bridle-check-$$"
