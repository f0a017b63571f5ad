# `make dist` builds these archives into dist/, and uploads nothing.
version: 2
project_name: platen

builds:
  - main: ./cmd/platen
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets:
      - linux_amd64_v1
      - linux_arm64_v8.0
      - darwin_amd64_v1
      - darwin_arm64_v8.0
      - windows_amd64_v1
      - windows_arm64_v8.0

# Owners and times are fixed, so that one commit gives the same archives anywhere.
archives:
  - name_template: "platen_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    builds_info: &same
      owner: root
      group: root
      mtime: "{{ .CommitDate }}"
    files:
      - src: LICENSE
        info:
          <<: *same
          mode: 0644

checksum:
  name_template: checksums.txt
  algorithm: sha256

snapshot:
  version_template: '{{ envOrDefault "VERSION" .ShortCommit }}'

changelog:
  disable: true

release:
  disable: true
