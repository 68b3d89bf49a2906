version: 2
project_name: bridle

builds:
  - main: ./cmd/bridle
    env: [CGO_ENABLED=0]
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w] # Go itself stamps the version, from the tag
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]

archives:
  - files: [LICENSE, README*.md, CHANGELOG.md]
    format_overrides:
      - { goos: windows, formats: [zip] }

nfpms:
  - formats: [deb]
    description: Does plain-language tasks in a sandboxed browser, and returns checked JSON
    homepage: https://github.com/bridle-agent/bridle
    maintainer: The Bridle authors <bridle-agent@users.noreply.github.com>
    license: Apache-2.0
    section: web
    # With a version, Ubuntu's package for the snap does not count as chromium.
    dependencies: ["chromium (>= 130) | google-chrome-stable", "bubblewrap (>= 0.7)", ca-certificates]
    recommends: [chromium-headless-shell, fonts-liberation, fonts-noto-cjk]
    contents:
      - { src: deploy/deb/bridle.apparmor, dst: /usr/share/bridle/bridle.apparmor, file_info: { mode: 0644 } }
      - { src: deploy/systemd/bridle.service, dst: /usr/share/bridle/bridle.service, file_info: { mode: 0644 } }
      - { src: LICENSE, dst: /usr/share/doc/bridle/copyright, file_info: { mode: 0644 } }
    scripts:
      postinstall: deploy/deb/postinst.sh
      preremove: deploy/deb/prerm.sh

release:
  github: { owner: bridle-agent, name: bridle }
