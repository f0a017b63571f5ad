name: Install platen
description: Download a release of platen, check its digest, and put it on the PATH.

inputs:
  version:
    description: The release to install, such as 1.2.3.
    required: true
  sha256:
    description: The digest of this runner's archive. By default it is read from the release's checksums.txt.
  repository:
    description: The URL of the repository that has the release. By default it is the one that this action is from.

runs:
  using: composite
  steps:
    - shell: bash
      # A composite action can read github.action_repository only under env.
      env:
        VERSION: ${{ inputs.version }}
        SHA256: ${{ inputs.sha256 }}
        REPOSITORY: ${{ inputs.repository || format('{0}/{1}', github.server_url, github.action_repository) }}
      run: |
        fail() { echo "::error::$1"; exit 1; }
        download() { curl --fail --silent --show-error --location --retry 3 --output "$1" "$REPOSITORY/releases/download/v$VERSION/$1"; }

        VERSION=${VERSION#v}
        [[ $VERSION =~ ^[0-9]+\.[0-9]+\.[0-9]+[0-9A-Za-z.+-]*$ ]] || fail "set version to a release of platen, such as 1.2.3"
        case $RUNNER_ARCH in
          X64) arch=amd64 ;;
          ARM64) arch=arm64 ;;
          *) fail "platen has no release for $RUNNER_ARCH" ;;
        esac
        case $RUNNER_OS in
          Linux) archive=platen_${VERSION}_linux_$arch.tar.gz ;;
          macOS) archive=platen_${VERSION}_darwin_$arch.tar.gz ;;
          Windows) archive=platen_${VERSION}_windows_$arch.zip ;;
          *) fail "platen has no release for $RUNNER_OS" ;;
        esac

        tools=$(mktemp -d "$RUNNER_TEMP/platen.XXXXXX")
        cd "$tools"
        download "$archive"
        if [ -z "$SHA256" ]; then
          download checksums.txt
          SHA256=$(awk -v name="$archive" '$2 == name { print $1 }' checksums.txt)
        fi
        # macOS lacks sha256sum, but every runner has openssl.
        digest=$(openssl dgst -sha256 -r "$archive" | cut -d ' ' -f 1)
        [ "$digest" = "$SHA256" ] || fail "$archive has the digest $digest, and not '$SHA256'"

        if [ "$RUNNER_OS" = Windows ]; then
          unzip -q "$archive" platen.exe
        else
          tar -xzf "$archive" platen
        fi
        echo "$tools" >> "$GITHUB_PATH"
