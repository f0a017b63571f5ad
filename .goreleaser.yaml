# .github/workflows/ci.yaml publishes all this on a tag, and sets the variables
# that say where. `make dist` builds it into dist/, and uploads nothing.
version: 2
project_name: platen

env:
  - PLATEN_REPOSITORY={{ envOrDefault "PLATEN_REPOSITORY" "" }}
  - IMAGE={{ tolower (envOrDefault "PLATEN_IMAGE" "platen") }}
  - TAP={{ envOrDefault "HOMEBREW_TAP" "/" }}

before:
  hooks:
    - env SOURCE_DATE_EPOCH={{ .CommitTimestamp }} go run ./internal/cli/gendoc bin/doc

builds:
  - main: ./cmd/platen
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags:
      - -s -w
      - -X main.version={{ .Version }}
      - -X main.commit={{ .FullCommit }}{{ if .IsGitDirty }}-dirty{{ end }}
      - -X main.repository={{ .Env.PLATEN_REPOSITORY }}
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
        info: &document
          <<: *same
          mode: 0644
      - {src: bin/doc/completions/*, dst: completions, strip_parent: true, info: *document}
      - {src: bin/doc/man/*, dst: man, strip_parent: true, info: *document}

nfpms:
  - formats: [deb, rpm]
    file_name_template: "platen_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    description: &description Render Kubernetes manifests from CUE, Helm and Kustomize, for Flux
    homepage: "{{ .Env.PLATEN_REPOSITORY }}"
    maintainer: The platen authors
    license: Apache-2.0
    section: utils
    mtime: "{{ .CommitDate }}"
    # Only `publish --push`, signing and partial clones need git.
    recommends: [git]
    contents:
      - {src: LICENSE, dst: /usr/share/doc/platen/copyright, packager: deb}
      - {src: LICENSE, dst: /usr/share/licenses/platen/LICENSE, type: license, packager: rpm}
      - {src: bin/doc/man/*, dst: /usr/share/man/man1/}
      - {src: bin/doc/completions/platen.bash, dst: /usr/share/bash-completion/completions/platen}
      - {src: bin/doc/completions/platen.fish, dst: /usr/share/fish/vendor_completions.d/platen.fish}
      - {src: bin/doc/completions/_platen, dst: /usr/share/zsh/vendor-completions/_platen, packager: deb}
      - {src: bin/doc/completions/_platen, dst: /usr/share/zsh/site-functions/_platen, packager: rpm}

homebrew_casks:
  - description: *description
    homepage: "{{ .Env.PLATEN_REPOSITORY }}"
    url:
      template: "{{ .Env.PLATEN_REPOSITORY }}/releases/download/{{ .Tag }}/{{ .ArtifactName }}"
    manpages: [man/platen.1]
    completions:
      bash: completions/platen.bash
      fish: completions/platen.fish
      zsh: completions/_platen
    hooks:
      post:
        # The binary is not notarized, and macOS runs no such binary while it is in quarantine.
        install: |
          system_command "/usr/bin/xattr", args: ["-dr", "com.apple.quarantine", "#{staged_path}/platen"] if OS.mac?
    repository:
      owner: "{{ dir .Env.TAP }}"
      name: "{{ base .Env.TAP }}"
      token: "{{ .Env.HOMEBREW_TAP_TOKEN }}"
    skip_upload: auto

dockers:
  - goarch: amd64
    use: buildx
    image_templates: ["{{ .Env.IMAGE }}:{{ .Version }}-amd64"]
    build_flag_templates:
      - --platform=linux/amd64
      # A manifest list cannot be made from images that carry an attestation.
      - &plain --provenance=false
      - &source --label=org.opencontainers.image.source={{ .Env.PLATEN_REPOSITORY }}
      - &revision --label=org.opencontainers.image.revision={{ .FullCommit }}
  - goarch: arm64
    use: buildx
    image_templates: ["{{ .Env.IMAGE }}:{{ .Version }}-arm64"]
    build_flag_templates: [--platform=linux/arm64, *plain, *source, *revision]

docker_manifests:
  - name_template: "{{ .Env.IMAGE }}:{{ .Version }}"
    image_templates: &images
      - "{{ .Env.IMAGE }}:{{ .Version }}-amd64"
      - "{{ .Env.IMAGE }}:{{ .Version }}-arm64"
  - name_template: "{{ .Env.IMAGE }}:latest"
    image_templates: *images
    skip_push: auto

checksum:
  name_template: checksums.txt
  algorithm: sha256

snapshot:
  version_template: '{{ envOrDefault "VERSION" .ShortCommit }}'

release:
  prerelease: auto
