package fetch

import (
	"net/url"
	"path"
	"regexp"
	"strings"

	"platen.dev/platen/internal/lockfile"
	"platen.dev/platen/internal/spec"
)

var versionInPath = regexp.MustCompile(`v?\d+(\.\d+)+(-(alpha|beta|rc)\.?\d*)?|\b[0-9a-f]{40}\b`)

// Label returns the path under which messages and the headers of rendered files show a
// source. It has no version, so that an upgrade leaves unchanged objects' files alone.
func Label(key lockfile.Key) string {
	if key.Kind == lockfile.File {
		location, _ := url.Parse(key.Repo)
		name := path.Clean("/" + location.EscapedPath())
		if name == "/" {
			name += fileItem
		}
		return location.Hostname() + versionInPath.ReplaceAllString(name, "*")
	}
	location, _ := spec.ParseGitURL(key.Repo)
	return path.Join(location.Hostname(), path.Clean("/"+strings.TrimSuffix(location.EscapedPath(), ".git")))
}

// Version returns the version that a key asks for: a git ref, or the last version
// number in a URL's path. It returns "" for a URL without one.
func Version(key lockfile.Key) string {
	if key.Kind == lockfile.Git {
		return Short(key.Version)
	}
	location, _ := url.Parse(key.Repo)
	versions := versionInPath.FindAllString(location.EscapedPath(), -1)
	if len(versions) == 0 {
		return ""
	}
	return Short(versions[len(versions)-1])
}
